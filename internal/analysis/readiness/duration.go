package readiness

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// recentlyWrittenParts returns the parts of a site, besides its firewalls, that can decide whether a
// request is inspected, and that were written in the window or since.
func (a *assessment) recentlyWrittenParts(site *waap.Site) []*waap.Part {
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

// timeInspected returns since when, and for how long in all, the firewall as now set is known to
// have inspected a site's requests.
//
// XC does not say when a firewall was attached. So two kinds of period count: the time since the
// last write that may have attached it, and the time between two such writes if it logged an
// event in between.
func (a *assessment) timeInspected(s *Site, log writeLog) (since time.Time, inspected time.Duration) {
	start, writes, allKnown := a.possibleAttachments(s, log)
	lastWrite := writes[len(writes)-1]
	eventTimes := slices.DeleteFunc(slices.Clone(s.eventTimes), func(t time.Time) bool {
		return !t.After(start) || !t.Before(lastWrite)
	})
	slices.SortFunc(eventTimes, time.Time.Compare)

	periods := []evidence.Span{{First: lastWrite, Last: a.window.End}}
	switch {
	case allKnown:
		periods = append(periods, periodsWithEvents(writes, eventTimes)...)
	case len(eventTimes) > 0: // without the audit log, only the time between its events counts
		periods = append(periods, evidence.Span{First: eventTimes[0], Last: eventTimes[len(eventTimes)-1]})
	}
	since = lastWrite
	for _, period := range periods {
		inspected += max(0, period.Length())
		if period.First.Before(since) {
			since = period.First
		}
	}
	return since, inspected
}

// possibleAttachments returns start, the earliest time that counts for the firewall's trial on a
// site. writes has start and then, in order, each later write that may have sent new requests
// to the firewall. allKnown says that no such write is missing.
func (a *assessment) possibleAttachments(s *Site, log writeLog) (start time.Time, writes []time.Time, allKnown bool) {
	lastTuned := log.lastTuned(s.config.Find(a.firewall), a.view.Now)
	start = slices.MaxFunc([]time.Time{a.window.Start, lastTuned, s.otherFirewallSeen}, time.Time.Compare)
	allKnown = true
	for _, part := range a.recentlyWrittenParts(s.config) {
		ofPart, allOfPart := log.writesTo(part, a.view.Now)
		allKnown = allKnown && allOfPart
		for _, w := range ofPart {
			if w.endsASkip() && w.time.After(start) {
				start = w.time
			}
			if !w.keepsInspection() {
				writes = append(writes, w.time)
			}
		}
	}
	writes = slices.DeleteFunc(writes, start.After)
	writes = append(writes, start)
	slices.SortFunc(writes, time.Time.Compare)
	return start, writes, allKnown
}

// periodsWithEvents returns the periods between two writes that hold an event. Both lists are in order.
func periodsWithEvents(writes, eventTimes []time.Time) []evidence.Span {
	var periods []evidence.Span
	for i := range len(writes) - 1 {
		period := evidence.Span{First: writes[i], Last: writes[i+1]}
		next, _ := slices.BinarySearchFunc(eventTimes, period.First, time.Time.Compare)
		if next < len(eventTimes) && eventTimes[next].Before(period.Last) {
			periods = append(periods, period)
		}
	}
	return periods
}
