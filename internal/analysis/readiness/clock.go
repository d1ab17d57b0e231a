package readiness

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// switches returns the parts of a site, besides its firewalls, that can decide whether a
// request is inspected, and that were written in the window or since.
func (a *assessment) switches(site *waap.Site) []*waap.Part {
	kinds := []catalog.Kind{catalog.Route, catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.WAFExclusionPolicy}
	parts := []*waap.Part{site.Part}
	for _, link := range site.Links() {
		part := site.Find(link.To)
		if part != nil && slices.Contains(kinds, part.Kind) && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return slices.DeleteFunc(parts, func(p *waap.Part) bool { return !p.Changed.After(a.window.Start) })
}

// clock returns since when, and for how long in all, the firewall as now set is known to
// have been in the way of a site's requests.
//
// XC does not say when a firewall was attached. But it has been since the last write that
// may have done so, and it was between any two such writes between which it logged an event.
// Without the audit log, only the time between its events counts.
func (a *assessment) clock(u *Use, log writeLog) (since time.Time, inspected time.Duration) {
	start := slices.MaxFunc([]time.Time{a.window.Start, log.lastTuned(u.site.Find(a.firewall), a.view.Now), u.replaced}, time.Time.Compare)
	var writes []time.Time
	all := true
	for _, part := range a.switches(u.site) {
		past, whole := log.of(part, a.view.Now)
		for _, w := range past {
			if w.endsASkip() && w.time.After(start) {
				start = w.time
			}
			if !w.keepsInspection() {
				writes = append(writes, w.time)
			}
		}
		all = all && whole
	}
	writes = append(writes, start)
	lastWrite := slices.MaxFunc(writes, time.Time.Compare)
	eventTimes := slices.DeleteFunc(slices.Clone(u.eventTimes), func(t time.Time) bool { return !t.After(start) || !t.Before(lastWrite) })
	slices.SortFunc(eventTimes, time.Time.Compare)

	since = lastWrite
	count := func(from, to time.Time) {
		inspected += max(0, to.Sub(from))
		if from.Before(since) {
			since = from
		}
	}
	count(lastWrite, a.window.End)
	if !all {
		if len(eventTimes) > 0 {
			count(eventTimes[0], eventTimes[len(eventTimes)-1])
		}
		return since, inspected
	}
	slices.SortFunc(writes, time.Time.Compare)
	for i, to := range writes[1:] {
		next, _ := slices.BinarySearchFunc(eventTimes, writes[i], time.Time.Compare)
		if !writes[i].Before(start) && next < len(eventTimes) && eventTimes[next].Before(to) {
			count(writes[i], to)
		}
	}
	return since, inspected
}
