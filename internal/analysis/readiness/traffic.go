package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// measureTraffic finds out for how long the firewall has inspected each site's ordinary traffic.
// It reads the records of a few sites, and of any on which only some requests meet the firewall.
// For the rest XC counts, so that a fleet costs no more than one site.
func (a *assessment) measureTraffic(ctx context.Context, t evidence.Traffic, served map[*Site]int) (complete bool) {
	const maxRead = 3
	busy := slices.DeleteFunc(slices.Clone(a.Sites), func(s *Site) bool { return served[s] == 0 })
	writes := a.readWrites(ctx, busy)
	var toRead, toCount []*Site
	for _, s := range busy {
		if len(busy) > maxRead && a.inspectsEverything(s) {
			s.Records = served[s]
			toCount = append(toCount, s)
		} else {
			toRead = append(toRead, s)
		}
	}
	complete = a.measureByCounting(ctx, t, toCount, writes)
	results := fanout.Map(toRead, func(s *Site) (bool, error) { return a.measureByReading(ctx, s, writes) })
	for _, result := range results {
		a.view.Tolerate(result.Item.Namespace, "the access logs of "+result.Item.Name, result.Err)
		complete = complete && result.Value
	}
	return complete
}

// measureByCounting asks XC which of some sites had traffic more than a day ago.
func (a *assessment) measureByCounting(ctx context.Context, t evidence.Traffic, sites []*Site, writes writeLog) (complete bool) {
	var servedEarlier map[*Site]int
	complete = true
	t.Window.End = t.Window.End.Add(-minTrial)
	if len(sites) > 0 && t.Window.Length() > 0 {
		servedEarlier, complete = a.countServed(ctx, t)
	}
	for _, s := range sites {
		_, inspected := a.timeInspected(s, writes)
		if servedEarlier[s] > 0 {
			s.Hours = int(min(inspected, minTrial).Hours())
		}
		s.shortfall = s.findShortfall(accessLogFindings{}, inspected)
	}
	return complete
}

// inspectsEverything reports whether every request to a site meets the firewall, did so a
// day ago, and will whatever expires.
func (a *assessment) inspectsEverything(s *Site) bool {
	dayBefore := a.window.End.Add(-minTrial)
	missesFirewall := func(lane waap.Lane) bool {
		inspected := lane.Outcome() == waap.WAFMonitoring || lane.Outcome() == waap.WAFBlocking
		return lane.Firewall != a.firewall || !inspected || len(lane.SkippedBy) > 0
	}
	return len(s.config.Expiries(dayBefore)) == 0 && !slices.ContainsFunc(s.config.Survey(dayBefore), missesFirewall)
}

// accessLogFindings are what some pages of a site's access log show.
type accessLogFindings struct {
	// span is the time covered by the ordinary records that met the firewall.
	span evidence.Span
	// unknown says that the model cannot tell whether some did.
	unknown bool
	// hiddenBy is a temporary rule that keeps the logs from showing what the firewall would block.
	hiddenBy waap.Place
	// skippedBy is one that has expired, and took requests past the firewall less than a day ago.
	skippedBy waap.Place
}

// measureByReading reads a page of a site's access log, and an older one if that covers less than a day.
func (a *assessment) measureByReading(ctx context.Context, s *Site, writes writeLog) (complete bool, err error) {
	var shown accessLogFindings
	scope := logs.Scope{Namespaces: []string{s.Namespace}, Window: a.window}.Where(evidence.Served()...).Where(s.filters()...)
	s.Records, complete, err = a.readPage(ctx, s, scope, &shown)
	if err != nil {
		return false, err
	}
	// The newest page of a busy site covers only minutes.
	since, inspected := a.timeInspected(s, writes)
	dayBefore := a.window.End.Add(-minTrial)
	if since.Before(dayBefore) && (shown.span.First.IsZero() || shown.span.First.After(dayBefore)) {
		scope.Window = logs.Window{Start: since, End: dayBefore}
		older, allRead, err := a.readPage(ctx, s, scope, &shown)
		if err != nil {
			return false, err
		}
		s.Records = max(s.Records, older)
		complete = complete && allRead
	}
	if !shown.span.First.IsZero() {
		sinceFirstRequest := a.window.End.Sub(shown.span.First)
		// One visit is no trial. But nights are quiet, so requests over 12 hours count as a day.
		coveredByRequests := 2 * shown.span.Length()
		s.Hours = int(min(inspected, sinceFirstRequest, coveredByRequests).Hours())
	}
	s.shortfall = s.findShortfall(shown, inspected)
	return complete, nil
}

