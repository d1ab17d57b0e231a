// Package replay says what a change would have done to recent traffic. It runs the model over
// the logged requests twice, with the sites as they are and as the change leaves them, and
// reports the difference. It knows no kind of plan, and never fails one: whatever it cannot
// account for makes the impact partial.
//
// Its terms:
//
//   - A request flips if its verdict changes. It is stopped if it passes today and would not,
//     and freed if it is the other way round.
//   - The reach of a change is the requests that it could flip. Only those are searched for.
//   - A flood is records that XC counted, of which only some were read.
//   - A record's weight is the number of requests that it stands for, if XC samples its log.
//
// Who is behind a request is for package triage to say.
package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Result is a change's impact, and the other facts that its risk depends on.
type Result struct {
	plan.Impact
	// MayStopOrdinary says that the change could stop ordinary clients in the part of the traffic
	// that was not accounted for. MayFreeAttacks says the same of letting attacks through.
	MayStopOrdinary, MayFreeAttacks bool
	// StopsUnclear counts the stopped requests that tripped a firewall and may be ordinary use.
	StopsUnclear int64
	// StopsUnknown counts the clients of no known role who would lose a request that the origin
	// served. They could be ordinary, as the readers of a site with one page are.
	StopsUnknown int64
	// FreedAttack describes one of the attacks that would be let through, and is "" if there is none.
	FreedAttack string
	// FreesSuspect counts the freed requests that are unclear, and have a mark of an attack.
	FreesSuspect int64
	// Enforced lists where a WAF starts to block.
	Enforced []Enforcement
	// Sites are the load balancers that the change reaches.
	Sites []Pair
}

// A Pair is one load balancer before and after a change.
type Pair struct{ Before, After *waap.Site }

// A replay is one run. It is not safe for concurrent use.
type replay struct {
	*evidence.Gatherer
	// after is the tenant as the change leaves it.
	after *tenant.View
	sites map[object.Ref]Pair
	// changes has, for each site, a function for each draft that reaches it. The function
	// returns the draft's changes, which are worked out only if they are needed.
	changes map[object.Ref][]func() []rules.Change
	traffic evidence.Traffic
	reach   rules.Reach

	stopped, freed []flip
	// undecided counts the requests of which the logs cannot show whether they flip.
	undecided float64
	agreement waap.Agreement
	// missing says what keeps the impact from being measured.
	missing []string
	// noLogs says that there was nothing to replay.
	noLogs bool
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
		return Result{Impact: notMeasured("what this kind of change does")}
	}
	r := &replay{
		Gatherer: g,
		after:    g.View.With(plan.Results(drafts)...),
		sites:    map[object.Ref]Pair{},
		changes:  map[object.Ref][]func() []rules.Change{},
	}
	sites := r.findSites(ctx, slices.DeleteFunc(slices.Clone(drafts), createsSite))
	r.pairSites(ctx, sites)
	if r.reach.Unexplained {
		r.markPartial("the replay may not know what a part of the change does")
	}

	out := Result{Sites: r.pairs()}
	if len(r.reach.Unlogged) > 0 {
		unlogged := "whom " + prose.List(r.reach.Unlogged) + " would stop"
		nothingToReplay := len(searchesFor(&r.reach)) == 0 && len(r.reach.Refused) == 0 && !r.reach.Firewalls
		if nothingToReplay {
			out.Impact = notMeasured(unlogged)
			return out
		}
		r.markPartial("no log can show %s", unlogged)
	}
	if r.reach.Firewalls {
		out.Enforced = r.compareFirewalls(ctx, drafts)
	}
	found := r.gather(ctx)
	r.findFlips(found.requests)
	r.applyRateLimits(ctx, found.rateCounted)
	r.checkAgreement(found)
	r.checkSearches(ctx, found)
	r.checkExclusionLogging(ctx, found, func() time.Time { return firstApplied(drafts, own) })
	r.checkTrials(ctx)
	r.addRefused(ctx, &found)
	r.report(ctx, found, &out)
	return out
}

