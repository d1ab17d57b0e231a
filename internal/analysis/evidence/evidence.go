// Package evidence gathers the log records that a verdict rests on. What it returns
// accounts for every matching record, or says that it does not.
//
// A flood is more records than can be read one by one, from one client or from a crowd of
// many. XC counts them, and some are read as samples, each of which stands for several.
//
// A flood must not hide the few customers among it. So XC counts its records by each trait,
// which is a field such as the signature or the rating, and every value of a trait gets samples
// of its own, however rare it is.
//
// search.go divides the records into those to read and those to sample, sample.go reads the
// samples, and weights.go works out how many records each stands for.
package evidence

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Lookback is the usual window: as far back as XC keeps access logs.
const Lookback = 7 * logs.Day

const (
	// maxRequests is how many requests to XC one question may take in one namespace, however many records match.
	maxRequests = 24
	// fewRequests is the same limit for the methods whose names end in Briefly.
	fewRequests = 8
)

// Traffic is the requests to some load balancers in a window.
type Traffic struct {
	Window logs.Window
	// sites has the load balancers of each namespace, or nil for all of them.
	sites map[string][]string
}

// On returns the traffic of some load balancers. The logs know only HTTP load balancers by
// name, so a CDN one adds no records.
func On(window logs.Window, loadBalancers ...object.Ref) Traffic {
	t := Traffic{window, map[string][]string{}}
	for _, lb := range loadBalancers {
		if t.sites[lb.Namespace] == nil {
			t.sites[lb.Namespace] = []string{}
		}
		if lb.Kind != catalog.CDNLoadBalancer {
			t.sites[lb.Namespace] = append(t.sites[lb.Namespace], lb.Name)
		}
	}
	for namespace, names := range t.sites {
		slices.Sort(names)
		t.sites[namespace] = slices.Compact(names)
	}
	return t
}

// In returns the traffic of whole namespaces.
func In(window logs.Window, namespaces ...string) Traffic {
	t := Traffic{window, map[string][]string{}}
	for _, namespace := range namespaces {
		t.sites[namespace] = nil
	}
	return t
}

// Within returns the part of the traffic that is in some namespaces.
func (t Traffic) Within(namespaces []string) Traffic {
	t.sites = maps.Clone(t.sites)
	maps.DeleteFunc(t.sites, func(namespace string, _ []string) bool { return !slices.Contains(namespaces, namespace) })
	return t
}

// With returns the traffic with that of some more load balancers.
func (t Traffic) With(loadBalancers ...object.Ref) Traffic {
	t.sites = maps.Clone(t.sites)
	for _, lb := range loadBalancers {
		if !t.Has(lb.Namespace, lb.Name) {
			t.sites[lb.Namespace] = slices.Sorted(slices.Values(slices.Concat(t.sites[lb.Namespace], []string{lb.Name})))
		}
	}
	return t
}

// PartlyCovered returns the traffic of each whole namespace in which t has only some load balancers.
func (t Traffic) PartlyCovered() Traffic {
	whole := In(t.Window)
	for namespace, names := range t.sites {
		if names != nil {
			whole.sites[namespace] = nil
		}
	}
	return whole
}

// Scopes returns one for each namespace, however many load balancers there are.
// Where their names do not fit a query, it is the whole namespace: see [Traffic.Has].
func (t Traffic) Scopes(filters ...logs.Filter) []logs.Scope {
	var scopes []logs.Scope
	for _, namespace := range slices.Sorted(maps.Keys(t.sites)) {
		scope := logs.Scope{Namespaces: []string{namespace}, Window: t.Window}
		names := t.sites[namespace]
		sites := logs.AnyOf("load_balancer", names...)
		switch {
		case names != nil && len(names) == 0:
			scope = scope.Among(logs.BySite) // which selects nothing
		case logs.Events.Fits(sites):
			scope = scope.Where(sites)
		}
		scopes = append(scopes, scope.Where(filters...))
	}
	return scopes
}

// Has reports whether a load balancer's requests are part of the traffic.
func (t Traffic) Has(namespace, loadBalancer string) bool {
	_, named := slices.BinarySearch(t.sites[namespace], loadBalancer)
	return named || t.HasAllOf(namespace)
}

// HasAllOf reports whether the traffic is that of every load balancer in a namespace.
func (t Traffic) HasAllOf(namespace string) bool {
	names, ok := t.sites[namespace]
	return ok && names == nil
}

