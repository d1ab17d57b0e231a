package readiness

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// judgeEvents finds what the firewall would stop, and judges it.
func (a *assessment) judgeEvents(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (err error) {
	a.judge, err = triage.Gather(ctx, g, t)
	if err != nil {
		return err
	}
	a.findStopped()
	a.sortByJudgement()
	return nil
}

// findStopped asks the model what the firewall would do with each logged request.
func (a *assessment) findStopped() {
	for _, sample := range a.judge.Events.Samples {
		e := sample.Record
		s := a.sites[siteKey{e.Namespace, e.LoadBalancer}]
		request := trace.FromEvents(e)
		today := s.config.Decide(request, a.view.Now)
		if !a.mayInspectToday(e, today.WAF) {
			continue
		}
		s.matchedExclusions[today.WAF.Exclusion] = true
		if e.Firewall == a.firewall.Name {
			s.eventTimes = append(s.eventTimes, e.Time)
		} else if e.Firewall != "" && e.Time.After(s.otherFirewallSeen) {
			s.otherFirewallSeen = e.Time
		}
		if !triage.IsDetection(e) || s.passesUnderPlan(request, a.view.Now) {
			continue
		}

		stopsNow := mayStop(today)
		//guard:ready-expiry s.stopsLater(request, today) => false
		stopsLater := !stopsNow && s.stopsLater(request, today)
		if stopsLater {
			a.passingForNow += sample.Count
		}
		switch {
		case stopsNow || stopsLater:
			a.stopped = append(a.stopped, sample)
			a.WouldBlock += sample.Count
			s.WouldBlock += sample.Count
		case e.MayStop():
			a.Excluded += sample.Count
			a.letThrough = append(a.letThrough, sample)
		}
	}
}

// mayInspectToday reports whether an event's request would go to the firewall today. Where the
// model cannot tell which firewall gets it, the event's own word counts.
func (a *assessment) mayInspectToday(e logs.Event, today waap.WAF) bool {
	isUndecided := today.Mode == waap.WAFUnknown && today.Firewall.Name == ""
	namesNoOther := e.Firewall == a.firewall.Name || e.Firewall == ""
	return today.Firewall == a.firewall || (isUndecided && namesNoOther)
}

// mayStop reports whether blocking mode may be what stops a request.
func mayStop(d waap.Decision) bool {
	step, denied := d.DecidedBy()
	return d.WAF.WouldBlock != waap.Passes && (!denied || step.Stage == waap.AppFirewall)
}

// passesUnderPlan reports whether the plan that is being judged lets a request through for good.
func (s *Site) passesUnderPlan(r waap.Request, now time.Time) bool {
	if s.planned == nil {
		return false
	}
	stopsAt := func(at time.Time) bool { return mayStop(s.planned.Decide(r, at)) }
	return !slices.ContainsFunc(s.planned.ExclusionChangeTimes(now), stopsAt)
}

// stopsLater is [mayStop] as temporary rules expire.
func (s *Site) stopsLater(r waap.Request, today waap.Decision) bool {
	times := s.exclusionChanges[1:]
	matchesNoExclusion := today.WAF.Exclusion == waap.Place{}
	if matchesNoExclusion {
		// An expiry can then only stop the request, never let it through, so the last time is enough.
		times = []time.Time{s.afterAllExpiries()}
	}
	return slices.ContainsFunc(times, func(at time.Time) bool { return mayStop(s.config.Decide(r, at)) })
}

// sortByJudgement groups the stopped requests by cause, and lists each group under its judgement.
func (a *assessment) sortByJudgement() {
	for _, g := range a.judge.Groups(a.stopped) {
		switch {
		case g.Judgement == triage.FalsePositive:
			a.FalsePositives = append(a.FalsePositives, g)
		case g.Judgement == triage.Attack:
			a.Attacks = append(a.Attacks, g)
		case g.Stray:
			a.Strays = append(a.Strays, g)
		default:
			a.Unclear = append(a.Unclear, g)
		}
	}
	// A result lists only the first attacks, and one on a real page matters more than any number of probes.
	onRealPages := slices.DeleteFunc(slices.Clone(a.Attacks), foundNoPage)
	probes := slices.DeleteFunc(a.Attacks, func(g triage.Group) bool { return !foundNoPage(g) })
	a.Attacks = slices.Concat(onRealPages, probes)
}

// foundNoPage reports whether the origin answered all of a group's requests with 404.
func foundNoPage(g triage.Group) bool {
	return !slices.ContainsFunc(g.Samples, func(s *evidence.Sample[logs.Event]) bool { return s.Record.Status != 404 })
}
