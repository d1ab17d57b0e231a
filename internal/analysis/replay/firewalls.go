package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Enforcement is a firewall that starts to block on some sites.
type Enforcement struct {
	Firewall object.Ref
	// Monitored is the firewall that has been monitoring there. It is zero if none has,
	// or only one that detects less.
	Monitored object.Ref
	// Sites are as they are today, and Planned the same ones as the change leaves them.
	Sites, Planned []*waap.Site
}

// A firewallChange is what a change does to the firewall that some of a site's requests meet.
type firewallChange struct {
	before, after waap.WAF
	// mayDetectMore and mayDetectLess compare the settings of the two firewalls.
	mayDetectMore, mayDetectLess bool
}

func mayBlock(firewall waap.WAF) bool {
	return firewall.Mode == waap.WAFBlocking || firewall.Mode == waap.WAFUnknown
}

func (c firewallChange) mayFree() bool {
	return mayBlock(c.before) && (c.after.Mode != waap.WAFBlocking || c.mayDetectLess)
}

func (c firewallChange) mayStop() bool {
	return mayBlock(c.after) && (c.before.Mode != waap.WAFBlocking || c.mayDetectMore)
}

// compareFirewalls finds which way the sites' WAFs change, and where one starts to block. The logs
// hold only what today's firewall detected, so they cannot show what a stricter one would stop.
func (r *replay) compareFirewalls(ctx context.Context, drafts []plan.Draft) []Enforcement {
	edited := map[object.Ref]bool{}
	for _, draft := range drafts {
		edited[draft.Base.Ref] = true
	}
	var enforced []Enforcement
	gettingFirstWAF := map[Pair]bool{}
	for _, site := range r.pairs() {
		for _, change := range r.firewallChanges(ctx, site, edited) {
			r.reach.Frees = r.reach.Frees || change.mayFree()
			if !change.mayStop() {
				continue
			}
			r.reach.Stops = true
			former := change.before.Firewall
			next := change.after.Firewall
			enforcement := Enforcement{Firewall: next}
			switch {
			case change.before.Mode == waap.WAFNone:
				gettingFirstWAF[site] = true
				r.markPartial("%s has no WAF there, so nothing has recorded what one would stop", site.Before.Name)
			case change.mayDetectMore && former == next:
				r.markPartial("firewall %s may detect more than it did when it made the logs", next.ID())
			case change.mayDetectMore:
				r.markPartial("firewall %s may detect more than %s, which made the logs", next.ID(), former.ID())
			default:
				enforcement.Monitored = former
			}
			if change.before.Mode != waap.WAFBlocking && change.after.Mode == waap.WAFBlocking {
				enforced = addEnforcement(enforced, enforcement, site)
			}
		}
	}
	r.noLogs = len(r.sites) > 0 && len(gettingFirstWAF) == len(r.sites)
	return enforced
}

// firewallChanges compares the firewall of each of a site's routes. It returns one change for each
// pair of firewalls. edited has the objects that the plan changes.
func (r *replay) firewallChanges(ctx context.Context, site Pair, edited map[object.Ref]bool) []firewallChange {
	today := map[waap.Place]waap.WAF{}
	for _, lane := range site.Before.Survey(r.View.Now) {
		today[lane.Route] = lane.WAF
	}
	var changes []firewallChange
	for _, lane := range site.After.Survey(r.View.Now) {
		after := lane.WAF
		before, routeExists := today[lane.Route]
		if !routeExists {
			before = site.Before.OwnWAF()
		}
		isUnchanged := before.Firewall == after.Firewall && before.Mode == after.Mode && !edited[after.Firewall]
		isListed := slices.ContainsFunc(changes, func(c firewallChange) bool {
			return c.before.Firewall == before.Firewall && c.after.Firewall == after.Firewall
		})
		if isUnchanged || isListed {
			continue
		}
		more, less := r.compareDetection(ctx, site, before.Firewall, after.Firewall)
		changes = append(changes, firewallChange{before: before, after: after, mayDetectMore: more, mayDetectLess: less})
	}
	return changes
}

// addEnforcement adds a site to the list's entry for the same firewalls, or to a new one.
func addEnforcement(list []Enforcement, e Enforcement, site Pair) []Enforcement {
	i := slices.IndexFunc(list, func(other Enforcement) bool { return other.Firewall == e.Firewall && other.Monitored == e.Monitored })
	if i < 0 {
		i = len(list)
		list = append(list, e)
	}
	list[i].Sites = append(list[i].Sites, site.Before)
	list[i].Planned = append(list[i].Planned, site.After)
	return list
}

// compareDetection reports whether a site's next firewall may find more than its former, and less.
func (r *replay) compareDetection(ctx context.Context, site Pair, former, next object.Ref) (more, less bool) {
	before, errBefore := site.Before.Firewall(former)
	after, errAfter := site.After.Firewall(next)
	if errBefore != nil || errAfter != nil {
		return true, true
	}
	incomparable := waap.IncomparableSettings(specOf(ctx, r.View, former), specOf(ctx, r.after, next))
	if len(incomparable) > 0 {
		return true, true
	}
	return len(before.WeakerThan(*after)) > 0, len(after.WeakerThan(*before)) > 0
}

// specOf returns nil for an object that cannot be read.
func specOf(ctx context.Context, view *tenant.View, ref object.Ref) (spec object.Doc) {
	o, err := view.Get(ctx, ref)
	if err != nil || o.Decode(&spec) != nil {
		return nil
	}
	return spec
}