// findShortfall says why a site's traffic shows too little of what the firewall would block, or gives "".
func (s *Site) findShortfall(shown accessLogFindings, inspected time.Duration) string {
	switch {
	case shown.hiddenBy != waap.Place{}:
		return fmt.Sprintf("the logs do not show what it will block once temporary rule %.100q has expired", shown.hiddenBy.Rule)
	case shown.skippedBy != waap.Place{}:
		return fmt.Sprintf("rule %.100q took ordinary requests past it until less than %d hours ago", shown.skippedBy.Rule, minHours)
	case s.Records == 0 && shown.unknown:
		return "it is not known whether requests meet the firewall"
	//guard:ready-clock inspected < minTrial => false
	case s.Records > 0 && inspected < minTrial:
		return fmt.Sprintf("it is known to have inspected, as now set, for only %d of the %d hours needed", int(inspected.Hours()), minHours)
	case s.Records >= minTraffic && s.Hours < minHours:
		return fmt.Sprintf("the ordinary traffic that it inspected covers less than %d hours", minHours)
	}
	return ""
}

// filters select the site's records, or just those of the firewall's routes: a quiet
// route would not be in a page of them all.
func (s *Site) filters() []logs.Filter {
	const maxPaths = 15
	filters := []logs.Filter{logs.Is("load_balancer", s.Name)}
	var paths []string
	for _, lane := range s.lanes {
		if !strings.HasPrefix(lane.Paths, "/") || strings.ContainsAny(lane.Paths, `.*+?()[]{}|$\"`) {
			return filters
		}
		paths = append(paths, lane.Paths)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if len(paths) > 0 && len(paths) <= maxPaths {
		filters = append(filters, logs.StartsWith("path", paths...))
	}
	return filters
}

// readPage reads the newest page of a scope, and estimates its ordinary records that met the firewall.
func (a *assessment) readPage(ctx context.Context, s *Site, scope logs.Scope, shown *accessLogFindings) (records int, complete bool, err error) {
	found, err := tenant.Search(ctx, a.view, logs.AccessLogs, scope, tenant.OneBatch)
	senders := prose.Each(found.Records, func(r logs.Access) string { return a.judge.Sender(r.Request) })
	var noRecords []logs.Access // the roles rest on events alone
	clients := a.judge.Roles(senders, noRecords)
	for i, record := range found.Records {
		sender := clients[senders[i]]
		// The event of a client with no detection is of a bot that was only reported.
		if sender.Role == triage.Attacker || (record.HasEvent && !sender.Role.Ordinary()) {
			continue
		}
		request := trace.FromAccess(record)
		today := s.config.Decide(request, a.view.Now).WAF
		later := s.config.Decide(request, s.afterAllExpiries()).WAF
		switch {
		case a.meets(s, today):
			records++
			shown.span.Add(record.Time)
			if today.Exclusion != later.Exclusion && !s.matchedExclusions[today.Exclusion] {
				shown.hiddenBy = today.Exclusion
			}
			// Every request may have the header for which a temporary rule skips the firewall.
			if today.Mode == waap.WAFUnknown && today.SkippedBy != later.SkippedBy {
				shown.hiddenBy = today.SkippedBy
			}
			earlier := s.config.Decide(request, a.window.End.Add(-minTrial)).WAF
			//guard:ready-skip-expired !a.meets(s, earlier) => false
			if !a.meets(s, earlier) {
				shown.skippedBy = earlier.SkippedBy
			}
		case a.meets(s, later):
			shown.hiddenBy = today.SkippedBy
		case today.Mode == waap.WAFUnknown:
			shown.unknown = true
		}
	}
	return found.Total * records / max(1, len(found.Records)), len(found.Gaps) == 0, err
}

// notLogged are the facts that access logs lack.
const notLogged = waap.FactHeaders | waap.FactQuery | waap.FactBody | waap.FactUser | waap.FactClaims | waap.FactReputation

// meets reports whether an ordinary request is inspected by the firewall.
//
// A rule that depends on a fact that is not logged usually picks out a few requests, such as a
// tester's with a secret header. However many it takes past the firewall, blocking will not stop
// those while the rule lasts. So the rule is taken not to match.
func (a *assessment) meets(s *Site, w waap.WAF) bool {
	if w.Mode != waap.WAFUnknown {
		return w.Firewall == a.firewall && (w.Mode == waap.WAFMonitoring || w.Mode == waap.WAFBlocking)
	}
	needsOnlyUnloggedFacts := w.Needs&^notLogged == 0
	otherwiseMeets := w.Firewall == a.firewall || (w.Firewall.Name == "" && s.Default)
	return needsOnlyUnloggedFacts && otherwiseMeets
}
