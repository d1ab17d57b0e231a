package briefing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A suspect is a request that reached an origin, and may be an attack.
type suspect struct {
	*logs.Request
	// event is what the firewall found, and nil if the request raised nothing.
	event *logs.Event
	// requests is how many it stands for.
	requests float64

	// waf and blockedNow are what its site does with such a request today.
	waf        waap.WAFMode
	blockedNow bool
}

// suspects are by load balancer.
type suspects map[object.Ref][]*suspect

func (all suspects) add(r *logs.Request, event *logs.Event, requests float64) {
	all[r.LoadBalancerRef()] = append(all[r.LoadBalancerRef()], &suspect{Request: r, event: event, requests: requests, waf: waap.WAFUnknown})
}

// suspects finds the detections that were not blocked, the requests for private files, and
// all that the attackers of one site sent to the others.
func (b *briefer) suspects(ctx context.Context) suspects {
	var passed []evidence.Sample[logs.Event]
	var hits, misses, followed []evidence.Sample[logs.Access]
	reached := func(filters ...logs.Filter) ([]evidence.Sample[logs.Access], error) {
		return onEverySite(ctx, b, b.gatherer.AccessLogs, append(filters, logs.Is("details", "via_upstream"))...)
	}
	// Each is asked for apart, or a flood that was blocked or that missed would stand for the few that hit.
	err := fanout.All(func() (err error) {
		passed, err = onEverySite(ctx, b, b.gatherer.WAFEvents, logs.Filter{Field: "action", Op: logs.Ne, Value: "block"})
		b.view.Tolerate(b.namespace, "security events", err)
		return nil
	}, func() (err error) {
		hits, err = reached(logs.ForPrivateFiles(), logs.Is("status", "2xx"))
		return err
	}, func() (err error) {
		misses, err = reached(logs.ForPrivateFiles(), logs.Filter{Field: "status", Op: logs.Ne, Value: "2xx"})
		return err
	}, func() (err error) {
		if attackers := b.attackersToFollow(); len(attackers) > 0 {
			followed, err = reached(logs.AnyOf("src_ip", attackers...))
		}
		return err
	})
	b.view.Tolerate(b.namespace, "access logs, and so attacks on sites without a firewall", err)

	all, raised, flooded := suspects{}, map[string]bool{}, map[object.Ref]bool{}
	for i, s := range passed {
		raised[s.Record.ID] = s.Record.ID != ""
		if s.Flood != nil {
			flooded[s.Record.LoadBalancerRef()] = true
		}
		if _, denied := s.Record.Denial(); !denied && s.Record.Outcome != logs.Blocked {
			all.add(&passed[i].Record.Request, &passed[i].Record, s.Requests())
		}
	}
	followed = slices.DeleteFunc(followed, func(s evidence.Sample[logs.Access]) bool { return s.Record.AsksForPrivateFile() })
	for _, samples := range [][]evidence.Sample[logs.Access]{hits, misses, followed} {
		for i, s := range samples {
			amongEvents := raised[s.Record.ID] || (s.Record.HasEvent && flooded[s.Record.LoadBalancerRef()])
			if !amongEvents && !s.Record.Blocked() {
				all.add(&samples[i].Record.Request, nil, s.Requests())
			}
		}
	}
	return all
}

// A gathering is a method of [evidence.Gatherer].
type gathering[R evidence.Record] func(context.Context, evidence.Traffic, ...logs.Filter) (evidence.Set[R], error)

// onEverySite gathers the records that pass the filters. Only the newest of a flood are
// read, so it asks again without their sites: the same client may have been on others.
func onEverySite[R evidence.Record](ctx context.Context, b *briefer, gather gathering[R], filters ...logs.Filter) (all []evidence.Sample[R], err error) {
	const maxRounds = 3
	for round := 1; ; round++ {
		set, err := gather(ctx, b.traffic(), filters...)
		flooded := map[string]int{}
		for _, s := range set.Samples {
			if s.Flood != nil {
				flooded[s.Record.Common().LoadBalancer]++
			}
		}
		elsewhere := logs.Filter{Field: "load_balancer", Op: logs.NotIn, Value: strings.Join(largestFirst(flooded), ",")}
		switch {
		case len(flooded) == 0:
			return append(all, set.Samples...), err
		case round == maxRounds || !logs.AccessLogs.Takes(elsewhere):
			b.view.Missed(b.namespace, "some attacks", fault.New(fault.ResponseTooLarge, "floods cover too many load balancers").Then("ask about one namespace or a shorter window"))
			return append(all, set.Samples...), nil
		}
		for _, s := range set.Samples {
			if flooded[s.Record.Common().LoadBalancer] > 0 {
				all = append(all, s)
			}
		}
		filters = append(slices.Clip(filters), elsewhere)
	}
}

