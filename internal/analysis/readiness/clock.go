package readiness

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// auditLag is how long a write may take to reach the audit log.
const auditLag = 5 * time.Minute

// A writeLog has the writes of the window in each namespace whose audit log was read whole.
type writeLog map[string][]logs.Audit

// switches returns the parts of a site, besides its firewalls, that can decide whether a
// request is inspected, and that were written in the window or since.
func (a *assessment) switches(site *waap.Site) []*waap.Part {
	kinds := []catalog.Kind{catalog.Route, catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.WAFExclusionPolicy}
	parts := []*waap.Part{site.Part}
	for _, link := range site.Links() {
		if part := site.Find(link.To); part != nil && slices.Contains(kinds, part.Kind) && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return slices.DeleteFunc(parts, func(p *waap.Part) bool { return !p.Changed.After(a.window.Start) })
}

// readWrites asks the audit log only about uses that have changed too lately to do without it.
// Where it cannot be read the clock only runs shorter, so that is no gap.
func (a *assessment) readWrites(ctx context.Context, uses []*Use) writeLog {
	var namespaces []string
	for _, u := range uses {
		if _, inspected := a.clock(u, nil); inspected < trial {
			for _, part := range a.switches(u.site) {
				namespaces = append(namespaces, part.Namespace)
			}
		}
	}
	slices.Sort(namespaces)
	log := writeLog{}
	for _, r := range fanout.Map(slices.Compact(namespaces), func(namespace string) (logs.Found[logs.Audit], error) {
		return logs.AuditLogs.Read(ctx, a.view.XC, logs.Scope{Namespaces: []string{namespace}, Window: a.window, Filters: []logs.Filter{
			logs.AnyOf("method", "PUT", "POST", "DELETE"), {Field: "path", Op: logs.Regex, Value: ".*/config/namespaces/.*"},
		}}, tenant.DeepSample)
	}) {
		if r.Err == nil && !r.Value.Sampled() && len(r.Value.Gaps) == 0 {
			log[r.Item] = r.Value.Records
		}
	}
	return log
}

// of returns when a part was written, and whether that is every time in the window.
// A log that lacks the part's last write proves nothing about earlier ones.
func (log writeLog) of(part *waap.Part, now time.Time) (times []time.Time, all bool) {
	records, read := log[part.Namespace]
	hasLast := now.Sub(part.Changed) < auditLag
	for _, w := range records {
		if w.Status < 400 && concerns(w, part.Ref) {
			times, hasLast = append(times, w.Time), hasLast || w.Time.Sub(part.Changed).Abs() < auditLag
		}
	}
	return append(times, part.Changed), read && hasLast
}

// concerns reports whether a write may be of an object. The path of a create has no name.
func concerns(w logs.Audit, ref object.Ref) bool {
	path, _, _ := strings.Cut(w.Path, "?")
	own := ref.Kind.Get().Path(ref.Namespace, ref.Name)
	return strings.HasSuffix(path, own) || strings.HasSuffix(path+"/"+ref.Name, own)
}

// clock returns since when, and for how long in all, the firewall as now set is known to
// have been in the way of a site's requests.
//
// XC does not say when a firewall was attached. But it has been since the site's last
// write, and it was between any two writes between which it logged an event. So adding an
// exclusion costs nothing. Without the audit log, only the time between its events counts.
func (a *assessment) clock(u *Use, log writeLog) (since time.Time, inspected time.Duration) {
	start := slices.MaxFunc([]time.Time{a.window.Start, u.site.Find(a.firewall).Changed, u.replaced}, time.Time.Compare)
	writes, lastWrite, all := []time.Time{start}, start, true
	for _, part := range a.switches(u.site) {
		times, whole := log.of(part, a.view.Now)
		writes, all = append(writes, times...), all && whole
		if part.Changed.After(lastWrite) {
			lastWrite = part.Changed
		}
	}
	sightings := slices.DeleteFunc(slices.Clone(u.sightings), func(t time.Time) bool { return !t.After(start) || !t.Before(lastWrite) })
	slices.SortFunc(sightings, time.Time.Compare)

	since = lastWrite
	count := func(from, to time.Time) {
		if inspected += max(0, to.Sub(from)); from.Before(since) {
			since = from
		}
	}
	count(lastWrite, a.window.End)
	if !all {
		if len(sightings) > 0 {
			count(sightings[0], sightings[len(sightings)-1])
		}
		return since, inspected
	}
	slices.SortFunc(writes, time.Time.Compare)
	for i, to := range writes[1:] {
		next, _ := slices.BinarySearchFunc(sightings, writes[i], time.Time.Compare)
		if !writes[i].Before(start) && next < len(sightings) && sightings[next].Before(to) {
			count(writes[i], to)
		}
	}
	return since, inspected
}
