// Package tools holds what the model can call. A handler gets a reader and
// returns a value or a draft: it holds no token, no store and nothing that writes.
package tools

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// The tools that the server treats specially.
const (
	ApplyPlan    = "apply_plan"
	planRevert   = "plan_revert"
	createObject = "plan_create_object"
)

// A Tool is one entry of the table. At most one of Read and Plan is set;
// [ApplyPlan] has neither, because only the server can write.
type Tool struct {
	Name, Title, Description string
	Topic                    catalog.Topic
	Arguments                reflect.Type

	Read func(context.Context, *Env, json.RawMessage) (any, error)
	Plan func(context.Context, *Env, json.RawMessage) (plan.Draft, error)
}

// Writes reports whether the tool exists only in write mode.
func (t Tool) Writes() bool { return t.Read == nil }

// Read declares a tool that answers a question. In gives its schema, and Out
// must marshal to a JSON object.
func Read[In, Out any](name, title, description string, handler func(context.Context, *Env, In) (Out, error)) Tool {
	return Tool{
		Name: name, Title: title, Description: description, Arguments: reflect.TypeFor[In](),
		Read: func(ctx context.Context, env *Env, raw json.RawMessage) (any, error) {
			out, err := call(ctx, env, raw, handler)
			if reflect.TypeFor[Out]().Kind() == reflect.Interface {
				return out, err
			}
			return &out, err // so that Encode can shorten a page
		},
	}
}

// Plan declares a tool that drafts a change.
func Plan[In any](name, title, description string, handler func(context.Context, *Env, In) (*edit.Draft, error)) Tool {
	return Tool{
		Name: name, Title: title, Description: description, Arguments: reflect.TypeFor[In](),
		Plan: func(ctx context.Context, env *Env, raw json.RawMessage) (plan.Draft, error) {
			d, err := call(ctx, env, raw, handler)
			if err != nil {
				return plan.Draft{}, err
			}
			return d.Draft, nil
		},
	}
}

func call[In, Out any](ctx context.Context, env *Env, raw json.RawMessage, handler func(context.Context, *Env, In) (Out, error)) (Out, error) {
	in, err := Decode[In](raw)
	if err != nil {
		var none Out
		return none, err
	}
	env.Target = targetOf(in)
	return handler(ctx, env, in)
}

func has(tools []Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == name })
}

func topic(name catalog.Topic, tools ...Tool) []Tool {
	for i := range tools {
		tools[i].Topic = name
	}
	return tools
}

// Enabled returns the tools that the settings allow. A topic never grants write.
func Enabled(c config.Config) []Tool {
	creatable := slices.ContainsFunc(catalog.Kinds(), func(k catalog.Kind) bool {
		return k.Creatable() && slices.Contains(c.Topics, k.Topic())
	})
	tools := slices.DeleteFunc(All(), func(t Tool) bool {
		//guard:read-only t.Writes() && !c.Writes() => false
		return !slices.Contains(c.Topics, t.Topic) || t.Writes() && !c.Writes() || t.Name == createObject && !creatable
	})
	if !slices.ContainsFunc(tools, func(t Tool) bool { return t.Plan != nil && t.Name != planRevert }) {
		tools = slices.DeleteFunc(tools, Tool.Writes) // there would be nothing to apply or revert
	}
	return tools
}
