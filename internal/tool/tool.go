// Package tool is what every tool shares: how one is declared, how its arguments
// are read, and how its result is paged and cut to size. A handler gets a [Call] and
// returns a value or a draft: it holds no token, no store and nothing that writes.
package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Tool is the declaration of one tool. At most one of Read and Plan is set;
// apply_plan has neither, because package service handles it itself.
type Tool struct {
	Name, Title, Description string
	Topic                    catalog.Topic
	Arguments                reflect.Type

	Read func(context.Context, *Call, json.RawMessage) (any, error)
	Plan func(context.Context, *Call, json.RawMessage) (plan.Batch, error)
}

// Writes reports whether the tool exists only in write mode.
func (t Tool) Writes() bool { return t.Read == nil }

// Read declares a tool that answers a question. In gives its schema, and Out
// must marshal to a JSON object.
func Read[In, Out any](name, title, description string, handler func(context.Context, *Call, In) (Out, error)) Tool {
	return Tool{
		Name: name, Title: title, Description: description, Arguments: reflect.TypeFor[In](),
		Read: func(ctx context.Context, call *Call, raw json.RawMessage) (any, error) {
			out, err := handle(ctx, call, raw, handler)
			if reflect.TypeFor[Out]().Kind() == reflect.Interface {
				return out, err
			}
			return &out, err // so that Encode can shorten a page
		},
	}
}

func handle[In, Out any](ctx context.Context, call *Call, raw json.RawMessage, handler func(context.Context, *Call, In) (Out, error)) (Out, error) {
	in, err := Decode[In](raw)
	if err != nil {
		var none Out
		return none, err
	}
	call.SetTarget(targetOf(in))
	return handler(ctx, call, in)
}

// Among reports whether one of tools has that name.
func Among(tools []Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == name })
}

// targetOf returns the object that the arguments name, for the audit trail.
func targetOf(in any) object.Ref {
	field := func(name string) string {
		if v := reflect.ValueOf(in).FieldByName(name); v.Kind() == reflect.String {
			return v.String()
		}
		return ""
	}
	kind, _ := catalog.ParseKind(field("Kind"))
	return object.Ref{Kind: kind, Namespace: field("Namespace"), Name: field("Name")}
}
