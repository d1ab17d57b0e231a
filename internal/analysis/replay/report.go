package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// report turns the flips into figures, and says how far they can be trusted.
func (r *replay) report(ctx context.Context, found gathered, out *Result) {
	who := r.identify(ctx, found)
	r.checkFloods(found, who)
	r.checkLogs(ctx, found, who)
	mixedFloods := slices.Concat(detachFromMixedFloods(r.stopped), detachFromMixedFloods(r.freed))
	if slices.ContainsFunc(r.stopped, func(f flip) bool { return who.isUnexamined(f) && !f.foundNoPage() }) {
		r.markPartial("for some clients it is not known whether they are ordinary")
	}
	out.Unknown = round(r.undecided)
	if out.Unknown > 0 {
		r.markPartial("the logs cannot show what becomes of %s", prose.Count(out.Unknown, "request"))
	}

	// A flood is mixed if only some of its samples flip. That leaves the number of requests
	// unknown but hides no client, so note this before its reasons are added.
	mayHideClients := len(r.missing) > 0
	for _, flood := range mixedFloods {
		r.markPartial("only some of the %d sampled requests of %s are affected, so the total among its %d is unknown",
			flood.Read, cmp.Or(flood.Client, "a crowd"), flood.Records)
	}

	stoppedTally := tallyOf(r.stopped, stopped, who)
	freedTally := tallyOf(r.freed, freed, who)
	out.Start = r.traffic.Window.Start
	out.End = r.traffic.Window.End
	out.Missing = r.missing
	out.Agreement = r.agreement
	out.Status = r.status(stoppedTally.Requests + freedTally.Requests)
	if out.Status != plan.Measured {
		// Only its sites can show which way the change of a firewall goes.
		directionUnknown := r.reach.Firewalls && len(r.sites) == 0
		out.MayStopOrdinary = directionUnknown || (r.reach.Stops && mayHideClients && !r.namesOnlyAttackers(who))
		out.MayFreeAttacks = directionUnknown || r.reach.Frees
	}
	if out.Status == plan.Unavailable {
		out.Summary = "Unavailable: " + prose.List(r.missing) + "."
		return
	}

	flips := slices.Concat(r.stopped, r.freed)
	var clients evidence.ClientCount
	for _, f := range flips {
		clients.Add(who.clientOf(f.request).Address, f.flood)
	}
	out.Stopped = stoppedTally.Flips
	out.Freed = freedTally.Flips
	out.FreedAttack = describeAnAttack(r.freed, who)
	out.FreedMonitored = countRequests(r.freed, func(f flip) bool { return f.monitored })
	out.Requests = new(stoppedTally.Requests + freedTally.Requests)
	out.Clients = new(int64(clients.Total()))
	out.StopsUnknown = stoppedTally.servedUnknown
	if r.reach.Touches(waap.AppFirewall) {
		out.StopsUnclear = who.countUnclear(r.stopped, func(ruling triage.Ruling) bool { return !ruling.Stray })
		out.FreesSuspect = who.countUnclear(r.freed, func(ruling triage.Ruling) bool { return ruling.Suspect })
	}
	out.LoadBalancers = loadBalancersOf(flips)
	out.Timeline = r.timeline()
	out.Sampling = r.describeSampling(found, out.Status)
	out.Summary = r.summary(out, stoppedTally) + r.proxyWarning(ctx)
}

// describeAnAttack says where the first attack among some flips went, or gives "".
func describeAnAttack(flips []flip, who roster) string {
	for _, f := range flips {
		if who.isAttack(f.request) {
			return fmt.Sprintf("%.100q on %s", f.Method+" "+f.Path.String(), f.LoadBalancer)
		}
	}
	return ""
}

func (r *replay) status(flippedRequests int64) string {
	switch {
	case r.noLogs && flippedRequests == 0:
		return plan.Unavailable
	case len(r.missing) > 0:
		return plan.Partial
	}
	return plan.Measured
}

func (r *replay) timeline() plan.Timeline {
	if len(r.stopped)+len(r.freed) == 0 {
		return plan.Timeline{}
	}
	window := r.traffic.Window
	step := evidence.NewTimeline(window).Step
	return plan.Timeline{
		Start:       window.Start.Truncate(step),
		StepSeconds: int(step.Seconds()),
		Stopped:     requestsByPeriod(r.stopped, window),
		Freed:       requestsByPeriod(r.freed, window),
	}
}

// requestsByPeriod has a count for every period of a window, or is nil if there are no flips.
func requestsByPeriod(flips []flip, window logs.Window) []int {
	if len(flips) == 0 {
		return nil
	}
	timeline := evidence.NewTimeline(window)
	for _, f := range flips {
		timeline.Add(f.Time, f.flood, f.requests)
	}
	start := window.Start.Truncate(timeline.Step)
	last := int(window.End.Sub(start) / timeline.Step)
	counts := make([]int, last+1)
	for _, period := range timeline.Periods() {
		i := int(period.Start.Sub(start) / timeline.Step)
		counts[min(max(0, i), last)] += period.Count
	}
	return counts
}
