package readiness

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// weighEvents finds what the firewall would stop, and judges it.
func (a *assessment) weighEvents(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (err error) {
	a.judge, err = triage.Gather(ctx, g, t)
	if err != nil {
		return err
	}
	a.replay()
	a.sortByJudgement()
	return nil
}

// replay asks the model what the firewall would do with each logged request.
func (a *assessment) replay() {
	for _, s := range a.judge.Events.Samples {
		e := s.Record
		u := a.uses[[2]string{e.Namespace, e.LoadBalancer}]
		request := trace.FromEvents(e)
		today := u.site.Decide(request, a.view.Now)
		loggedByIt := e.Firewall == a.firewall.Name
		mayBeIt := today.WAF.Mode == waap.WAFUnknown && today.WAF.Firewall.Name == "" && (loggedByIt || e.Firewall == "")
		if today.WAF.Firewall != a.firewall && !mayBeIt {
			continue
		}
		u.matchedExclusions[today.WAF.Exclusion] = true
		if loggedByIt {
			u.eventTimes = append(u.eventTimes, e.Time)
		} else if e.Firewall != "" && e.Time.After(u.replaced) {
			u.replaced = e.Time
		}

		switch {
		case !triage.IsDetection(e), u.excusedByPlan(request, a.view.Now):
			continue
		case mayStop(today):
		//guard:ready-expiry u.stopsLater(request, today) => false
		case u.stopsLater(request, today):
			a.temporary += s.Count
		default:
			if e.MayStop() {
				a.Excluded += s.Count
			}
			continue
		}
		a.stopped = append(a.stopped, s)
		a.WouldBlock += s.Count
		u.WouldBlock += s.Count
	}
}

// mayStop reports whether blocking mode may be what stops a request.
func mayStop(d waap.Decision) bool {
	step, denied := d.DecidedBy()
	return d.WAF.WouldBlock != waap.Passes && (!denied || step.Stage == waap.AppFirewall)
}

// excusedByPlan reports whether the plan that is being judged lets a request through for good.
func (u *Use) excusedByPlan(r waap.Request, now time.Time) bool {
	return u.planned != nil && !slices.ContainsFunc(u.planned.ExclusionChangeTimes(now), func(at time.Time) bool { return mayStop(u.planned.Decide(r, at)) })
}

// stopsLater is [mayStop] as temporary rules expire.
func (u *Use) stopsLater(r waap.Request, today waap.Decision) bool {
	moments := u.future[1:]
	if today.WAF.Exclusion == (waap.Place{}) {
		moments = moments[len(moments)-1:]
	}
	return slices.ContainsFunc(moments, func(at time.Time) bool { return mayStop(u.site.Decide(r, at)) })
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
}

// mayHideCustomers reports whether a flood's unread events could hold ordinary use that its samples do not show.
func (a *assessment) mayHideCustomers() bool {
	//guard:ready-flood slices.ContainsFunc(a.judge.Events.Samples, a.judge.MayHideCustomers) => false
	return slices.ContainsFunc(a.judge.Events.Samples, a.judge.MayHideCustomers)
}
