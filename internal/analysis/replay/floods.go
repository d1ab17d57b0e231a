package replay

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// checkFloods marks the impact as partial if a flood's unread records could change it. They may
// hold requests that flip, or customers' requests, although none of the samples does.
func (r *replay) checkFloods(found gathered, who roster) {
	for _, f := range r.stopped {
		if !f.hasWAFEvent() {
			continue
		}
		sample := evidence.Sample[logs.Event]{Record: f.events[0], Count: 1, Flood: f.flood}
		if who.judge.MayHideCustomers(sample) {
			r.markPartial("a flood has too many events to read, and customers' requests could be among them")
		}
	}

	hasFlips := map[*evidence.Flood]bool{}
	for _, f := range slices.Concat(r.stopped, r.freed) {
		hasFlips[f.flood] = true
	}
	nothingFlips := len(r.stopped)+len(r.freed) == 0
	for _, q := range found.requests {
		//guard:impact-flood q.flood == nil => true
		if q.flood == nil || q.flood.Representative || hasFlips[q.flood] {
			continue
		}
		isFailedProbe := q.hasWAFEvent() && q.foundNoPage()
		mayStopOrdinary := r.reach.Stops && !q.wasBlocked() && !isFailedProbe && who.clientOf(q).Role.Ordinary()
		mayFreeAttacks := r.reach.Frees && q.wasBlocked() && who.isAttack(q)
		if nothingFlips || mayStopOrdinary || mayFreeAttacks {
			r.markPartial("the largest senders' records were counted, and only some were replayed")
		}
	}
}

// detachFromMixedFloods finds the floods in which only some samples flip, and returns them. Their
// samples are the newest records rather than a random choice, so the share that flips cannot be
// scaled up. Each of their flips is therefore changed to count only its own record.
func detachFromMixedFloods(flips []flip) []*evidence.Flood {
	flippedSamples := map[*evidence.Flood]int{}
	for _, f := range flips {
		flippedSamples[f.flood] += max(1, len(f.events))
	}
	var mixed []*evidence.Flood
	for i, f := range flips {
		if f.flood == nil || f.flood.Representative || flippedSamples[f.flood] >= f.flood.Read {
			continue
		}
		flips[i].requests = f.weight()
		flips[i].flood = nil
		if !slices.Contains(mixed, f.flood) {
			mixed = append(mixed, f.flood)
		}
	}
	return mixed
}
