package tenant

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Sizes of a sample of log records: one that XC returns in one reply, and one that takes a few.
const (
	OneBatch   = 400
	DeepSample = 2000
)

// Recent returns the window of that length that ends now, or the longest allowed.
func (v *View) Recent(length time.Duration) logs.Window {
	return logs.Last(min(length, v.Limits.MaxWindow), v.Now)
}

// Search returns the newest records of a scope, and notes its gaps.
func Search[R any](ctx context.Context, v *View, log logs.Log[R], scope logs.Scope, limit int) (logs.Found[R], error) {
	found, err := log.Search(ctx, v.XC, scope, limit)
	v.NoteCoverage(found.Coverage, err)
	return found, err
}

// Count counts the records of a scope, and notes its gaps.
func (v *View) Count(ctx context.Context, source *logs.Source, scope logs.Scope, by logs.Breakdown) (logs.Counts, error) {
	counts, err := source.Count(ctx, v.XC, scope, by)
	v.NoteCoverage(counts.Coverage, err)
	return counts, err
}

// CountRequests is [View.Count] for access logs, scaled by their sampling.
func (v *View) CountRequests(ctx context.Context, scope logs.Scope, by logs.Breakdown) (logs.Requests, error) {
	requests, err := logs.CountRequests(ctx, v.XC, scope, by)
	v.NoteCoverage(requests.Coverage, err)
	return requests, err
}

// NoteCoverage records what a log search could not read. One that failed as a whole is for
// its caller to name.
func (v *View) NoteCoverage(coverage logs.Coverage, err error) {
	if err == nil {
		v.noteGaps(coverage.Gaps)
	}
}

func (v *View) noteGaps(gaps []logs.Gap) {
	for _, gap := range gaps {
		v.Missed(gap.Namespace, gap.What, gap.Err)
	}
}
