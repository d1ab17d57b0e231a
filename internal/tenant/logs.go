package tenant

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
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

// Search returns the newest records of a scope, and records its gaps.
func Search[R any](ctx context.Context, v *View, log logs.Log[R], scope logs.Scope, limit int) (logs.Found[R], error) {
	found, err := log.Search(ctx, v.XC, scope, limit)
	v.NoteCoverage(found.Coverage, err)
	return found, err
}

// Count counts the records of a scope, and records its gaps.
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

// NoteCoverage records what a log search could not read. If the whole search failed, it
// records nothing: the caller has the error.
func (v *View) NoteCoverage(coverage logs.Coverage, err error) {
	if err == nil {
		v.addGaps(coverage.Gaps...)
	}
}

// HasLogs reports whether the logs that this server reads show a load balancer's traffic.
// If they do not, it records a gap, and the caller must not take silence for no traffic.
func (v *View) HasLogs(lb object.Ref) bool {
	gap, unread := unreadLogsOf(lb)
	if unread {
		v.addGaps(gap)
	}
	return !unread
}

// unreadLogsOf returns the gap for a CDN load balancer's traffic. It is false for any other kind.
// XC keeps a CDN's access logs apart, and F5 does not say under which name its security events are filed.
func unreadLogsOf(lb object.Ref) (fault.Gap, bool) {
	if lb.Kind != catalog.CDNLoadBalancer {
		return fault.Gap{}, false
	}
	return fault.NewGap(lb.Namespace, "the logs of CDN load balancers", ErrCDNLogs), true
}

// ErrCDNLogs says why [View.HasLogs] is false.
var ErrCDNLogs = fault.Invalid("this server reads only their configuration").Then("see their traffic in the XC console")

// NoteRetention records a gap for each log that does not go back to the start of a window. XC
// gives no error for records that it has deleted, so that time would look quiet.
func (v *View) NoteRetention(window logs.Window, sources ...*logs.Source) {
	for _, source := range sources {
		if !source.Keeps(window, v.Now) {
			err := fault.Invalid("XC keeps them for %d days by default", source.Retention/logs.Day).Then("give a later start")
			v.Missed("", "the older "+source.Name, err)
		}
	}
}
