package readiness

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// auditLag is how long a write may take to reach the audit log.
	auditLag = 5 * time.Minute
	// sameWrite is how far apart XC may date a write and its audit record.
	sameWrite = 2 * time.Second
	// clockSkew is how far this server's clock may be from XC's.
	clockSkew = 30 * time.Second
)

// A write is one past change of an object. Its changes are empty if they are not known.
type write struct {
	time    time.Time
	changes []diff.Change
}

// isUnder reports whether a change is within one of some members of the spec.
func isUnder(c diff.Change, members ...string) bool {
	return slices.ContainsFunc(members, func(member string) bool { return c.Path.Under("spec", member) })
}

func isOfExclusions(c diff.Change) bool { return isUnder(c, "waf_exclusion", "waf_exclusion_rules") }

// keepsInspection reports whether the write is known to have sent no new request to any
// firewall: it only added exclusions, or changed whom other controls stop.
func (w write) keepsInspection() bool {
	return len(w.changes) > 0 && !slices.ContainsFunc(w.changes, func(c diff.Change) bool {
		addsExclusion := isOfExclusions(c) && (c.Op == diff.Add || object.Unset(c.Old))
		return !addsExclusion && !isUnder(c, "blocked_clients", "ddos_mitigation_rules", "rate_limit", "api_rate_limit", "disable_rate_limit")
	})
}

// endsASkip reports whether the write is known to have removed an exclusion that
// skipped inspection altogether.
func (w write) endsASkip() bool {
	return slices.ContainsFunc(w.changes, func(c diff.Change) bool {
		return isOfExclusions(c) && holdsSkip(c.Old, w.time) && !holdsSkip(c.New, w.time)
	})
}

// holdsSkip reports whether some JSON holds an exclusion that skipped inspection at a time.
func holdsSkip(tree any, at time.Time) bool {
	children, _ := tree.([]any)
	if doc, ok := tree.(object.Doc); ok {
		var rule waap.Exclusion
		if object.Convert(doc, &rule) == nil && rule.SkipsInspection() && rule.Live(at) {
			return true
		}
		children = []any{doc["waf_exclusion_inline_rules"], doc["rules"]}
	}
	return slices.ContainsFunc(children, func(child any) bool { return holdsSkip(child, at) })
}

// A writeLog is what is known of earlier writes. Its zero value knows none.
type writeLog struct {
	// audited has those of each namespace whose audit log was read whole, newest first.
	audited map[string][]logs.Write
	// own is nil if the user's plans are not known.
	own plan.OwnRecords
}

// readWrites asks the audit log only about sites that have changed too lately to do without it.
// Where it cannot be read the trial only seems shorter, so that is no gap.
func (a *assessment) readWrites(ctx context.Context, sites []*Site) writeLog {
	var parts []object.Ref
	var namespaces []string
	for _, s := range sites {
		written := a.recentlyWrittenParts(s.config)
		firewall := s.config.Find(a.firewall)
		if firewall.Changed.After(a.window.Start) {
			written = append(written, firewall)
		}
		if slices.ContainsFunc(written, func(p *waap.Part) bool { return a.window.End.Sub(p.Changed) < minTrial }) {
			for _, part := range written {
				parts = append(parts, part.Ref)
				namespaces = append(namespaces, part.Namespace)
			}
		}
	}
	slices.Sort(namespaces)
	// A write's body shows what it changed only beside that of the write before.
	window := logs.Last(max(a.window.Length(), min(logs.AuditLogs.Retention, a.view.Limits.MaxWindow)), a.window.End)
	log := writeLog{audited: map[string][]logs.Write{}, own: a.ownPlans}
	results := fanout.Map(slices.Compact(namespaces), func(namespace string) (logs.Found[logs.Write], error) {
		return logs.WriteSearch{Namespace: namespace, Window: window, Near: parts, Bodies: true}.Read(ctx, a.view.XC, tenant.DeepSample)
	})
	for _, r := range results {
		if r.Err == nil && !r.Value.Sampled() && len(r.Value.Gaps) == 0 {
			log.audited[r.Item] = r.Value.Records
		}
	}
	return log
}

// writesTo returns a part's writes, and whether those are all in the window. A log that lacks
// the part's last write proves nothing about earlier ones.
func (log writeLog) writesTo(part *waap.Part, now time.Time) (writes []write, all bool) {
	records, read := log.audited[part.Namespace]
	var before object.Doc
	for _, r := range slices.Backward(records) {
		mayBeItsCreation := r.Target.Name == "" && r.Target.Kind == part.Kind
		if r.Target != part.Ref && !mayBeItsCreation {
			continue
		}
		w := write{time: r.Time}
		after := r.RawBody()
		if r.Verb == logs.Replaced && before != nil && after != nil {
			w.changes = history.Between(before, after)
		}
		writes = append(writes, w)
		before = after
	}
	log.addOwnChanges(part.Ref, writes)
	var lastLogged time.Time
	if len(writes) > 0 {
		lastLogged = writes[len(writes)-1].time
	}
	if part.Changed.Sub(lastLogged) > sameWrite {
		writes = append(writes, write{time: part.Changed})
	}
	lastIsLogged := part.Changed.Sub(lastLogged).Abs() < auditLag
	lastIsTooNewToBeLogged := now.Sub(part.Changed) < auditLag
	return writes, read && (lastIsLogged || lastIsTooNewToBeLogged)
}

// lastTuned returns when what a firewall detects may last have changed. A change of mode does not count.
func (log writeLog) lastTuned(firewall *waap.Part, now time.Time) (last time.Time) {
	writes, all := log.writesTo(firewall, now)
	if !all {
		return firewall.Changed
	}
	for _, w := range writes {
		if len(w.changes) == 0 || slices.ContainsFunc(w.changes, func(c diff.Change) bool { return !isUnder(c, "blocking", "monitoring") }) {
			last = w.time
		}
	}
	return last
}

// addOwnChanges fills in the changes of the writes that the audit log does not explain, from
// the plans that were applied at the same time. It does not if there are more writes than plans
// at that time, since one of the writes is then someone else's.
func (log writeLog) addOwnChanges(target object.Ref, writes []write) {
	for i, w := range writes {
		if len(w.changes) > 0 || log.own == nil {
			continue
		}
		var changes []diff.Change
		unexplained := 0
		for _, other := range writes {
			if other.time.Sub(w.time).Abs() < 2*clockSkew {
				unexplained++
			}
		}
		atThatTime := plan.RecordQuery{Objects: []object.Ref{target}, Since: w.time.Add(-clockSkew), Until: w.time.Add(clockSkew)}
		for record := range log.own(atThatTime) {
			step := record.Step(target)
			if !step.Pending && !step.Creates {
				changes = append(changes, step.Changes...)
				unexplained--
			}
		}
		if unexplained <= 0 {
			writes[i].changes = changes
		}
	}
}
