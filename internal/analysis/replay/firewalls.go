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

// compareFirewalls finds which way the sites' WAFs change. The logs hold only what
// today's firewall detected, so they cannot show what a stricter one would stop.
func (r *replay) compareFirewalls(ctx context.Context, drafts []plan.Draft) (enforced []Enforcement) {
	edited := map[object.Ref]bool{}
	for _, draft := range drafts {
		edited[draft.Base.Ref] = true
	}
	withoutLogs := 0
	for _, site := range r.pairs() {
		today := map[waap.Place]waap.WAF{}
		for _, lane := range site.Before.Survey(r.View.Now) {
			today[lane.Route] = lane.WAF
		}
		unlogged := false
		compared := map[[2]object.Ref]bool{}
		for _, is := range site.After.Survey(r.View.Now) {
			was, routeExists := today[is.Route]
			if !routeExists {
				was = site.Before.OwnWAF()
			}
			firewalls := [2]object.Ref{was.Firewall, is.Firewall}
			unchanged := was.Firewall == is.Firewall && was.Mode == is.Mode && !edited[is.Firewall]
			if unchanged || compared[firewalls] {
				continue
			}
			compared[firewalls] = true
			more, less := r.compareDetection(ctx, site, was.Firewall, is.Firewall)
			mayHaveBlocked := was.Mode == waap.WAFBlocking || was.Mode == waap.WAFUnknown
			r.reach.Frees = r.reach.Frees || (mayHaveBlocked && (is.Mode != waap.WAFBlocking || less))
			if is.Mode != waap.WAFBlocking && is.Mode != waap.WAFUnknown {
				continue
			}
			e := Enforcement{Firewall: is.Firewall}
			switch {
			case was.Mode == waap.WAFNone:
				unlogged = true
				r.miss("%s has no WAF there, so nothing has recorded what one would stop", site.Before.Name)
			case more && was.Firewall == is.Firewall:
				r.miss("firewall %s may detect more than it did when it made the logs", is.Firewall.ID())
			case more:
				r.miss("firewall %s may detect more than %s, which made the logs", is.Firewall.ID(), was.Firewall.ID())
			case was.Mode == waap.WAFBlocking:
				continue
			default:
				e.Monitored = was.Firewall
			}
			r.reach.Stops = true
			if was.Mode != waap.WAFBlocking && is.Mode == waap.WAFBlocking {
				enforced = enforce(enforced, e, site)
			}
		}
		if unlogged {
			withoutLogs++
		}
	}
	r.noLogs = withoutLogs > 0 && withoutLogs == len(r.sites)
	return enforced
}

func enforce(list []Enforcement, e Enforcement, site Pair) []Enforcement {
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
	was, errBefore := site.Before.Firewall(former)
	is, errAfter := site.After.Firewall(next)
	if errBefore != nil || errAfter != nil || len(waap.IncomparableSettings(specOf(ctx, r.View, former), specOf(ctx, r.after, next))) > 0 {
		return true, true
	}
	return len(was.WeakerThan(*is)) > 0, len(is.WeakerThan(*was)) > 0
}

// specOf returns nil for an object that cannot be read.
func specOf(ctx context.Context, view *tenant.View, ref object.Ref) (spec object.Doc) {
	o, err := view.Get(ctx, ref)
	if err != nil || o.Decode(&spec) != nil {
		return nil
	}
	return spec
}
