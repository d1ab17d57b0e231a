// Package impact replays recent traffic against a change. It never fails a plan:
// what it cannot read, it calls unavailable.
package impact

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// Lookback is as far as XC keeps access logs.
	Lookback = 7 * logs.Day
	// sample is the most records that XC gives at once.
	sample = 500
)

// A Replay looks at one stretch of traffic.
type Replay struct {
	XC     *xc.Reader
	Window logs.Window
	*Rulebook
}

// A tally is the requests that a change would have treated differently.
type tally struct {
	requests      int64
	clients       map[string]bool
	loadBalancers map[string]bool
	// paths counts the requests by path.
	paths map[logs.Text]int
	// events are those counted, if the log is that of security events.
	events []logs.Event
	// examined and matching are records. partial says that some could not be read.
	examined, matching int
	partial, weighted  bool
}

func (t tally) complete() bool { return t.examined >= t.matching && !t.partial }

// tallyOf searches a log and adds up the weight of each record, 0 for one that
// the change leaves alone. It leaves the plan half of its remaining time.
func tallyOf[R any](ctx context.Context, r Replay, log logs.Log[R], scope logs.Scope, weigh func(context.Context, R) (logs.Request, int)) (tally, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	found, err := log.Search(ctx, r.XC, scope, sample)
	t := tally{
		clients: map[string]bool{}, loadBalancers: map[string]bool{}, paths: map[logs.Text]int{},
		examined: len(found.Records), matching: found.Total, partial: len(found.Gaps) > 0,
	}
	counted := map[string]bool{} // a request can raise several events
	for _, record := range found.Records {
		if request, weight := weigh(ctx, record); weight > 0 && !counted[request.ID] {
			counted[request.ID] = request.ID != ""
			t.requests += int64(weight)
			t.clients[request.IP], t.loadBalancers[request.LoadBalancer] = true, true
			t.paths[request.Path] += weight
			t.weighted = t.weighted || weight > 1
		}
	}
	return t, err
}

func (r Replay) wafEvents(ctx context.Context, scope logs.Scope, affected func(context.Context, logs.Event) bool) (tally, error) {
	var events []logs.Event
	t, err := tallyOf(ctx, r, logs.Events, scope.Where(logs.Is("type", logs.TypeWAF)), func(ctx context.Context, e logs.Event) (logs.Request, int) {
		if !affected(ctx, e) {
			return e.Request, 0
		}
		events = append(events, e)
		return e.Request, 1
	})
	t.events = events
	return t, err
}

// on is the traffic of one load balancer.
func (r Replay) on(lb object.Ref) logs.Scope {
	return logs.Scope{Namespaces: []string{lb.Namespace}, Window: r.Window}.Where(logs.Is("load_balancer", lb.Name))
}

// through is the traffic of the load balancers that use an object, with their names,
// or else that of its whole namespace.
func (r Replay) through(ctx context.Context, used object.Ref) (logs.Scope, []string) {
	if used.Kind == catalog.HTTPLoadBalancer {
		return r.on(used), []string{used.Name}
	}
	const maxNames = 15 // always fit in one filter
	scope := logs.Scope{Namespaces: []string{used.Namespace}, Window: r.Window}
	users, err := r.XC.Referrers(ctx, used)
	var names []string
	for _, user := range users.Refs {
		if user.Kind == catalog.HTTPLoadBalancer {
			names = append(names, user.Name)
		}
		if !slices.Contains(scope.Namespaces, user.Namespace) {
			scope.Namespaces = append(scope.Namespaces, user.Namespace)
		}
	}
	if err == nil && len(names) == len(users.Refs) && 0 < len(names) && len(names) <= maxNames {
		scope = scope.Where(logs.AnyOf("load_balancer", names...))
	}
	return scope, names
}

// report words a tally. finding has a place for "3 requests from 2 clients on shop".
func (r Replay) report(t tally, err error, finding string) *plan.Impact {
	if err != nil {
		return r.unavailable("the logs could not be read (" + string(fault.From(err).Code) + ")")
	}
	loadBalancers := slices.Sorted(maps.Keys(t.loadBalancers))
	who := "no request"
	if t.requests > 0 {
		who = fmt.Sprintf("%s from %s on %s", prose.Count(t.requests, "request"), prose.Count(len(t.clients), "client"), prose.List(loadBalancers))
	}
	sampling := "all " + prose.Count(t.examined, "record")
	if t.examined < t.matching {
		sampling = fmt.Sprintf("the newest %d of %d records, so there may be more", t.examined, t.matching)
	}
	if t.partial {
		sampling = prose.Count(t.examined, "record") + ", and part of the logs could not be read, so there may be more"
	}
	if t.weighted {
		sampling += ", scaled up by XC's sampling rate"
	}
	return &plan.Impact{
		Status: "measured", Summary: fmt.Sprintf(finding, who) + " From " + sampling + ", " + r.Window.String() + ".",
		Start: r.Window.Start, End: r.Window.End, Sampling: sampling,
		Requests: new(t.requests), Clients: new(int64(len(t.clients))), LoadBalancers: loadBalancers,
	}
}

func (r Replay) unavailable(why string) *plan.Impact {
	return &plan.Impact{Status: "unavailable", Summary: "Unavailable: " + why + ".", Start: r.Window.Start, End: r.Window.End}
}
