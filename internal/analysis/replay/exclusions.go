package replay

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// checkExclusionLogging is for a change that takes exclusions away. F5 does not say that a request
// whose detections are all excluded raises an event. Until one is seen to, any request that was
// served under such a rule may have needed it. addedAt returns when the exclusions were added,
// or zero if that is not known.
func (r *replay) checkExclusionLogging(ctx context.Context, found gathered, addedAt func() time.Time) {
	if r.reach.LosingExclusion.Empty() || len(r.sites) == 0 {
		return
	}
	if slices.ContainsFunc(found.requests, func(q request) bool { return q.hasWAFEvent() && q.forModel().Inspection.OnlyExcluded() }) {
		return
	}
	if !r.mayHaveNeededExclusion(ctx, addedAt()) {
		return
	}
	all, _ := r.WAFEvents(ctx, r.traffic) // on failure there is no such event, and the impact is partial
	if !slices.ContainsFunc(all.Records(), func(e logs.Event) bool { return trace.FromEvents(e).Inspection.OnlyExcluded() }) {
		r.markPartial("no event shows that XC logs what an exclusion lets through")
	}
}

// mayHaveNeededExclusion reports whether any request since a time may have been served under an
// exclusion that the change takes away.
func (r *replay) mayHaveNeededExclusion(ctx context.Context, since time.Time) bool {
	traffic := r.traffic
	if !since.Before(traffic.Window.End) {
		return false
	}
	if since.After(traffic.Window.Start) {
		traffic.Window.Start = since
	}
	queries := r.reach.LosingExclusion.Queries(logs.AccessLogs.Source)
	results := fanout.Map(queries, func(filters []logs.Filter) (evidence.Set[logs.Access], error) {
		return r.AccessLogs(ctx, traffic, filters...)
	})
	for _, result := range results {
		if result.Err != nil || !result.Value.Complete() || slices.ContainsFunc(result.Value.Records(), r.losesExclusion) {
			return true
		}
	}
	return false
}

// losesExclusion reports whether a request that raised no event would meet a blocking
// firewall with less excluded than today.
func (r *replay) losesExclusion(record logs.Access) bool {
	if record.HasEvent || record.Blocked() {
		return false
	}
	c := r.compare(requestOfRecord(record), r.View.Now)
	site := r.siteOf(record.Request)
	excludedBefore := site.Before.EffectAt(c.before.WAF.Exclusion)
	excludedAfter := site.After.EffectAt(c.after.WAF.Exclusion)
	return c.after.WAF.Mode == waap.WAFBlocking && !excludedAfter.Includes(excludedBefore)
}

// firstApplied returns when the first of the plans that some drafts undo was applied. It
// is zero if they do anything else, or if that is not known.
func firstApplied(drafts []plan.Draft, own plan.OwnRecords) (first time.Time) {
	seen := map[string]bool{}
	for _, d := range drafts {
		if len(d.Reverts) == 0 {
			return time.Time{}
		}
		for _, id := range d.Reverts {
			if seen[id] {
				continue
			}
			seen[id] = true
			records := slices.Collect(own(plan.RecordQuery{PlanID: id}))
			if len(records) == 0 {
				return time.Time{}
			}
			if first.IsZero() || records[0].Time.Before(first) {
				first = records[0].Time
			}
		}
	}
	return first
}
