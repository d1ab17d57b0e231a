package replay

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// maxFloodsCounted is how many flooding clients are worth a request each, to learn their rate.
	maxFloodsCounted = 16
	// minBurstRecords is the fewest sampled records that are evidence of a burst. Fewer may be chance.
	minBurstRecords = 5
)

// LowestMeasurableLimit returns the lowest rate limit whose impact a log can show, if each of its
// records stands for so many requests. The limit's period does not matter.
func LowestMeasurableLimit(weight float64) int {
	if weight <= 1 {
		return 1
	}
	return int(math.Round(weight * minBurstRecords))
}

// checkBurstsAreVisible marks the impact as partial if the log is sampled so thinly that a client could
// exceed the limit and leave almost no records.
func (r *replay) checkBurstsAreVisible(limit waap.Limit, weight float64) {
	if limit.Requests < LowestMeasurableLimit(weight) {
		r.markPartial("XC logs only 1 request in %.0f, too few to show bursts of %s", weight, prose.Count(limit.Requests, "request"))
	}
}

// changedLimits returns the limits, old and new, that may count other requests after the change
// than before it. They come from the configuration, since a limit on a rare path may be in no
// record that has been read.
func (p Pair) changedLimits() []waap.Limit {
	before := p.Before.LimitRules()
	after := p.After.LimitRules()
	added := rulesOnlyIn(after, before)
	removed := rulesOnlyIn(before, after)

	// Requests can also move to a limit that stays: from one that goes, or from an exemption.
	isNotReplaced := func(old waap.LimitRule) bool {
		return !slices.ContainsFunc(added, func(rule waap.LimitRule) bool { return reflect.DeepEqual(rule.Scope, old.Scope) })
	}
	settingsDiffer := !reflect.DeepEqual(p.Before.Spec.RateLimit, p.After.Spec.RateLimit) ||
		!reflect.DeepEqual(p.Before.Spec.APIRateLimit, p.After.Spec.APIRateLimit)
	if slices.ContainsFunc(removed, isNotReplaced) || (settingsDiffer && len(added) == 0) {
		added = after
	}

	var limits []waap.Limit
	for _, rule := range slices.Concat(added, removed) {
		limits = append(limits, rule.Limit)
	}
	return limits
}

func rulesOnlyIn(list, others []waap.LimitRule) []waap.LimitRule {
	return slices.DeleteFunc(slices.Clone(list), func(rule waap.LimitRule) bool {
		return slices.ContainsFunc(others, func(other waap.LimitRule) bool {
			return sameRate(rule.Limit, other.Limit) && reflect.DeepEqual(rule.Scope, other.Scope)
		})
	})
}

func sameRate(a, b waap.Limit) bool {
	a.At = b.At // a rule that moves in its list is the same rule
	return a == b
}

// A counter is the requests that one new limit counts for one user, oldest first.
type counter struct {
	limit    waap.Limit
	requests []request
}

// applyRateLimits finds the requests that the new rate limits would have refused, and those
// that were refused by a limit which is now gone or higher. The samples are newest first.
func (r *replay) applyRateLimits(ctx context.Context, samples []evidence.Sample[logs.Access]) {
	unblocked := map[addressOnSite]int{}
	for _, sample := range samples {
		if !requestOfSample(sample).wasBlocked() {
			unblocked[senderOf(sample.Record.Request)]++
		}
	}
	var flooded []*counter
	for _, c := range r.fillCounters(samples) {
		hasFlood := slices.ContainsFunc(c.requests, func(q request) bool { return q.flood != nil })
		switch {
		case !hasFlood:
			r.limitRecords(c)
		case slices.ContainsFunc(c.requests, request.wasRateLimited):
			r.markPartial("what the present limit refuses of the largest clients cannot be told from what the new one would")
		case len(c.requests) != unblocked[senderOf(c.requests[0].Request)]:
			r.markPartial("the limit counts only some requests of the largest clients, which were too many to read")
		default:
			flooded = append(flooded, c)
		}
	}
	r.limitFloods(ctx, flooded)
}

