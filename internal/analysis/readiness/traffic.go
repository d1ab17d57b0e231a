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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	trialHours = 24
	trial      = trialHours * time.Hour
	// Fewer than minTraffic requests prove nothing, and fewer than littleTraffic
	// have not exercised a site.
	minTraffic    = 10
	littleTraffic = 100
)

// countServed returns how many served records each use has, if it has any. XC counts
// only the busiest load balancers, so those that it leaves out are asked about by name.
func (a *assessment) countServed(ctx context.Context, t evidence.Traffic) (served map[*Use]int, complete bool) {
	const maxByName = 13 // twice as many keep a plan within 40 requests
	served = map[*Use]int{}
	complete = true
	count := func(scopes []logs.Scope) (crowded []string) {
		for _, r := range fanout.Map(scopes, func(scope logs.Scope) (logs.Counts, error) {
			return a.view.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{By: []string{"load_balancer"}})
		}) {
			namespace := r.Item.Namespaces[0]
			groups := r.Value.Groups["load_balancer"]
			for _, g := range groups {
				if u := a.uses[[2]string{namespace, string(g.Value)}]; u != nil {
					served[u] = g.Count
				}
			}
			if len(groups) >= logs.MaxGroups {
				crowded = append(crowded, namespace)
			}
			a.view.Tolerate(namespace, "access logs", r.Err)
			complete = complete && r.Err == nil && len(r.Value.Gaps) == 0
		}
		return crowded
	}
	var byName []logs.Scope
	for _, namespace := range count(t.Scopes(evidence.Served()...)) {
		var unlisted []string
		for _, u := range a.Uses {
			if u.Namespace == namespace && served[u] == 0 {
				unlisted = append(unlisted, u.Name)
			}
		}
		for _, names := range alternations(unlisted) {
			named := logs.Filter{Field: "load_balancer", Op: logs.Regex, Value: names}
			byName = append(byName, evidence.In(t.Window, namespace).Scopes(append(evidence.Served(), named)...)...)
		}
	}
	if len(byName) > maxByName {
		tooMany := fault.New(fault.ResponseTooLarge, "the firewall has too many sites for XC to count").
			Then("the events of all were judged; check that the quieter ones have had traffic for a day")
		a.view.Missed(byName[maxByName].Namespaces[0], "the traffic of some sites", tooMany)
		byName = byName[:maxByName]
		complete = false
	}
	count(byName)
	return served, complete
}

// alternations joins load balancers' names into expressions that each take one count. A list
// would hold far fewer, since it repeats XC's long prefix for every name.
func alternations(names []string) []string {
	const maxLength = 900
	var all []string
	for _, name := range names {
		last := len(all) - 1
		if last < 0 || len(all[last])+len(name) > maxLength || strings.Count(all[last], "|") == logs.MaxGroups-1 {
			all = append(all, name)
		} else {
			all[last] += "|" + name
		}
	}
	return all
}

// weighTraffic finds out for how long the firewall has inspected each use's ordinary traffic.
// It reads the records of a few sites, and of any on which only some requests meet the firewall.
// For the rest XC counts, so that a fleet costs no more than one site.
func (a *assessment) weighTraffic(ctx context.Context, t evidence.Traffic, served map[*Use]int) (complete bool) {
	const maxRead = 3
	busy := slices.DeleteFunc(slices.Clone(a.Uses), func(u *Use) bool { return served[u] == 0 })
	writes := a.readWrites(ctx, busy)
	var toRead, toCount []*Use
	for _, u := range busy {
		if len(busy) > maxRead && a.inspectsEverything(u) {
			toCount = append(toCount, u)
		} else {
			toRead = append(toRead, u)
		}
	}
	complete = true
	if len(toCount) > 0 {
		var earlier map[*Use]int
		t.Window.End = t.Window.End.Add(-trial)
		if t.Window.Length() > 0 {
			earlier, complete = a.countServed(ctx, t)
		}
		for _, u := range toCount {
			u.Records = served[u]
			_, inspected := a.clock(u, writes)
			if earlier[u] > 0 {
				u.Hours = int(min(inspected, trial).Hours())
			}
			u.shortfall = u.findShortfall(seen{}, inspected)
		}
	}
	for _, r := range fanout.Map(toRead, func(u *Use) (bool, error) { return a.weigh(ctx, u, writes) }) {
		a.view.Tolerate(r.Item.Namespace, "the access logs of "+r.Item.Name, r.Err)
		complete = complete && r.Value
	}
	return complete
}

// inspectsEverything reports whether every request to a site meets the firewall, did so a
// day ago, and will whatever expires.
func (a *assessment) inspectsEverything(u *Use) bool {
	dayBefore := a.window.End.Add(-trial)
	passesBy := func(lane waap.Lane) bool {
		inspected := lane.Outcome() == waap.WAFMonitoring || lane.Outcome() == waap.WAFBlocking
		return lane.Firewall != a.firewall || !inspected || len(lane.SkippedBy) > 0
	}
	return len(u.site.Expiries(dayBefore)) == 0 && !slices.ContainsFunc(u.site.Survey(dayBefore), passesBy)
}