// attackersToFollow returns the busiest of the clients whose events alone show them to attack.
func (b *briefer) attackersToFollow() []string {
	judge, err := b.firstLook()
	if err != nil {
		return nil // the full judgement fails alike, and says so
	}
	counts := map[string]int{}
	for _, s := range judge.Events.Samples {
		if s.Record.Addr().IsValid() && judge.Attacked(s.Record.IP) {
			counts[s.Record.IP] += s.Count
		}
	}
	var followed []string
	for _, client := range largestFirst(counts) {
		more := append(slices.Clip(followed), client)
		if !logs.AccessLogs.Takes(logs.AnyOf("src_ip", more...)) {
			break
		}
		followed = more
	}
	if len(followed) < len(counts) {
		err := fault.New(fault.ResponseTooLarge, "only the busiest %d of %d were looked for", len(followed), len(counts)).Then("ask about one namespace or a shorter window")
		b.view.Missed(b.namespace, "what known attackers did on sites without a firewall", err)
	}
	return followed
}

func largestFirst[N int | float64](counts map[string]N) []string {
	return slices.SortedStableFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}

// decide asks the model what the site does with the request today.
func (s *suspect) decide(site *waap.Site, now time.Time) {
	request := trace.FromRecord(*s.Request)
	if s.event != nil {
		request = trace.FromEvents(*s.event)
	}
	decision := site.Decide(request, now)
	s.waf, s.blockedNow = decision.WAF.Mode, decision.Verdict == waap.Blocked
}

func (s *suspect) uninspected() bool {
	return s.event == nil && (s.waf == waap.WAFNone || s.waf == waap.WAFSkipped)
}

func (s *suspect) hostile(judge *triage.Judge) bool {
	switch {
	case s.AsksForPrivateFile():
		return true
	case s.event != nil:
		return judge.Request(*s.event).Judgement == triage.Attack
	}
	// An office or a CDN is not an attacker for one person behind it.
	return s.uninspected() && judge.Attacked(s.IP) && !judge.Ordinary(s.IP)
}

// mayHaveLeaked reports whether the origin answered a request for a private file.
func (s *suspect) mayHaveLeaked() bool { return s.Status/100 == 2 && s.AsksForPrivateFile() }

// findings gives one for each site that an attack reached.
func (all suspects) findings(judge *triage.Judge) (findings []Finding) {
	for site, list := range all {
		if attacks := slices.DeleteFunc(list, func(s *suspect) bool { return !s.hostile(judge) }); len(attacks) > 0 {
			findings = append(findings, breach(site, attacks))
		}
	}
	return findings
}

// gravity orders the attacks on one site.
func (s *suspect) gravity() (n int) {
	for _, graver := range []bool{s.mayHaveLeaked(), !s.blockedNow, s.Status/100 != 4} {
		if n *= 2; graver {
			n++
		}
	}
	return n
}

func breach(site object.Ref, attacks []*suspect) Finding {
	worst := slices.MaxFunc(attacks, func(a, b *suspect) int { return cmp.Or(a.gravity()-b.gravity(), a.Time.Compare(b.Time)) })
	var requests float64
	clients, leaks := map[string]float64{}, map[string]float64{}
	for _, s := range attacks {
		requests += s.requests
		clients[s.IP] += s.requests
		if s.mayHaveLeaked() {
			leaks[s.Path.String()] += s.requests
		}
	}
	f := Finding{Severity: posture.High, Kind: GotThrough, About: site, Client: worst.IP, RequestID: worst.ID, weight: int(math.Round(requests))}
	if worst.uninspected() {
		f.Kind = Unprotected
	}
	f.What = fmt.Sprintf("%s sent %s that reached the origin of %s%s.", few(largestFirst(clients)), prose.Count(f.weight, "request"), site.ID(), worst.because())
	allStopped := !slices.ContainsFunc(attacks, func(s *suspect) bool { return !s.blockedNow })
	if len(leaks) > 0 {
		f.Severity = posture.Critical
		f.What += fmt.Sprintf(" It answered %d to %s: check what that gave away.", worst.Status, few(largestFirst(leaks)))
	} else {
		f.What += fmt.Sprintf(" One was %s %s, answered %d.", worst.Method, worst.Path, worst.Status)
		if allStopped || worst.Status/100 == 4 {
			f.Severity = posture.Medium
		}
	}
	if allStopped {
		f.What += " Today's configuration blocks them all."
	}
	return f
}

// because says why nothing stopped the request, where that is known.
func (s *suspect) because() string {
	switch {
	case s.uninspected() && s.waf == waap.WAFSkipped:
		return ", where a rule skips the WAF"
	case s.uninspected():
		return ", where no WAF inspects them"
	case s.waf == waap.WAFMonitoring:
		return ", whose WAF only monitors"
	}
	return ""
}
