package replay

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A flip is a request whose verdict changes.
type flip struct {
	request
	// requests is how many flip, of those that it stands for.
	requests float64
	// monitored says that it passes today only because its firewall monitors.
	monitored bool
}

func flipOf(q request) flip { return flip{request: q, requests: q.count} }

// An outcome is what a change does to one request.
type outcome string

const (
	unchanged outcome = "unchanged"
	stopped   outcome = "stopped"
	freed     outcome = "freed"
	// undecided means that the logs cannot show it.
	undecided outcome = "undecided"
)

// A comparison is one request's decisions before and after the change.
type comparison struct {
	request
	before, after waap.Decision
	// touches reports whether the change could alter what a stage decides.
	touches func(waap.Stage) bool
}

func (r *replay) siteOf(q logs.Request) Pair { return r.sites[q.LoadBalancerRef()] }

// compare decides a request on both versions of its site, as if it came at a given time.
func (r *replay) compare(q request, at time.Time) comparison {
	masked := r.masked(q)
	site := r.siteOf(q.Request)
	return comparison{request: q, before: site.Before.Decide(masked, at), after: site.After.Decide(masked, at), touches: r.reach.Touches}
}

// masked returns a request without the values that results mask. Otherwise someone could spell
// out a secret by planning rules and reading their impact. Only policies and challenges can
// test parameters and headers, so other changes are replayed with those.
func (r *replay) masked(q request) waap.Request {
	//guard:rule-oracle trace.HideTokens(q.forModel()) => q.forModel()
	masked := trace.HideTokens(q.forModel())
	//guard:policy-oracle r.reach.Touches(waap.ServicePolicies) => false
	if r.reach.Touches(waap.ServicePolicies) || r.reach.Touches(waap.Challenges) {
		return trace.HideValues(masked)
	}
	return masked
}

