// Package replay says what a change would have done to recent traffic. It runs the
// model over the logged requests twice, with the sites as they are and as the change
// leaves them, and reports what flips. It knows no kind of plan, and never fails one:
// what it cannot account for makes the impact partial.
//
// A request flips if its verdict changes: it is stopped if it passes today and would not, and
// freed if it is the other way round. A flood is records that XC counted, of which only some
// were read. Who is behind a request is for package triage to say.
package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Result is a change's impact, and what else its risk turns on.
type Result struct {
	plan.Impact
	// MayStopOrdinary and MayFreeAttacks say that the change could do so in the part
	// of the traffic that was not accounted for.
	MayStopOrdinary, MayFreeAttacks bool
	// StopsUnclear counts the stopped requests that tripped a firewall and may be ordinary use.
	StopsUnclear int64
	// StopsUnknown counts the clients of no known role whom a policy or a challenge would
	// stop, though the origin served them.
	StopsUnknown int64
	// FreesSuspect counts the freed requests that are unclear, and have a mark of an attack.
	FreesSuspect int64
	// Enforced lists where a WAF starts to block.
	Enforced []Enforcement
	// Sites are the load balancers that the change reaches.
	Sites []Pair
}

// A Pair is one load balancer before and after a change.
type Pair struct{ Before, After *waap.Site }

// A replay is one run. It is for one goroutine.
type replay struct {
	*evidence.Gatherer
	after   *tenant.View
	sites   map[[2]string]Pair
	traffic evidence.Traffic
	reach   rules.Reach

	stopped, freed []flip
	// unknown counts the requests that may flip.
	unknown   float64
	agreement waap.Agreement
	// missing says what keeps the impact from being measured. noLogs says that none could be replayed.
	missing []string
	noLogs  bool
	// unscaled says that a rate limit counted some sampled records as one request each.
	unscaled bool
}

// Run replays the traffic of the last days against some drafts. It leaves its caller
// half of the time that remains. own returns the records of the user's earlier plans.
func Run(ctx context.Context, g *evidence.Gatherer, drafts []plan.Draft, own plan.OwnRecords) Result {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d plan.Draft) bool { return !decidesRequests(d.Base.Kind) })
	if len(drafts) == 0 {
		return Result{Impact: plan.Impact{Status: plan.NotMeasured, Summary: "No log can show what this kind of change does."}}
	}
	r := &replay{Gatherer: g, after: g.View.With(plan.Results(drafts)...), sites: map[[2]string]Pair{}}
	r.findSites(ctx, slices.DeleteFunc(slices.Clone(drafts), createsSite))
	if r.reach.Unexplained {
		r.miss("the replay may not know what a part of the change does")
	}

	out := Result{Sites: r.pairs()}
	if unlogged := r.unloggedSettings(); unlogged != "" {
		if len(searchesFor(&r.reach))+len(r.reach.Refused) == 0 && !r.reach.Firewalls {
			out.Impact = plan.Impact{Status: plan.NotMeasured, Summary: "No log can show " + unlogged + "."}
			return out
		}
		r.miss("no log can show %s", unlogged)
	}
	if r.reach.Firewalls {
		out.Enforced = r.compareFirewalls(ctx, drafts)
	}
	logged := r.gather(ctx)
	r.decide(ctx, logged)
	r.checkSearches(ctx, logged)
	r.checkExclusionLogging(ctx, logged, func() time.Time { return firstApplied(drafts, own) })
	r.addRefused(ctx, &logged)
	r.report(ctx, logged, &out)
	return out
}

func decidesRequests(kind catalog.Kind) bool {
	return kind == catalog.HTTPLoadBalancer || waap.AffectsDecisions(kind)
}

// createsSite reports whether a draft makes a new load balancer, which has no traffic to replay.
func createsSite(draft plan.Draft) bool {
	return waap.IsLoadBalancer(draft.Base.Kind) && !draft.Base.Exists()
}

// findSites finds every load balancer that a draft reaches, and what the drafts touch.
func (r *replay) findSites(ctx context.Context, drafts []plan.Draft) {
	var targets []object.Ref
	for _, d := range drafts {
		targets = append(targets, d.Base.Ref)
	}
	var sites []*waap.Site
	for i, users := range r.View.SitesUsingEach(ctx, targets) {
		//guard:impact-users !users.AllLogged() => false
		if !users.AllLogged() {
			r.miss("not all that uses %s could be read", targets[i])
		} else if len(users.Sites) == 0 {
			continue // if another draft starts to use the object, that one has the reach
		}
		r.reach.Add(ctx, rules.Tenant{Before: r.View, After: r.after}, drafts[i])
		for _, site := range users.Sites {
			if !slices.ContainsFunc(sites, func(s *waap.Site) bool { return s.Ref == site.Ref }) {
				sites = append(sites, site)
			}
		}
	}
	var refs []object.Ref
	for _, found := range fanout.Map(sites, func(before *waap.Site) (*waap.Site, error) { return r.after.Site(ctx, before.Ref) }) {
		lb := found.Item.Ref
		if found.Err != nil {
			r.miss("%s could not be read (%s)", lb, fault.From(found.Err).Code)
			continue
		}
		site := Pair{Before: found.Item, After: found.Value}
		r.sites[[2]string{lb.Namespace, lb.Name}] = site
		refs = append(refs, lb)
		// The default deny catches the requests that no rule singles out.
		if site.Before.MayDenyByDefault(r.View.Now) != site.After.MayDenyByDefault(r.View.Now) {
			r.reach.Requests.All = true
		}
	}
	r.traffic = evidence.On(r.View.Recent(evidence.Lookback), refs...)
}

func (r *replay) pairs() []Pair {
	keys := slices.SortedStableFunc(maps.Keys(r.sites), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	pairs := make([]Pair, len(keys))
	for i, key := range keys {
		pairs[i] = r.sites[key]
	}
	return pairs
}

func (r *replay) miss(format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	if !slices.Contains(r.missing, what) {
		r.missing = append(r.missing, what)
	}
}