// seen is what some pages of a site's access log show.
type seen struct {
	// span is of the ordinary records that met the firewall.
	span evidence.Span
	// unknown says that the model cannot tell whether some did.
	unknown bool
	// hiddenBy is a temporary rule behind which the firewall has not shown what it would block.
	hiddenBy waap.Place
	// skippedBy is one that has expired, and took requests past the firewall less than a day ago.
	skippedBy waap.Place
}

func (a *assessment) weigh(ctx context.Context, u *Use, writes writeLog) (complete bool, err error) {
	var s seen
	scope := logs.Scope{Namespaces: []string{u.Namespace}, Window: a.window, Filters: append(evidence.Served(), u.filters()...)}
	u.Records, complete, err = a.readPage(ctx, u, scope, &s)
	if err != nil {
		return false, err
	}
	// The newest page of a busy site covers only minutes.
	since, inspected := a.clock(u, writes)
	dayBefore := a.window.End.Add(-trial)
	if since.Before(dayBefore) && (s.span.First.IsZero() || s.span.First.After(dayBefore)) {
		scope.Window = logs.Window{Start: since, End: dayBefore}
		older, allRead, err := a.readPage(ctx, u, scope, &s)
		if err != nil {
			return false, err
		}
		u.Records = max(u.Records, older)
		complete = complete && allRead
	}
	// Traffic must have begun a day ago, and must not all be one visit.
	if !s.span.First.IsZero() {
		u.Hours = int(min(inspected, a.window.End.Sub(s.span.First), 2*s.span.Length()).Hours())
	}
	u.shortfall = u.findShortfall(s, inspected)
	return complete, nil
}

// findShortfall says why a site's traffic shows too little of what the firewall would block, or gives "".
func (u *Use) findShortfall(s seen, inspected time.Duration) string {
	switch {
	case s.hiddenBy != waap.Place{}:
		return fmt.Sprintf("the logs do not show what it will block once temporary rule %.100q has expired", s.hiddenBy.Rule)
	case s.skippedBy != waap.Place{}:
		return fmt.Sprintf("rule %.100q took ordinary requests past it until less than %d hours ago", s.skippedBy.Rule, trialHours)
	case u.Records == 0 && s.unknown:
		return "it is not known whether requests meet the firewall"
	//guard:ready-clock inspected < trial => false
	case u.Records > 0 && inspected < trial:
		return fmt.Sprintf("it is known to have inspected, as now set, for only %d of the %d hours needed", int(inspected.Hours()), trialHours)
	case u.Records >= minTraffic && u.Hours < trialHours:
		return fmt.Sprintf("the ordinary traffic that it inspected covers less than %d hours", trialHours)
	}
	return ""
}

// filters select the site's records, or just those of the firewall's routes: a quiet
// route would not be in a page of them all.
func (u *Use) filters() []logs.Filter {
	const maxPaths = 15
	filters := []logs.Filter{logs.Is("load_balancer", u.Name)}
	var paths []string
	for _, lane := range u.lanes {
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
func (a *assessment) readPage(ctx context.Context, u *Use, scope logs.Scope, s *seen) (records int, complete bool, err error) {
	found, err := tenant.Search(ctx, a.view, logs.AccessLogs, scope, tenant.OneBatch)
	senders := prose.Each(found.Records, func(r logs.Access) string { return a.judge.Sender(r.Request) })
	clients := a.judge.Roles(senders, nil)
	for i, record := range found.Records {
		sender := clients[senders[i]]
		// The event of a client with no detection is of a bot that was only reported.
		if sender.Role == triage.Attacker || (record.HasEvent && !sender.Role.Ordinary()) {
			continue
		}
		request := trace.FromAccess(record)
		today := u.site.Decide(request, a.view.Now).WAF
		later := u.site.Decide(request, u.future[len(u.future)-1]).WAF
		switch {
		case a.meets(u, today):
			records++
			s.span.Add(record.Time)
			if today.Exclusion != later.Exclusion && !u.matchedExclusions[today.Exclusion] {
				s.hiddenBy = today.Exclusion
			}
			earlier := u.site.Decide(request, a.window.End.Add(-trial)).WAF
			//guard:ready-skip-expired !a.meets(u, earlier) => false
			if !a.meets(u, earlier) {
				s.skippedBy = earlier.SkippedBy
			}
		case a.meets(u, later):
			s.hiddenBy = today.SkippedBy
		case today.Mode == waap.WAFUnknown:
			s.unknown = true
		}
	}
	return found.Total * records / max(1, len(found.Records)), len(found.Gaps) == 0, err
}

// notLogged are the facts that access logs lack. A rule that turns on them picks out a
// few requests, such as a tester's with a secret header, and so is taken not to match.
const notLogged = waap.FactHeaders | waap.FactQuery | waap.FactBody | waap.FactUser | waap.FactClaims | waap.FactReputation

// meets reports whether an ordinary request is inspected by the firewall.
func (a *assessment) meets(u *Use, w waap.WAF) bool {
	if w.Mode == waap.WAFUnknown {
		return w.Needs&^notLogged == 0 && (w.Firewall == a.firewall || (w.Firewall.Name == "" && u.Default))
	}
	return w.Firewall == a.firewall && (w.Mode == waap.WAFMonitoring || w.Mode == waap.WAFBlocking)
}
