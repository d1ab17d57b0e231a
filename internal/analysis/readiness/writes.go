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
	// XC dates a write and its audit record within a moment, and this server's clock is within skew of XC's.
	moment, skew = 2 * time.Second, 30 * time.Second
)

// Applied returns the records of the plans that the user has applied. It may be nil.
type Applied func() []*plan.Record

// A write is one of an object. Its changes are empty if they are not known.
type write struct {
	time    time.Time
	changes []diff.Change
}

func under(c diff.Change, members ...string) bool {
	return slices.ContainsFunc(members, func(member string) bool { return c.Path.Under("spec", member) })
}

func ofExclusions(c diff.Change) bool { return under(c, "waf_exclusion", "waf_exclusion_rules") }

// keepsInspection reports whether the write is known to have sent no new request to any
// firewall: it only added exclusions, or changed whom other controls stop.
func (w write) keepsInspection() bool {
	return len(w.changes) > 0 && !slices.ContainsFunc(w.changes, func(c diff.Change) bool {
		addsExclusion := ofExclusions(c) && (c.Op == diff.Add || object.Unset(c.Old))
		return !addsExclusion && !under(c, "blocked_clients", "ddos_mitigation_rules", "rate_limit", "api_rate_limit", "disable_rate_limit")
	})
}

// endsASkip reports whether the write is known to have removed an exclusion behind which
// the firewall saw nothing.
func (w write) endsASkip() bool {
	return slices.ContainsFunc(w.changes, func(c diff.Change) bool {
		return ofExclusions(c) && holdsSkip(c.Old, w.time) && !holdsSkip(c.New, w.time)
	})
}

func holdsSkip(tree any, at time.Time) bool {
	children, _ := tree.([]any)
	if doc, ok := tree.(object.Doc); ok {
		var rule waap.Exclusion
		if object.Convert(doc, &rule) == nil && rule.Blinds() && rule.Live(at) {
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
	own     []*plan.Record
}

// readWrites asks the audit log only about uses that have changed too lately to do without it.
// Where it cannot be read the clock only runs shorter, so that is no gap.
func (a *assessment) readWrites(ctx context.Context, uses []*Use) writeLog {
	var parts []object.Ref
	var namespaces []string
	for _, u := range uses {
		switches := a.switches(u.site)
		if slices.ContainsFunc(switches, func(p *waap.Part) bool { return a.window.End.Sub(p.Changed) < trial }) {
			for _, part := range switches {
				parts, namespaces = append(parts, part.Ref), append(namespaces, part.Namespace)
			}
		}
	}
	slices.Sort(namespaces)
	// A write's body shows what it changed only beside that of the write before.
	window := logs.Last(max(a.window.Length(), min(logs.AuditLogs.Retention, a.view.Limits.MaxWindow)), a.window.End)
	log := writeLog{audited: map[string][]logs.Write{}}
	for _, r := range fanout.Map(slices.Compact(namespaces), func(namespace string) (logs.Found[logs.Write], error) {
		return logs.WriteSearch{Namespace: namespace, Window: window, Near: parts, Bodies: true}.Read(ctx, a.view.XC, tenant.DeepSample)
	}) {
		if r.Err == nil && !r.Value.Sampled() && len(r.Value.Gaps) == 0 {
			log.audited[r.Item] = r.Value.Records
		}
	}
	if a.own != nil && len(log.audited) > 0 {
		log.own = a.own()
	}
	return log
}

// of returns a part's writes, and whether those are all in the window. A log that lacks
// the part's last write proves nothing about earlier ones.
func (log writeLog) of(part *waap.Part, now time.Time) (writes []write, all bool) {
	records, read := log.audited[part.Namespace]
	var before object.Doc
	for _, r := range slices.Backward(records) {
		mayBeItsCreation := r.Target.Name == "" && r.Target.Kind == part.Kind
		if r.Target != part.Ref && !mayBeItsCreation {
			continue
		}
		w, after := write{time: r.Time}, r.RawBody()
		if r.Verb == logs.Replaced && before != nil && after != nil {
			w.changes = history.Between(before, after)
		}
		writes, before = append(writes, w), after
	}
	log.addOwnChanges(part.Ref, writes)
	var lastLogged time.Time
	if len(writes) > 0 {
		lastLogged = writes[len(writes)-1].time
	}
	if part.Changed.Sub(lastLogged) > moment {
		writes = append(writes, write{time: part.Changed})
	}
	return writes, read && (part.Changed.Sub(lastLogged).Abs() < auditLag || now.Sub(part.Changed) < auditLag)
}

// addOwnChanges gives each write that a plan made the changes that its record holds.
// Where two writes are as near to one plan, either may be someone else's.
func (log writeLog) addOwnChanges(target object.Ref, writes []write) {
	for _, record := range log.own {
		near := func(w write) bool { return w.time.Sub(record.Time).Abs() < skew }
		step, i := record.Step(target), slices.IndexFunc(writes, near)
		if step != nil && !step.Pending && !step.Creates && i >= 0 && !slices.ContainsFunc(writes[i+1:], near) {
			writes[i].changes = step.Changes
		}
	}
}
