package impact

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Rulebook finds the exclusions that would decide a past request today. It reads
// each object once, and is for one goroutine.
type Rulebook struct {
	reader *xc.Reader
	// These hold nil for an object that could not be read.
	loadBalancers map[object.Ref]*waap.LoadBalancer
	policies      map[object.Ref]*waap.ExclusionPolicy
}

// NewRulebook returns one that has read nothing yet.
func NewRulebook(reader *xc.Reader) *Rulebook {
	return &Rulebook{reader, map[object.Ref]*waap.LoadBalancer{}, map[object.Ref]*waap.ExclusionPolicy{}}
}

// Know spares the read of a load balancer.
func (b *Rulebook) Know(namespace, name string, spec *waap.LoadBalancer) {
	b.loadBalancers[loadBalancer(namespace, name)] = spec
}

func loadBalancer(namespace, name string) object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: name}
}

// home returns the list that certainly decides the event's request, if any does.
func (b *Rulebook) home(ctx context.Context, e logs.Event) (home edit.Home, lb *waap.LoadBalancer, certain bool) {
	ref := loadBalancer(e.Namespace, e.LoadBalancer)
	if lb = recall(ctx, b.reader, b.loadBalancers, ref); lb == nil {
		return home, nil, false
	}
	home, _, err := edit.HomeFor(ref, *lb, e.Scope(), new(e.Asked()))
	return home, lb, err == nil && !slices.ContainsFunc(lb.Routes, func(r waap.Route) bool { return r.Custom != nil })
}

// Excuses reports whether today's exclusions certainly let the event's request
// through. Without that, fixing a false positive would change no figure for a week.
func (b *Rulebook) Excuses(ctx context.Context, e logs.Event, now time.Time) bool {
	home, lb, certain := b.home(ctx, e)
	if !certain {
		return false
	}
	rules := home.In(*lb)
	if home.Kind == catalog.WAFExclusionPolicy {
		if policy := recall(ctx, b.reader, b.policies, home.Ref); policy != nil {
			rules = policy.Rules
		}
	}
	effect, certain := waap.FirstMatch(rules, e.Asked(), now)
	return certain && e.ExcusedBy(effect)
}

func recall[T any](ctx context.Context, reader *xc.Reader, known map[object.Ref]*T, ref object.Ref) *T {
	spec, read := known[ref]
	if !read {
		if value, err := get[T](ctx, reader, ref); err == nil {
			spec = &value
		}
		known[ref] = spec
	}
	return spec
}

func get[T any](ctx context.Context, reader *xc.Reader, ref object.Ref) (spec T, err error) {
	o, err := reader.Get(ctx, ref)
	if err == nil {
		err = o.Decode(&spec)
	}
	return spec, err
}
