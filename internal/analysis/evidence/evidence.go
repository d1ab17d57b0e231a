// Package evidence gathers the log records that a verdict rests on. What it returns
// accounts for every matching record, or says that it does not.
//
// A flood must not hide the few. So a client or a signature that fills the window is
// counted by XC and sampled, and the window is read again without it.
package evidence

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Lookback is the usual window: as far back as XC keeps access logs.
const Lookback = 7 * logs.Day

// maxFilterBytes and maxValues are what one filter may take.
const maxFilterBytes, maxValues = 1000, 50

// Traffic is the requests to some load balancers in a window.
type Traffic struct {
	Window logs.Window
	// sites has the load balancers of each namespace, or nil for all of them.
	sites map[string][]string
}

// On returns the traffic of some load balancers.
func On(window logs.Window, loadBalancers ...object.Ref) Traffic {
	t := Traffic{window, map[string][]string{}}
	for _, lb := range loadBalancers {
		t.sites[lb.Namespace] = append(t.sites[lb.Namespace], lb.Name)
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

// Scopes returns one for each namespace, however many load balancers there are.
// Where their names do not fit a query, it is the whole namespace: see [Traffic.Has].
func (t Traffic) Scopes(filters ...logs.Filter) []logs.Scope {
	var scopes []logs.Scope
	for _, namespace := range slices.Sorted(maps.Keys(t.sites)) {
		scope := logs.Scope{Namespaces: []string{namespace}, Window: t.Window}
		if sites := logs.AnyOf("load_balancer", t.sites[namespace]...); logs.Events.Fits(sites) {
			scope = scope.Where(sites)
		}
		scopes = append(scopes, scope.Where(filters...))
	}
	return scopes
}

// Has reports whether a load balancer's requests are part of the traffic.
func (t Traffic) Has(namespace, loadBalancer string) bool {
	names, ok := t.sites[namespace]
	_, named := slices.BinarySearch(names, loadBalancer)
	return named || (ok && names == nil)
}

// A Gatherer gathers for one call, and answers a question that it is asked twice
// from memory. Its methods may be called side by side.
type Gatherer struct {
	View *tenant.View

	answers sync.Map
	// kept counts the records in memory.
	kept atomic.Int64
}

// NewGatherer returns one that reads through a call's view, and notes there what it misses.
func NewGatherer(view *tenant.View) *Gatherer { return &Gatherer{View: view} }

func remember[T any](g *Gatherer, question string, ask func() (T, error)) (T, error) {
	once, _ := g.answers.LoadOrStore(question, fanout.Once(ask))
	return once.(func() (T, error))()
}

// WAFEvents returns all that the firewalls of some traffic detected. Do not change the set.
func (g *Gatherer) WAFEvents(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Event], error) {
	return g.Events(ctx, t, append([]logs.Filter{logs.Is("type", logs.TypeWAF)}, filters...)...)
}

// Events returns the security events of some traffic that pass the filters. It fails
// only if nothing could be read. Do not change the set.
func (g *Gatherer) Events(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Event], error) {
	return gather(ctx, g, logs.Events, t, filters, "")
}

// AccessLogs is [Gatherer.Events] for access logs. Those of a busy site cannot be
// read whole, so the filters should say all that is known of the requests wanted.
func (g *Gatherer) AccessLogs(ctx context.Context, t Traffic, filters ...logs.Filter) (Set[logs.Access], error) {
	return gather(ctx, g, logs.AccessLogs, t, filters, "")
}

// Unfold returns the [Gatherer.WAFEvents] of some traffic, with the floods of some clients
// read one by one or, where they are too many, sampled for each signature and path.
func (g *Gatherer) Unfold(ctx context.Context, t Traffic, clients []string) (Set[logs.Event], error) {
	set, err := g.WAFEvents(ctx, t)
	if err != nil {
		return set, err
	}
	set.Samples = slices.DeleteFunc(slices.Clone(set.Samples), func(s Sample[logs.Event]) bool { return slices.Contains(clients, s.Record.IP) })
	set.Floods = slices.DeleteFunc(slices.Clone(set.Floods), func(f *Flood) bool { return slices.Contains(clients, f.Client) })
	for _, client := range clients { // one at a time, so that each sees what memory the others took
		own, err := gather(ctx, g, logs.Events, t, []logs.Filter{logs.Is("type", logs.TypeWAF), logs.Is(sender, client)}, client)
		if err != nil {
			return set, err
		}
		set.Samples, set.Floods, set.Gaps = append(set.Samples, own.Samples...), append(set.Floods, own.Floods...), slices.Concat(set.Gaps, own.Gaps)
	}
	set.sort()
	return set, nil
}

// gather takes the one client that the filters select, if its flood is to be looked into.
func gather[R Record](ctx context.Context, g *Gatherer, log logs.Log[R], t Traffic, filters []logs.Filter, client string) (Set[R], error) {
	return remember(g, fmt.Sprintf("%s %v %q %s", log.Name, t, filters, client), func() (Set[R], error) {
		all := Set[R]{Window: t.Window}
		var failure error
		results := fanout.Map(t.Scopes(filters...), func(scope logs.Scope) (Set[R], error) {
			return (&search[R]{gatherer: g, log: log, requests: maxRequests}).run(ctx, scope, client)
		})
		for _, r := range results {
			if r.Err != nil {
				failure = cmp.Or(failure, r.Err)
				r.Value.Gaps = []logs.Gap{{Namespace: r.Item.Namespaces[0], What: log.Name, Err: r.Err}}
			}
			all.join(r.Value)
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

// batches splits addresses into lists that each fit one filter.
func batches(addresses []string) [][]string {
	var all [][]string
	size := maxFilterBytes
	for _, address := range addresses {
		quoted := len(address) + 2*strings.Count(address, ".") + 1 // a dot is sent as [.]
		if size += quoted; size > maxFilterBytes || len(all[len(all)-1]) == maxValues {
			all, size = append(all, nil), quoted
		}
		all[len(all)-1] = append(all[len(all)-1], address)
	}
	return all
}