// timesToCompare returns when to compare a site's two versions. A temporary rule can hide what a
// change does. So besides now, there is the last minute of each temporary rule that comes or
// goes, and the time when all have expired.
func (p Pair) timesToCompare(now time.Time) []time.Time {
	before := p.Before.Expiries(now)
	after := p.After.Expiries(now)
	times := []time.Time{now}
	if len(before)+len(after) == 0 {
		return times
	}
	for _, expiry := range slices.Concat(before, after) {
		inBoth := slices.ContainsFunc(before, expiry.Equal) && slices.ContainsFunc(after, expiry.Equal)
		lastMinute := expiry.Add(-time.Minute)
		if !inBoth && lastMinute.After(now) {
			times = append(times, lastMinute)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return append(slices.CompactFunc(times, time.Time.Equal), waap.Never)
}

// findFlips sorts the requests into those that flip, those that may, and the rest.
func (r *replay) findFlips(requests []request) {
	times := map[Pair][]time.Time{}
	for _, site := range r.sites {
		times[site] = site.timesToCompare(r.View.Now)
	}
	for _, q := range requests {
		//guard:impact-whole-life times[r.siteOf(q.Request)] => times[r.siteOf(q.Request)][:1]
		r.addFirstFlip(q, times[r.siteOf(q.Request)])
	}
}

// addFirstFlip records what becomes of a request at the first of some times when that differs.
func (r *replay) addFirstFlip(q request, times []time.Time) {
	freedOnceBlocking := false
	for _, at := range times {
		c := r.compare(q, at)
		switch c.outcome() {
		case stopped:
			r.stopped = append(r.stopped, flipOf(q))
			return
		case freed:
			r.freed = append(r.freed, flipOf(q))
			return
		case undecided:
			r.undecided += q.count
			return
		case unchanged:
			freedOnceBlocking = freedOnceBlocking || c.isFreedOnceBlocking()
		}
	}
	//guard:impact-monitored q.hasWAFEvent() => false
	if q.hasWAFEvent() && freedOnceBlocking {
		r.freed = append(r.freed, flip{request: q, requests: q.count, monitored: true})
	}
}

func (c comparison) outcome() outcome {
	before := c.verdictBefore()
	after := c.verdictAfter()
	wafWouldStop := c.after.Step(waap.AppFirewall).Result == waap.Denies
	switch {
	case before == waap.Blocked && after == waap.Blocked:
		return unchanged
	case c.wasBlocked() && before != waap.Blocked && !wafWouldStop && !c.hasWAFEvent():
		return unchanged // something that today's configuration does not show stopped it, and may again
	case before == waap.Unknown || after == waap.Unknown:
		return undecided
	case after == waap.Blocked && c.wasBlocked() && !wafWouldStop:
		return unchanged
	case after == waap.Blocked:
		return stopped
	case before == waap.Blocked:
		return freed
	case c.isNewlyInspected() && !c.hasWAFEvent():
		return undecided
	}
	return c.challengeOutcome()
}

// challengeOutcome is for a request that passes either way. A new challenge counts as stopping
// it, since no log shows whether its sender could have answered one.
func (c comparison) challengeOutcome() outcome {
	possibleBefore, certainBefore := c.before.Challenged()
	possibleAfter, certainAfter := c.after.Challenged()
	switch {
	case !c.touches(waap.Challenges):
		return unchanged
	case certainBefore == certainAfter && possibleBefore == possibleAfter:
		return unchanged
	case certainAfter && !possibleBefore:
		return stopped
	case certainBefore && !possibleAfter:
		return freed
	}
	return undecided
}

// The model leaves a stage undecided if its rules depend on something that no log holds, such as a
// header. The record can settle that: a request that XC let past a stage did not match its rules.
// So the verdict is Allowed if the request got past every stage that is undecided, and those
// stages are still as they were when it did.

// verdictBefore is the verdict of today's configuration, settled by the record. Every stage
// is taken to be as it was, except a firewall that the change touches: it may have been
// only monitoring when it let the request past.
func (c comparison) verdictBefore() waap.Verdict {
	return c.settle(c.before, func(stage waap.Stage) bool { return stage == waap.AppFirewall && c.touches(stage) })
}

// verdictAfter is the verdict of the planned configuration, settled by the record. That says
// nothing about a stage that the change touches.
func (c comparison) verdictAfter() waap.Verdict { return c.settle(c.after, c.touches) }

func (c comparison) settle(decision waap.Decision, mayDiffer func(waap.Stage) bool) waap.Verdict {
	if decision.Verdict != waap.Unknown {
		return decision.Verdict
	}
	for _, step := range decision.Steps {
		if step.Result == waap.Undecided && (!c.gotPast(step.Stage) || mayDiffer(step.Stage)) {
			return waap.Unknown
		}
	}
	return waap.Allowed
}

// gotPast reports whether XC let the request past a stage at the time. One that the firewall
// blocked had got past all the others.
func (c comparison) gotPast(stage waap.Stage) bool {
	return !c.wasBlocked() || (c.hasWAFEvent() && stage != waap.AppFirewall)
}

// isNewlyInspected reports whether a request that no WAF looks at today would meet one that blocks.
func (c comparison) isNewlyInspected() bool {
	uninspected := c.before.WAF.Mode == waap.WAFNone || c.before.WAF.Mode == waap.WAFSkipped
	return uninspected && c.after.WAF.Mode == waap.WAFBlocking
}

// isFreedOnceBlocking reports whether a firewall that monitors today would no longer stop the
// request in blocking mode. Most exclusions are written while it monitors, and outlast that.
func (c comparison) isFreedOnceBlocking() bool {
	before := c.before.WAF
	after := c.after.WAF
	monitors := before.Mode == waap.WAFMonitoring && before.Firewall == after.Firewall
	return monitors && before.WouldBlock == waap.Denies && after.WouldBlock == waap.Passes && c.after.Verdict != waap.Blocked
}

// checkAgreement compares the model's decisions with XC's own, on the same records. Where the
// model is wrong about a stage that the change touches, its flips cannot be trusted either.
func (r *replay) checkAgreement(found gathered) {
	for _, q := range found.requests {
		trace.Grade(&r.agreement, r.siteOf(q.Request).Before, q.Request)
	}
	for _, sample := range found.rateCounted {
		q := sample.Record.Request
		trace.Grade(&r.agreement, r.siteOf(q).Before, q)
	}
	for _, d := range r.agreement.Disagreements {
		//guard:impact-agreement r.reach.Touches(d.Stage) => false
		if r.reach.Touches(d.Stage) {
			r.markPartial("XC's own decisions on %s are not those that this server expects", d.Stage)
		}
	}
}
