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

// maxStray is how many unclear requests a stray client may have.
const maxStray = 3

// weighEvents finds what the firewall would stop. If nothing then stands in the way, it
// looks into the floods in which something still could.
func (a *assessment) weighEvents(ctx context.Context, g *evidence.Gatherer, t evidence.Traffic) (err error) {
	if a.judge, err = triage.Gather(ctx, g, t); err != nil {
		return err
	}
	a.replay()
	a.sortOut()
	shared := a.judge.SharedFloods()
	//guard:ready-flood len(shared) == 0 => true
	if len(shared) == 0 || len(a.FalsePositives)+len(a.Unclear) > 0 {
		return nil
	}
	if a.judge, err = triage.GatherUnfolded(ctx, g, t, shared); err != nil {
		return err
	}
	a.forgetEvents()
	a.replay()
	a.sortOut()
	return nil
}

func (a *assessment) forgetEvents() {
	a.FalsePositives, a.Unclear, a.Attacks, a.Strays = []triage.Group{}, []triage.Group{}, []triage.Group{}, nil
	a.stopped, a.WouldBlock, a.Excluded, a.temporary = nil, 0, 0, 0
	for _, u := range a.Uses {
		u.WouldBlock, u.sightings = 0, nil
	}
}

// replay asks the model what the firewall would do with each logged request.
func (a *assessment) replay() {
	for _, s := range a.judge.Events.Samples {
		e := s.Record
		u, request := a.uses[[2]string{e.Namespace, e.LoadBalancer}], trace.FromEvents(e)
		today := u.site.Decide(request, a.view.Now)
		loggedByIt := e.Firewall == a.firewall.Name
		mayBeIt := today.WAF.Mode == waap.WAFUnknown && today.WAF.Firewall.Name == "" && (loggedByIt || e.Firewall == "")
		if today.WAF.Firewall != a.firewall && !mayBeIt {
			continue
		}
		u.excusing[today.WAF.Exclusion] = true
		if loggedByIt {
			u.sightings = append(u.sightings, e.Time)
		} else if e.Firewall != "" && e.Time.After(u.replaced) {
			u.replaced = e.Time
		}

		switch {
		case u.excusedByPlan(request, a.view.Now):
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
		a.stopped, a.WouldBlock, u.WouldBlock = append(a.stopped, s), a.WouldBlock+s.Count, u.WouldBlock+s.Count
	}
}

// mayStop reports whether blocking mode may be what stops a request.
func mayStop(d waap.Decision) bool {
	step, denied := d.DecidedBy()
	return d.WAF.WouldBlock != waap.Passes && (!denied || step.Stage == waap.AppFirewall)
}

// excusedByPlan reports whether the plan that is being judged lets a request through for good.
func (u *Use) excusedByPlan(r waap.Request, now time.Time) bool {
	return u.planned != nil && !slices.ContainsFunc(u.planned.Future(now), func(at time.Time) bool { return mayStop(u.planned.Decide(r, at)) })
}

// stopsLater is [mayStop] as temporary rules expire.
func (u *Use) stopsLater(r waap.Request, today waap.Decision) bool {
	moments := u.future[1:]
	if today.WAF.Exclusion == (waap.Place{}) {
		moments = moments[len(moments)-1:]
	}
	return slices.ContainsFunc(moments, func(at time.Time) bool { return mayStop(u.site.Decide(r, at)) })
}

// sortOut groups the stopped requests by judgement and place.
func (a *assessment) sortOut() {
	groups := a.judge.Groups(a.stopped)
	unclear := map[string]int{}
	for _, s := range a.stopped {
		if a.mayBeStray(s) && a.judge.Request(s.Record).Judgement == triage.Unclear {
			unclear[s.Record.IP] += s.Count
		}
	}
	for _, g := range groups {
		switch n := unclear[g.ExampleClient]; {
		case g.Judgement == triage.FalsePositive:
			a.FalsePositives = append(a.FalsePositives, g)
		case g.Judgement == triage.Attack:
			a.Attacks = append(a.Attacks, g)
		case g.Alone && n > 0 && n <= maxStray:
			a.Strays = append(a.Strays, g)
		default:
			a.Unclear = append(a.Unclear, g)
		}
	}
}

func (a *assessment) mayBeStray(s evidence.Sample[logs.Event]) bool {
	standing := a.judge.Standing(s.Record.IP)
	return standing.Known && standing.Served == 0
}
