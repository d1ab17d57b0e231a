package guarantee

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Failure is a guarantee that cannot be shown to hold after a change to its site.
type Failure struct {
	Result
	// Before is its status without the change.
	Before Status
	// Later says that it holds at first, and fails once a temporary rule has expired.
	Later bool
}

// Failures returns the guarantees that would not hold after a change, going by the configuration
// alone: before and after differ in the changed objects. One whose site is shown to use
// none of them is left out, whether or not it holds.
func Failures(ctx context.Context, before, after *tenant.View, changed []object.Ref, all []Guarantee) (failures []Failure) {
	for _, g := range affectedBy(ctx, before, after, changed, all) {
		f := Failure{Result: g.check(g.after, after.Now), Before: g.check(g.before, before.Now).Status}
		if f.Status == Holds {
			f = g.afterExpiries(g.before, g.after, after.Now)
		}
		if f.Status != Holds {
			failures = append(failures, f)
		}
	}
	return failures
}

// FailuresInLogs returns the failures that [Failures] cannot see: the request that a guarantee
// describes would be allowed after the change, but logged requests that fit it would be blocked.
func FailuresInLogs(ctx context.Context, before, after *tenant.View, changed []object.Ref, all []Guarantee) (failures []Failure) {
	var checks []*logCheck
	var sitesBefore []siteLookup
	for _, g := range affectedBy(ctx, before, after, changed, all) {
		result := g.check(g.after, after.Now)
		if g.needsLogs(result, g.after.site, after.Now) {
			checks = append(checks, &logCheck{Guarantee: g.Guarantee, site: g.after.site})
			sitesBefore = append(sitesBefore, g.before)
		}
	}
	readEvents(ctx, before, checks)
	for i, c := range checks {
		f := Failure{Result: c.result(ctx, before, c.site), Before: c.check(sitesBefore[i], before.Now).Status}
		if f.Status == Holds {
			continue
		}
		if f.Before == Holds {
			f.Before = c.result(ctx, before, sitesBefore[i].site).Status
		}
		failures = append(failures, f)
	}
	return failures
}

// affected is a guarantee whose site may be changed, with both versions of that site.
type affected struct {
	Guarantee
	before, after siteLookup
}

func affectedBy(ctx context.Context, before, after *tenant.View, changed []object.Ref, all []Guarantee) []affected {
	if len(all) == 0 {
		return nil
	}
	touched, complete := touchedBy(ctx, before, after, changed)
	if complete {
		// If no guarantee is left, as for most plans, no load balancers need to be listed.
		all = slices.DeleteFunc(slices.Clone(all), func(g Guarantee) bool {
			return !slices.ContainsFunc(touched, func(site *waap.Site) bool { return g.mayBeAbout(site.Ref, site.Spec.Domains) })
		})
	}
	search := searchHosts(ctx, before, all)
	sitesBefore := findSites(ctx, before, search, all)
	sitesAfter := findSites(ctx, after, search.After(after), all)
	var found []affected
	for i, g := range all {
		if !sitesBefore[i].unaffectedBy(changed) || !sitesAfter[i].unaffectedBy(changed) {
			found = append(found, affected{Guarantee: g, before: sitesBefore[i], after: sitesAfter[i]})
		}
	}
	return found
}

// afterExpiries checks a guarantee again at the time when each temporary rule expires, since it
// may hold only because of that rule. A failure that would also come without the change does not count.
func (g Guarantee) afterExpiries(before, after siteLookup, now time.Time) Failure {
	ends := after.site.Expiries(now)
	if before.err == nil {
		ends = append(ends, before.site.Expiries(now)...)
	}
	slices.SortFunc(ends, time.Time.Compare)
	for _, end := range slices.CompactFunc(ends, time.Time.Equal) {
		withChange := g.check(after, end)
		if withChange.Status == Holds {
			continue
		}
		withoutChange := g.check(before, end).Status
		if withoutChange != withChange.Status {
			return Failure{Result: withChange, Before: withoutChange, Later: true}
		}
	}
	return Failure{Result: Result{Status: Holds}}
}

// touchedBy returns the load balancers that use the changed objects, and whether they
// are known to be all.
func touchedBy(ctx context.Context, before, after *tenant.View, changed []object.Ref) (touched []*waap.Site, complete bool) {
	// A load balancer may have other domains afterwards.
	changedLoadBalancers := slices.DeleteFunc(slices.Clone(changed), func(ref object.Ref) bool { return !waap.IsLoadBalancer(ref.Kind) })
	complete = true
	for _, users := range slices.Concat(before.SitesUsingEach(ctx, changed), after.SitesUsingEach(ctx, changedLoadBalancers)) {
		//guard:guarantee-hidden-site !users.AllLogged() => false
		if !users.AllLogged() {
			complete = false
		}
		for _, site := range users.Sites {
			touched = append(touched, site)
			if site.Err != nil {
				complete = false
			}
		}
	}
	return touched, complete
}

// unaffectedBy reports whether the site is known, and known to reach none of the objects.
func (f siteLookup) unaffectedBy(changed []object.Ref) bool {
	if f.err != nil || f.site.Err != nil {
		return false
	}
	// An object that could not be read may itself refer to a changed one.
	mayHideReferences := func(link waap.Link) bool { return link.InDoubt() && waap.AffectsDecisions(link.To.Kind) }
	return !slices.ContainsFunc(changed, f.site.Uses) && !slices.ContainsFunc(f.site.Links(), mayHideReferences)
}
