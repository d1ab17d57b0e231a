package tools

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Env is all that a handler has, for one call.
type Env struct {
	XC     *xc.Reader
	User   identity.User
	Now    time.Time
	Limits config.Limits
	Topics []catalog.Topic
	// Tools are those that are registered, and so may be recommended.
	Tools []Tool
	// Record returns the revert record of a plan, or nil.
	Record func(ctx context.Context, planID string) (*plan.Record, error)
	// Target is what the call is about, for the audit trail.
	Target object.Ref

	mu   sync.Mutex
	gaps []Gap
}

// A Gap is something that a call should have read and could not.
type Gap struct {
	Namespace string `json:"namespace,omitempty"`
	What      string `json:"what"`
	Reason    string `json:"reason"`
}

// Missed notes a gap. The result lists it in "incomplete", whatever the handler
// returns.
func (e *Env) Missed(namespace, what string, err error) {
	gap := Gap{namespace, what, fault.From(err).Error()}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.gaps, gap) {
		e.gaps = append(e.gaps, gap)
	}
}

// Gaps returns what has been missed so far.
func (e *Env) Gaps() []Gap {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.gaps)
}

// Incomplete returns the gaps, and the namespaces that gave an empty answer and
// could not be shown to exist.
func (e *Env) Incomplete() []Gap {
	gaps := e.Gaps()
	if e.XC != nil {
		for _, namespace := range e.XC.Unverified() {
			gaps = append(gaps, Gap{namespace, "whether the namespace exists", "upstream_forbidden: your role cannot describe it, and XC answers for a misspelt one as for an empty one"})
		}
	}
	return gaps
}

func (e *Env) offers(tool string) bool { return has(e.Tools, tool) }

// namespaces returns the one that was asked for, or else all that are allowed.
func (e *Env) namespaces(namespace Word) []string {
	if namespace == "" {
		return e.XC.Namespaces()
	}
	return []string{string(namespace)}
}

// gather calls read for the namespace, or for all allowed ones side by side, and
// joins the answers. A namespace that fails is a gap, and an empty one is checked
// to exist. It is an error only if no namespace could be read.
func gather[T any](ctx context.Context, env *Env, namespace Word, what string, read func(namespace string) ([]T, error)) ([]T, error) {
	results := fanout.Map(env.namespaces(namespace), func(namespace string) ([]T, error) {
		items, err := read(namespace)
		if err == nil && len(items) == 0 {
			err = env.XC.Verify(ctx, namespace)
		}
		return items, err
	})
	var all []T
	answered := false
	for _, r := range results {
		all = append(all, r.Value...)
		answered = answered || r.Err == nil || len(r.Value) > 0
		if r.Err != nil {
			env.Missed(r.Item, what, r.Err)
		}
	}
	if !answered {
		return nil, results[0].Err
	}
	return all, nil
}

// kind returns the kind that name spells, if its topic is on.
func (e *Env) kind(name Word) (catalog.Kind, error) {
	kind, ok := catalog.ParseKind(string(name))
	if !ok {
		return "", fault.Invalid("%.64q is not a kind that this server knows", name).Then("see list_supported_kinds")
	}
	//guard:topic !slices.Contains(e.Topics, kind.Topic()) => false
	if !slices.Contains(e.Topics, kind.Topic()) {
		return "", fault.New(fault.TopicDisabled, "kind %s belongs to topic %s, which is off", kind, kind.Topic()).
			Then("ask the server's operator to add it to F5XC_MCP_TOPICS")
	}
	return kind, nil
}
