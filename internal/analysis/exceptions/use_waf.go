package exceptions

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file finds the use of the rules that relax the WAF: exclusions, and rules of service policies.

func fromEvent(e logs.Event) waap.Request { return trace.FromEvents(e) }

// effect returns what an exclusion turns off.
func (s *subject) effect() waap.Effect {
	exclude, _ := s.Action.(rules.Exclude)
	return exclude.Effect
}

// exclusions looks for the detections that each exclusion turns off, whether or not the request
// was blocked. F5 does not say that a request whose detections are all excluded raises an event.
// So an exclusion is called unused only if some event shows that XC does log such requests.
func (ls logSearch) exclusions(ctx context.Context, subjects []*subject) (tallies, error) {
	events, err := ls.WAFEvents(ctx, ls.traffic(subjects), bySignature(subjects)...)
	if err != nil {
		return nil, err
	}
	requests := bySite(events, fromEvent)
	all := tallies{}
	// waiting has the rules of each site that has events, until the site has been read again.
	waiting := map[object.Ref][]*subject{}
	for _, s := range subjects {
		all[s] = startTally(s, events)
		for _, site := range ls.sitesOf(s) {
			if len(requests[site.Name]) > 0 {
				waiting[site] = append(waiting[site], s)
			}
		}
	}

	logsExcluded := false
	err = ls.revisit(ctx, slices.Collect(maps.Keys(waiting)), func(site *waap.Site) {
		for _, s := range waiting[site.Ref] {
			if ctx.Err() != nil {
				return
			}
			t := all[s]
			place := s.Place()
			effect := s.effect()
			for _, request := range requests[site.Name] {
				may, certain := site.Needed(place, effect, request.Request, ls.View.Now)
				t.count(request, may, certain)
				logsExcluded = logsExcluded || (certain && request.Inspection.OnlyExcluded())
			}
			all[s] = t
		}
		delete(waiting, site.Ref)
	})

	for s, t := range all {
		t.doubtIf(slices.ContainsFunc(s.sites, func(site object.Ref) bool { return waiting[site] != nil }), "one of its load balancers could not be read")
		t.doubtIf(s.effect().Skip != nil, "requests that skip the WAF raise no event")
		t.doubtIf(len(s.effect().Control.Bots) > 0, "an excluded bot may raise no event")
		t.doubtIf(!logsExcluded, "no event shows that XC logs what an exclusion lets through")
		all[s] = t
	}
	return all, err
}

// revisit reads some of the namespace's sites again, and calls visit for one at a time.
// It may call it for others too.
func (ls logSearch) revisit(ctx context.Context, sites []object.Ref, visit func(*waap.Site)) error {
	switch len(sites) {
	case 0:
		return nil
	case 1:
		site, err := ls.View.Site(ctx, sites[0])
		if err == nil {
			visit(site)
		}
		return err
	}
	_, err := tenant.MapSites(ctx, ls.View, ls.namespace, func(site *waap.Site) (nothing struct{}, keep bool) {
		visit(site)
		return nothing, false
	})
	return err
}

// bySignature returns a filter for the events that some exclusions can bear on. It returns
// none if one of them names no signature, or if they are too many for a filter.
func bySignature(subjects []*subject) []logs.Filter {
	var ids []string
	for _, s := range subjects {
		for _, d := range s.effect().Control.All() {
			ids = append(ids, strconv.Itoa(int(d.SignatureID)))
		}
	}
	slices.Sort(ids)
	filter := logs.AnyOf("signature_id", slices.Compact(ids)...)
	if len(ids) == 0 || !logs.Events.Takes(filter) {
		return nil
	}
	return []logs.Filter{filter}
}

// policyRules reads XC's counters. F5 does not say how they name a rule, so one that has
// no counter is unused only if another rule of its policy has one.
func (ls logSearch) policyRules(ctx context.Context, subjects []*subject) (tallies, error) {
	counters, err := ls.View.XC.PolicyHits(ctx, ls.namespace, ls.window.Start, ls.window.End)
	all := tallies{}
	for _, s := range subjects {
		var t tally
		prefix := "ves-io-service-policy-" + s.In.Name + "-"
		namesUnderstood := false
		for _, counter := range counters {
			if counter.Policy != s.In.Name {
				continue
			}
			if counter.Rule == s.Name() || counter.Rule == prefix+s.Name() {
				t.requests += float64(counter.Hits)
			}
			namesUnderstood = namesUnderstood || strings.HasPrefix(counter.Rule, prefix)
		}
		_, handsOn := s.Action.(rules.HandOn)
		t.doubtIf(!namesUnderstood, "XC's counters name no rule of its policy")
		t.doubtIf(handsOn, "XC may count only the rule that decides, and this one leaves that to a later one")
		t.doubtIf(s.Changed.After(ls.window.Start), "its policy changed at "+logs.Stamp(s.Changed)+", so the rule may be newer than the window")
		all[s] = t
	}
	return all, err
}
