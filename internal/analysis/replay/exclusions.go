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
// whose detections are all excluded raises an event. Until one is seen to, any request
// that was served under such a rule may have needed it.
func (r *replay) checkExclusionLogging(ctx context.Context, l logged, added func() time.Time) {
	if r.reach.LosingExclusion.Empty() || len(r.sites) == 0 {
		return
	}
	if slices.ContainsFunc(l.requests, func(q request) bool { return q.metWAF() && q.asked().Inspection.OnlyExcluded() }) {
		return
	}
	if !r.servedUnderLostExclusion(ctx, added()) {
		return
	}
	all, _ := r.WAFEvents(ctx, r.traffic) // what cannot be read shows nothing
	if !slices.ContainsFunc(all.Records(), func(e logs.Event) bool { return trace.FromEvents(e).Inspection.OnlyExcluded() }) {
		r.miss("no event shows that XC logs what an exclusion lets through")
	}
}

// servedUnderLostExclusion reports whether any request may have been, from some time on.
func (r *replay) servedUnderLostExclusion(ctx context.Context, since time.Time) bool {
	traffic := r.traffic
	if !since.Before(traffic.Window.End) {
		return false
	} else if since.After(traffic.Window.Start) {
		traffic.Window.Start = since
	}
	for _, found := range fanout.Map(r.reach.LosingExclusion.Queries(logs.AccessLogs.Source), func(filters []logs.Filter) (evidence.Set[logs.Access], error) {
		return r.AccessLogs(ctx, traffic, filters...)
	}) {
		if found.Err != nil || !found.Value.Complete() || slices.ContainsFunc(found.Value.Records(), r.losesExclusion) {
			return true
		}
	}
	return false
}

// losesExclusion reports whether a request that raised no event would meet a blocking
// firewall with less excluded than today.
func (r *replay) losesExclusion(a logs.Access) bool {
	if a.HasEvent || a.Blocked() {
		return false
	}
	q := request{Request: a.Request, access: a}
	before, after := r.decisions(q, r.View.Now)
	was := r.site(q).Before.EffectAt(before.WAF.Exclusion)
	is := r.site(q).After.EffectAt(after.WAF.Exclusion)
	return after.WAF.Mode == waap.WAFBlocking && !is.Includes(was)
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