// A Gatherer gathers for one call, and answers a question that it is asked twice
// from memory. Its methods may be called concurrently.
type Gatherer struct {
	View *tenant.View

	// memory has, for each question, the function that asks it once.
	memory sync.Map
	// recordsHeld counts the records in memory.
	recordsHeld atomic.Int64
}

// For returns the call's gatherer. It reads through the view, and records there what it misses.
func For(view *tenant.View) *Gatherer {
	return tenant.Shared(view, func(view *tenant.View) *Gatherer { return &Gatherer{View: view} })
}

// Remember returns the answer to a question, which it asks only once in a call.
func Remember[T any](g *Gatherer, question string, ask func() (T, error)) (T, error) {
	once, _ := g.memory.LoadOrStore(question, fanout.Once(ask))
	return once.(func() (T, error))()
}

// WAFEvents returns all that the firewalls of some traffic detected. Do not change the set.
func (g *Gatherer) WAFEvents(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Event], error) {
	return g.Events(ctx, t, append([]logs.Filter{logs.Is("type", logs.TypeWAF)}, filters...)...)
}

// WAFEventsBriefly is [Gatherer.WAFEvents] with few requests, so a flood sooner leaves it incomplete.
func (g *Gatherer) WAFEventsBriefly(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Event], error) {
	return gather(ctx, g, logs.Events, t, append([]logs.Filter{logs.Is("type", logs.TypeWAF)}, filters...), fewRequests)
}

// Events returns the security events of some traffic that pass the filters. It fails
// only if nothing could be read. Do not change the set.
func (g *Gatherer) Events(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Event], error) {
	return gather(ctx, g, logs.Events, t, filters, maxRequests)
}

// AccessLogs is [Gatherer.Events] for access logs. Those of a busy site cannot be
// read whole, so the filters should say all that is known of the requests wanted.
func (g *Gatherer) AccessLogs(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Access], error) {
	return gather(ctx, g, logs.AccessLogs, t, filters, maxRequests)
}

// AccessLogsBriefly is [Gatherer.AccessLogs] with few requests, and so with few records in memory.
func (g *Gatherer) AccessLogsBriefly(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Access], error) {
	return gather(ctx, g, logs.AccessLogs, t, filters, fewRequests)
}

// AccessLogsOf is [Gatherer.AccessLogs] for some clients. They must fit one query: see [logs.Trait.Batches].
func (g *Gatherer) AccessLogsOf(ctx context.Context, t Traffic, clients []string, filters ...logs.Filter) (Set[logs.Access], error) {
	return gather(ctx, g, logs.AccessLogs, t, filters, maxRequests, clients...)
}

// gather takes the records of all clients, unless it is given some. It sends at most budget
// requests for each namespace.
func gather[R Record](ctx context.Context, g *Gatherer, log logs.Log[R], t Traffic, filters []logs.Filter, budget int, clients ...string) (Set[R], error) {
	return Remember(g, fmt.Sprintf("%s %v %q %d %q", log.Name, t, filters, budget, clients), func() (Set[R], error) {
		all := Set[R]{Window: t.Window}
		var failure error
		results := fanout.Map(t.Scopes(filters...), func(scope logs.Scope) (Set[R], error) {
			if len(clients) > 0 {
				scope = scope.Among(logs.ByClient, clients...)
			}
			s := &search[R]{gatherer: g, log: log, requestsLeft: budget}
			return s.run(ctx, scope)
		})
		for _, r := range results {
			if r.Err != nil {
				failure = cmp.Or(failure, r.Err)
				r.Value.Gaps = []fault.Gap{fault.NewGap(r.Item.Namespaces[0], log.Name, r.Err)}
			}
			all.Join(r.Value)
		}
		if len(all.Queries) == 0 && failure != nil {
			return all, failure
		}
		for _, gap := range all.Gaps {
			g.View.Missed(gap.Namespace, gap.What, gap.Err)
		}
		all.Samples = slices.DeleteFunc(all.Samples, func(s Sample[R]) bool {
			r := s.Record.Common()
			return !t.Has(r.Namespace, r.LoadBalancer)
		})
		all.sort()
		return all, nil
	})
}

// Served returns the filters for the requests that an origin answered without an
// error. Some of those raised a security event too.
func Served() []logs.Filter {
	return []logs.Filter{logs.Is("details", "via_upstream"), {Field: "status", Op: logs.Regex, Value: "[123].."}}
}
