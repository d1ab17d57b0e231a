package history

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An entry is a write of the audit log. XC attaches no earlier version of the object, so
// that is the body of the write before, if the log still has it.
type entry struct {
	logs.Write
	previous logs.Write
}

func (e entry) change() Change {
	c := Change{Time: e.Time, User: e.User, Verb: e.Verb, Ref: e.Target}
	if e.Verb != logs.Replaced {
		return c
	}
	before := e.previous.RawBody()
	after := e.RawBody()
	if before == nil || after == nil {
		c.Note = earlierUnknown
		return c
	}
	c.Fields = difference(e.Target.Kind, before, after)
	if c.Fields == nil {
		c.Note = noDifference
	}
	return c
}

// readLog returns the subject's writes, those of each namespace oldest first.
func readLog(ctx context.Context, view *tenant.View, s subject, window logs.Window) ([]entry, error) {
	return tenant.GatherIn(ctx, view, s.namespaces, "the audit log", func(namespace string) ([]entry, error) {
		search := logs.WriteSearch{Namespace: namespace, Window: window, Near: s.refs(), Bodies: true}
		found, err := Writes(ctx, view, search)
		writes := slices.DeleteFunc(slices.Clone(found.Records), func(w logs.Write) bool { return !s.has(w.Target) })
		last := map[object.Ref]logs.Write{}
		// If some writes were not read, comparing two bodies could blame one user for another's change.
		unbroken := len(found.Gaps) == 0
		if unbroken && !found.Sampled() {
			last = lastBefore(ctx, view, search, writes)
		}
		var entries []entry
		for _, w := range slices.Backward(writes) {
			entries = append(entries, entry{w, last[w.Target]})
			if unbroken {
				last[w.Target] = w
			}
		}
		return entries, err
	})
}

// Writes returns the newest writes of a search, and notes as a gap what it left unread.
func Writes(ctx context.Context, view *tenant.View, search logs.WriteSearch) (logs.Found[logs.Write], error) {
	found, err := search.Read(ctx, view.XC, tenant.DeepSample)
	view.NoteCoverage(found.Coverage, err)
	view.NoteSample(search.Namespace, "configuration changes", len(found.Records), found.Total)
	return found, err
}

// lastBefore returns the last write before the search's window to each object that one of
// writes replaced.
func lastBefore(ctx context.Context, view *tenant.View, search logs.WriteSearch, writes []logs.Write) map[object.Ref]logs.Write {
	search.Near = nil
	for _, w := range writes {
		if w.Verb == logs.Replaced {
			search.Near = append(search.Near, w.Target)
		}
	}
	search.Window.End = search.Window.Start.Add(-time.Millisecond) // XC includes both ends
	search.Window.Start = search.Window.Start.Add(-min(logs.AuditLogs.Retention, view.Limits.MaxWindow))
	last := map[object.Ref]logs.Write{}
	if search.Near == nil {
		return last
	}
	found, err := search.Read(ctx, view.XC, tenant.DeepSample)
	if err == nil && len(found.Gaps) > 0 {
		err = found.Gaps[0].Err
	}
	view.Tolerate(search.Namespace, "the earlier values in the audit log", err)
	if err != nil {
		return last
	}
	for _, w := range slices.Backward(found.Records) {
		last[w.Target] = w
	}
	return last
}
