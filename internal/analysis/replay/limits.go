package replay

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// maxPaced is how many flooding clients are worth a request each, to learn their pace.
	maxPaced = 16
	// minRecords is how many sampled records it must take to reach a limit.
	minRecords = 5
)

// A counter is what one limit counts for one user.
type counter struct {
	limit waap.Limit
	user  string
}

// A sender is an address on one site.
type sender struct{ namespace, loadBalancer, ip string }

func (q request) sender() sender { return sender{q.Namespace, q.LoadBalancer, q.IP} }

// meter finds the requests that the new rate limits would have refused, and those
// that a limit refused which is now gone or higher.
func (r *replay) meter(ctx context.Context, samples []evidence.Sample[logs.Access]) {
	counted := map[counter][]request{}
	passed := map[sender]int{}
	for _, s := range slices.Backward(samples) {
		q := request{Request: s.Record.Request, access: s.Record, count: s.Requests(), flood: s.Flood}
		if !q.blocked() {
			passed[q.sender()]++
		}
		before, after := r.decisions(q, r.View.Now)
		limited := q.limited() && len(before.Limits) > 0 && after.Verdict != waap.Blocked
		if limited && len(after.Limits) == 0 {
			r.freed = append(r.freed, flip{request: q, requests: q.count})
		}
		if (q.blocked() && !limited) || after.Verdict == waap.Blocked {
			continue
		}
		if after.Step(waap.RateLimits).Needs != 0 {
			r.unknown += q.count
		}
		for _, limit := range after.Limits {
			if slices.ContainsFunc(before.Limits, func(old *waap.Limit) bool { return sameRate(*old, *limit) }) {
				continue
			}
			c := counter{*limit, q.IP}
			if !limit.ByAddress && q.RawUser() != "" {
				c.user = q.RawUser()
			}
			counted[c] = append(counted[c], q)
		}
	}

	var flooding []counter
	for c, requests := range counted {
		if slices.ContainsFunc(requests, func(q request) bool { return q.flood != nil }) {
			switch {
			case slices.ContainsFunc(requests, request.limited):
				r.miss("what the present limit refuses of the largest clients cannot be told from what the new one would")
			case len(requests) != passed[requests[0].sender()]:
				r.miss("the limit counts only some requests of the largest clients, which were too many to read")
			default:
				flooding = append(flooding, c)
			}
			continue
		}
		b := bucket{limit: c.limit}
		for _, q := range requests {
			if r.tooThinFor(c.limit, q.count) {
				q.count = 1
				r.unscaled = true
			}
			refused := b.pour(q.Time, q.count, 0)
			switch {
			case q.limited() && refused < q.count:
				r.freed = append(r.freed, flip{request: q, requests: q.count - refused})
			case !q.limited() && refused > 0:
				r.stopped = append(r.stopped, flip{request: q, requests: refused})
			}
		}
	}
	r.meterFloods(ctx, flooding, counted)
}

// limited reports whether a rate limit refused the request at the time.
func (q request) limited() bool {
	rule, _ := q.Denial()
	return rule.Decision() == logs.RateLimited
}

func sameRate(a, b waap.Limit) bool {
	a.At = b.At // a rule that moves in its list is the same rule
	return a == b
}

// meterFloods has XC count, by the minute or more, the requests of flooding clients that
// nothing blocked: their samples show neither their pace nor that share.
func (r *replay) meterFloods(ctx context.Context, counters []counter, counted map[counter][]request) {
	size := map[counter]float64{}
	for _, c := range counters {
		for _, q := range counted[c] {
			size[c] += q.count
		}
	}
	counters = slices.SortedStableFunc(maps.Keys(size), func(a, b counter) int { return int(size[b] - size[a]) })
	if len(counters) > maxPaced {
		r.miss("the pace of only the %d largest clients was counted", maxPaced)
	}
	for _, done := range fanout.Map(counters[:min(len(counters), maxPaced)], func(c counter) (logs.Counts, error) {
		q := counted[c][0]
		scope := logs.Scope{Namespaces: []string{q.Namespace}, Window: r.traffic.Window}.Where(logs.Is("load_balancer", q.LoadBalancer), logs.Is("src_ip", q.IP),
			logs.Filter{Field: "details", Op: logs.Ne, Value: "ext_authz_denied"}, logs.Filter{Field: "waf_action", Op: logs.Ne, Value: "block"})
		if queries := r.reach.RateCounted.Queries(logs.AccessLogs.Source); len(queries) == 1 {
			scope = scope.Where(queries[0]...)
		}
		return r.View.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{Step: max(c.limit.Per, time.Minute)})
	}) {
		c := done.Item
		pace := done.Value
		if done.Err != nil || len(pace.Gaps) > 0 || pace.Total == 0 || pace.Step > c.limit.Per || !c.limit.ByAddress {
			r.miss("the bursts of the largest clients could not all be seen")
		}
		b := bucket{limit: c.limit}
		q := counted[c][0]
		q.flood = nil // each refusal has its own time
		var weight float64
		for _, sample := range counted[c] {
			weight += sample.weight() / float64(len(counted[c]))
		}
		for _, p := range pace.Timeline {
			refused := b.pour(p.Start, weight*float64(p.Count), pace.Step)
			if refused > 0 {
				q.Time = p.Start
				r.stopped = append(r.stopped, flip{request: q, requests: refused})
			}
		}
	}
}

// A bucket is a limit's counter: it holds a burst, and drains at the limit's rate.
type bucket struct {
	limit waap.Limit
	level float64
	// at is when it held level, and lockedUntil when an offender is let in again.
	at, lockedUntil time.Time
}

// pour adds requests that came from a time on, over a span, and returns how many are refused.
func (b *bucket) pour(at time.Time, requests float64, span time.Duration) (refused float64) {
	if at.Add(span).Before(b.lockedUntil) {
		return requests
	}
	drained := func(d time.Duration) float64 { return float64(b.limit.Requests) * d.Seconds() / b.limit.Per.Seconds() }
	b.level = max(0, b.level-drained(at.Sub(b.at))) + requests
	b.at = at
	// Requests that are spread over more than the limit's period drain as they come.
	room := float64(b.limit.Requests*b.limit.Burst) + drained(max(0, span-b.limit.Per))
	refused = max(0, b.level-room)
	if refused > 0 {
		refused = min(requests, max(refused, 1))
		b.level -= refused
		b.lockedUntil = at.Add(b.limit.Lockout)
	}
	return refused
}
