package replay

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A flip is some of a request's count whose verdict changes.
type flip struct {
	request
	requests float64
	// monitored says that it passes today only because its firewall monitors.
	monitored bool
}

func (r *replay) site(q request) Pair { return r.sites[[2]string{q.Namespace, q.LoadBalancer}] }

func (r *replay) decisions(q request, at time.Time) (before, after waap.Decision) {
	asked := r.shown(q)
	site := r.site(q)
	return site.Before.Decide(asked, at), site.After.Decide(asked, at)
}

// moments returns when to compare the sites: now and, since a temporary rule can hide what
// a change does, the last minute of each rule that comes or goes, and the end of them all.
func (p Pair) moments(now time.Time) []time.Time {
	before := p.Before.Expiries(now)
	after := p.After.Expiries(now)
	moments := []time.Time{now}
	if len(before)+len(after) == 0 {
		return moments
	}
	for _, end := range slices.Concat(before, after) {
		stays := slices.ContainsFunc(before, end.Equal) && slices.ContainsFunc(after, end.Equal)
		if last := end.Add(-time.Minute); !stays && last.After(now) {
			moments = append(moments, last)
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	return append(slices.CompactFunc(moments, time.Time.Equal), waap.Never)
}

// shown returns a request without what results mask, which a plan's rules could spell out.
// Of those rules, only a service policy's can test parameters and headers.
func (r *replay) shown(q request) waap.Request {
	//guard:rule-oracle trace.HideTokens(q.asked()) => q.asked()
	asked := trace.HideTokens(q.asked())
	//guard:policy-oracle r.reach.Touches(waap.ServicePolicies) => false
	if r.reach.Touches(waap.ServicePolicies) || r.reach.Touches(waap.Challenges) {
		return trace.HideValues(asked)
	}
	return asked
}

func (q request) asked() waap.Request {
	if len(q.events) > 0 {
		return trace.FromEvents(q.events...)
	}
	return trace.FromAccess(q.access)
}

// decide sorts the requests into those that flip, those that may, and the rest.
func (r *replay) decide(ctx context.Context, l logged) {
	moments := map[Pair][]time.Time{}
	for _, site := range r.sites {
		moments[site] = site.moments(r.View.Now)
	}
	for _, q := range l.requests {
		//guard:impact-whole-life moments[r.site(q)] => moments[r.site(q)][:1]
		life := moments[r.site(q)]
		if slices.ContainsFunc(life, func(at time.Time) bool { return r.noteFlip(q, at) }) {
			continue
		}
		//guard:impact-monitored q.metWAF() => false
		if q.metWAF() && slices.ContainsFunc(life, func(at time.Time) bool { return newlyExcused(r.decisions(q, at)) }) {
			r.freed = append(r.freed, flip{request: q, requests: q.count, monitored: true})
		}
	}
	r.meter(ctx, l.metered)
	r.checkAgreement(l)
}

// noteFlip reports whether a request flips at a time, or may, and notes that.
func (r *replay) noteFlip(q request, at time.Time) bool {
	before, after := r.decisions(q, at)
	was := r.resolveVerdict(q, before, true)
	is := r.resolveVerdict(q, after, false)
	stoppedByWAF := after.Step(waap.AppFirewall).Result == waap.Denies
	switch {
	case was == waap.Blocked && is == waap.Blocked:
		return false
	case q.blocked() && was != waap.Blocked && !stoppedByWAF && !q.metWAF():
		return false // something that today's configuration does not show stopped it, and may again
	case was == waap.Unknown || is == waap.Unknown:
		r.unknown += q.count
	case is == waap.Blocked && q.blocked() && !stoppedByWAF:
		return false
	case is == waap.Blocked:
		r.stopped = append(r.stopped, flip{request: q, requests: q.count})
	case was == waap.Blocked:
		r.freed = append(r.freed, flip{request: q, requests: q.count})
	case newlyInspected(before, after) && !q.metWAF():
		r.unknown += q.count
	default:
		return r.noteChallenge(q, before, after)
	}
	return true
}

// noteChallenge is [replay.noteFlip] for a request that passes either way. A new challenge
// counts as stopping it, since no log shows whether its sender could have answered one.
func (r *replay) noteChallenge(q request, before, after waap.Decision) bool {
	mayToday, today := before.Challenged()
	mayThen, then := after.Challenged()
	switch {
	case !r.reach.Touches(waap.Challenges), today == then && mayToday == mayThen:
		return false
	case then && !mayToday:
		r.stopped = append(r.stopped, flip{request: q, requests: q.count})
	case today && !mayThen:
		r.freed = append(r.freed, flip{request: q, requests: q.count})
	default:
		r.unknown += q.count
	}
	return true
}

// resolveVerdict is a decision's verdict, helped by the record. A rule may turn on a header that
// no log holds, but a request that XC let past a stage did not match it. That says
// nothing of a stage that the change touches, once it is changed.
func (r *replay) resolveVerdict(q request, d waap.Decision, today bool) waap.Verdict {
	inDoubt := func(s waap.Step) bool {
		passed := !q.blocked() || (q.metWAF() && s.Stage != waap.AppFirewall)
		shown := !r.reach.Touches(s.Stage) || (today && s.Stage != waap.AppFirewall)
		return s.Result == waap.Undecided && (!passed || !shown)
	}
	if d.Verdict == waap.Unknown && !slices.ContainsFunc(d.Steps, inDoubt) {
		return waap.Allowed
	}
	return d.Verdict
}

// newlyInspected reports whether a request that no WAF looked at would meet one that blocks.
func newlyInspected(before, after waap.Decision) bool {
	return (before.WAF.Mode == waap.WAFNone || before.WAF.Mode == waap.WAFSkipped) && after.WAF.Mode == waap.WAFBlocking
}

// newlyExcused reports whether a monitoring firewall would no longer stop a request in
// blocking mode. Most exclusions are written then, and they outlast the trial.
func newlyExcused(before, after waap.Decision) bool {
	was := before.WAF
	is := after.WAF
	monitored := was.Mode == waap.WAFMonitoring && was.Firewall == is.Firewall
	return monitored && was.WouldBlock == waap.Denies && is.WouldBlock == waap.Passes && after.Verdict != waap.Blocked
}

// checkAgreement grades the model on the same records. Where it is wrong about a control
// that the change touches, its flips cannot be trusted either.
func (r *replay) checkAgreement(l logged) {
	for _, q := range l.requests {
		trace.Grade(&r.agreement, r.site(q).Before, q.Request)
	}
	for _, s := range l.metered {
		trace.Grade(&r.agreement, r.site(request{Request: s.Record.Request}).Before, s.Record.Request)
	}
	for _, d := range r.agreement.Disagreements {
		//guard:impact-agreement r.reach.Touches(d.Stage) => false
		if r.reach.Touches(d.Stage) {
			r.miss("XC's own decisions on %s are not those that this server expects", d.Stage)
		}
	}
}