// fillCounters gives each request to the new limits that count it. A request that was rate-limited,
// and that no limit counts any more, is freed.
func (r *replay) fillCounters(samples []evidence.Sample[logs.Access]) []*counter {
	type key struct {
		limit waap.Limit
		user  string
	}
	var counters []*counter
	byKey := map[key]*counter{}
	for _, sample := range slices.Backward(samples) {
		q := requestOfSample(sample)
		decisions := r.compare(q, r.View.Now)
		limitedToday := q.wasRateLimited() && len(decisions.before.Limits) > 0
		if decisions.after.Verdict == waap.Blocked || (q.wasBlocked() && !limitedToday) {
			continue // something other than a limit stops it
		}
		if limitedToday && len(decisions.after.Limits) == 0 {
			r.freed = append(r.freed, flipOf(q))
		}
		if decisions.after.Step(waap.RateLimits).Needs != 0 {
			r.undecided += q.count
		}
		for _, limit := range decisions.after.Limits {
			if slices.ContainsFunc(decisions.before.Limits, func(old *waap.Limit) bool { return sameRate(*old, *limit) }) {
				continue
			}
			k := key{limit: *limit, user: q.IP}
			if !limit.ByAddress {
				k.user = cmp.Or(q.RawUser(), q.IP)
			}
			if byKey[k] == nil {
				byKey[k] = &counter{limit: *limit}
				counters = append(counters, byKey[k])
			}
			byKey[k].requests = append(byKey[k].requests, q)
		}
	}
	return counters
}

// limitRecords runs a counter's requests through its limit, one record at a time.
func (r *replay) limitRecords(c *counter) {
	b := bucket{limit: c.limit}
	inBurst := c.findBursts()
	for i, q := range c.requests {
		r.checkBurstsAreVisible(c.limit, q.count)
		// With a limit this low, the weight of one lone record could exceed it.
		if c.limit.Requests < LowestMeasurableLimit(q.count) && !inBurst[i] {
			q.count = 1
			r.unscaled = true
		}
		refused := b.add(q.Time, q.count)
		switch {
		case q.wasRateLimited() && refused < q.count:
			r.freed = append(r.freed, flip{request: q, requests: q.count - refused})
		case !q.wasRateLimited() && refused > 0:
			r.stopped = append(r.stopped, flip{request: q, requests: refused})
		}
	}
}

// findBursts says of each request whether it is one of [minBurstRecords] or more within one period of the limit.
func (c *counter) findBursts() []bool {
	inBurst := make([]bool, len(c.requests))
	for last := minBurstRecords - 1; last < len(c.requests); last++ {
		first := last - minBurstRecords + 1
		if c.requests[last].Time.Sub(c.requests[first].Time) > c.limit.Per {
			continue
		}
		for i := first; i <= last; i++ {
			inBurst[i] = true
		}
	}
	return inBurst
}

func (c *counter) total() float64 {
	var total float64
	for _, q := range c.requests {
		total += q.count
	}
	return total
}

func (c *counter) meanWeight() float64 {
	var sum float64
	for _, q := range c.requests {
		sum += q.weight()
	}
	return sum / float64(len(c.requests))
}

// limitFloods is [replay.limitRecords] for the counters of flooding clients. Their samples do not
// show how fast they are, so XC counts their requests by the minute or more.
func (r *replay) limitFloods(ctx context.Context, counters []*counter) {
	slices.SortStableFunc(counters, func(a, b *counter) int { return cmp.Compare(b.total(), a.total()) })
	if len(counters) > maxFloodsCounted {
		r.markPartial("the pace of only the %d largest clients was counted", maxFloodsCounted)
		counters = counters[:maxFloodsCounted]
	}
	results := fanout.Map(counters, func(c *counter) (logs.Counts, error) { return r.countUnblocked(ctx, c) })
	for _, result := range results {
		c := result.Item
		counts := result.Value
		isComplete := result.Err == nil && len(counts.Gaps) == 0 && counts.Total > 0
		if !isComplete || counts.Step > c.limit.Per || !c.limit.ByAddress {
			r.markPartial("the bursts of the largest clients could not all be seen")
		}
		b := bucket{limit: c.limit}
		weight := c.meanWeight()
		q := c.requests[0]
		q.flood = nil // each refusal has its own time
		for _, period := range counts.Timeline {
			refused := b.addSpread(period.Start, counts.Step, weight*float64(period.Count))
			if refused > 0 {
				q.Time = period.Start
				r.stopped = append(r.stopped, flip{request: q, requests: refused})
			}
		}
	}
}

// countUnblocked returns a timeline of the records of a counter's client that nothing blocked.
func (r *replay) countUnblocked(ctx context.Context, c *counter) (logs.Counts, error) {
	q := c.requests[0]
	scope := logs.Scope{Namespaces: []string{q.Namespace}, Window: r.traffic.Window}.Where(
		logs.Is("load_balancer", q.LoadBalancer),
		logs.Is("src_ip", q.IP),
		logs.Filter{Field: "details", Op: logs.Ne, Value: "ext_authz_denied"},
		logs.Filter{Field: "waf_action", Op: logs.Ne, Value: "block"},
	)
	queries := r.reach.RateCounted.Queries(logs.AccessLogs.Source)
	if len(queries) == 1 {
		scope = scope.Where(queries[0]...)
	}
	return r.View.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{Step: max(c.limit.Per, time.Minute)})
}