func notMeasured(what string) plan.Impact {
	return plan.Impact{Status: plan.NotMeasured, Summary: "No log can show " + what + "."}
}

func decidesRequests(kind catalog.Kind) bool {
	return kind == catalog.HTTPLoadBalancer || waap.AffectsDecisions(kind)
}

// createsSite reports whether a draft makes a new load balancer, which has no traffic to replay.
func createsSite(draft plan.Draft) bool {
	return waap.IsLoadBalancer(draft.Base.Kind) && !draft.Base.Exists()
}

// findSites returns every load balancer that a draft reaches, and works out the drafts' reach.
func (r *replay) findSites(ctx context.Context, drafts []plan.Draft) []*waap.Site {
	var targets []object.Ref
	for _, draft := range drafts {
		targets = append(targets, draft.Base.Ref)
	}
	var sites []*waap.Site
	for i, users := range r.View.SitesUsingEach(ctx, targets) {
		//guard:impact-users !users.AllLogged() => false
		if !users.AllLogged() {
			r.markPartial("not all that uses %s could be read", targets[i])
		} else if len(users.Sites) == 0 {
			continue // if another draft starts to use the object, that one has the reach
		}
		r.reach.Add(ctx, rules.Tenant{Before: r.View, After: r.after}, drafts[i])
		changes := sync.OnceValue(func() []rules.Change { return rules.Diff(drafts[i], r.View.Now) })
		for _, site := range users.Sites {
			if len(r.changes[site.Ref]) == 0 {
				sites = append(sites, site)
			}
			r.changes[site.Ref] = append(r.changes[site.Ref], changes)
		}
	}
	return sites
}

// pairSites pairs each site with what the change makes of it, and selects their traffic.
func (r *replay) pairSites(ctx context.Context, sites []*waap.Site) {
	planned := fanout.Map(sites, func(site *waap.Site) (*waap.Site, error) { return r.after.Site(ctx, site.Ref) })
	var withLogs []object.Ref
	for _, result := range planned {
		ref := result.Item.Ref
		if result.Err != nil {
			r.markPartial("%s could not be read (%s)", ref, fault.From(result.Err).Code)
			continue
		}
		site := Pair{Before: result.Item, After: result.Value}
		r.sites[ref] = site
		if site.hasLogs() {
			withLogs = append(withLogs, ref)
		}
		// The default deny catches the requests that no rule singles out.
		if site.changesDefaultDeny(r.View.Now) {
			r.reach.Requests.All = true
		}
	}
	r.traffic = evidence.On(r.View.Recent(evidence.Lookback), withLogs...)
}

// hasLogs is false for a CDN load balancer, whose traffic is in logs that this server does not read.
func (p Pair) hasLogs() bool { return p.Before.Kind == catalog.HTTPLoadBalancer }

func (p Pair) changesDefaultDeny(now time.Time) bool {
	return p.Before.MayDenyByDefault(now) != p.After.MayDenyByDefault(now)
}

// pairs returns the sites in order of namespace and name.
func (r *replay) pairs() []Pair {
	return slices.SortedFunc(maps.Values(r.sites), func(a, b Pair) int {
		return cmp.Or(
			cmp.Compare(a.Before.Namespace, b.Before.Namespace),
			cmp.Compare(a.Before.Name, b.Before.Name),
			cmp.Compare(a.Before.Kind, b.Before.Kind),
		)
	})
}

// markPartial records a reason why the impact is not measured. It is a clause in lower case.
func (r *replay) markPartial(format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if !slices.Contains(r.missing, reason) {
		r.missing = append(r.missing, reason)
	}
}

// markUnread records that a search of a log failed.
func (r *replay) markUnread(log *logs.Source, err error) {
	r.markPartial("the %s could not be read (%s)", log.Name, fault.From(err).Code)
}
