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

// A suspectSearch is what the logs show of attacks that may have reached an origin.
type suspectSearch struct {
	events *events
	bySite suspects
	// unfollowed says why only some of the known attackers were looked for, or is nil.
	unfollowed error
}

// findSuspects finds the detections that were not blocked, the requests for private files,
// and all that the attackers of one site sent to the others.
func (b *briefer) findSuspects(ctx context.Context, readEvents func() (*events, error)) (suspectSearch, error) {
	const accessLogs = "access logs, and so attacks on sites without a firewall"
	var found suspectSearch
	var unblocked []evidence.Sample[logs.Event]
	var private, followed []evidence.Sample[logs.Access]
	err := fanout.All(func() (err error) {
		private, err = b.privateFileRequests(ctx)
		b.view.Tolerate(b.namespace, accessLogs, err)
		return nil
	}, func() (err error) {
		found.events, err = readEvents()
		if err != nil {
			return err
		}
		unblocked = b.unblockedEvents(ctx, found.events)
		var attackers []string
		attackers, found.unfollowed = b.attackersToFollow(found.events)
		if len(attackers) > 0 {
			followed, _, err = b.reachedOrigin(ctx, b.fleet.Namespaces, logs.AnyOf("src_ip", attackers...))
			b.view.Tolerate(b.namespace, accessLogs, err)
		}
		return nil
	})
	followed = slices.DeleteFunc(followed, func(s evidence.Sample[logs.Access]) bool { return s.Record.AsksForPrivateFile() })
	found.bySite = suspectsOf(unblocked, slices.Concat(private, followed))
	return found, err
}

// suspectsOf makes one suspect of each request, though it may be in both logs.
func suspectsOf(unblocked []evidence.Sample[logs.Event], accesses []evidence.Sample[logs.Access]) suspects {
	all := suspects{}
	raised := map[string]bool{}
	flooded := map[object.Ref]bool{}
	for i := range unblocked {
		event := &unblocked[i].Record
		raised[event.ID] = event.ID != ""
		if unblocked[i].Flood != nil {
			flooded[event.LoadBalancerRef()] = true
		}
		if _, denied := event.Denial(); !denied && event.Outcome != logs.Blocked {
			all.add(&event.Request, event, unblocked[i].Requests())
		}
	}
	for i := range accesses {
		access := &accesses[i].Record
		amongEvents := raised[access.ID] || (access.HasEvent && flooded[access.LoadBalancerRef()])
		if !amongEvents && !access.Blocked() {
			all.add(&access.Request, nil, accesses[i].Requests())
		}
	}
	return all
}

// unblockedEvents returns the window's events whose requests the firewall did not block.
// Where the week's were only sampled, it asks for these apart: a flood that was blocked
// must not stand for the few that got through.
func (b *briefer) unblockedEvents(ctx context.Context, e *events) []evidence.Sample[logs.Event] {
	unblocked := e.during(b.window, func(event *logs.Event) bool {
		return event.Outcome != logs.Blocked && !e.sampled[event.Namespace]
	})
	if len(e.sampled) == 0 {
		return unblocked
	}
	notBlocked := logs.Filter{Field: "action", Op: logs.Ne, Value: "block"}
	more, _, err := onEverySite(ctx, b, b.gatherer.WAFEventsBriefly, slices.Sorted(maps.Keys(e.sampled)), notBlocked)
	b.view.Tolerate(b.namespace, "security events", err)
	return append(unblocked, more...)
}

// privateFileRequests returns the requests for private files that reached an origin. Where
// they were only sampled, it asks apart for those that were answered: a flood that missed
// must not stand for the few that hit.
func (b *briefer) privateFileRequests(ctx context.Context) ([]evidence.Sample[logs.Access], error) {
	all, sampled, err := b.reachedOrigin(ctx, b.fleet.Namespaces, logs.ForPrivateFiles())
	if err != nil || len(sampled) == 0 {
		return all, err
	}
	answered, _, err := b.reachedOrigin(ctx, slices.Sorted(maps.Keys(sampled)), logs.ForPrivateFiles(), logs.Is("status", "2xx"))
	if err != nil {
		return all, err
	}
	all = slices.DeleteFunc(all, func(s evidence.Sample[logs.Access]) bool {
		return sampled[s.Record.Namespace] && s.Record.Status/100 == 2
	})
	return append(all, answered...), nil
}

// reachedOrigin is onEverySite for the access logs of requests that an origin answered.
func (b *briefer) reachedOrigin(ctx context.Context, namespaces []string, filters ...logs.Filter) ([]evidence.Sample[logs.Access], map[string]bool, error) {
	return onEverySite(ctx, b, b.gatherer.AccessLogsBriefly, namespaces, append(filters, logs.Is("details", "via_upstream"))...)
}

// A gathering is a method of [evidence.Gatherer].
type gathering[R evidence.Record] func(context.Context, evidence.Traffic, ...logs.Filter) (evidence.Set[R], error)

// onEverySite gathers the window's records that pass the filters, in some of the fleet's
// namespaces. Only the newest of a flood are read, so it asks again without their sites: the
// same client may have been on others. It also returns the namespaces that were only sampled.
func onEverySite[R evidence.Record](ctx context.Context, b *briefer, gather gathering[R], namespaces []string, filters ...logs.Filter) ([]evidence.Sample[R], map[string]bool, error) {
	var all []evidence.Sample[R]
	var failure error
	sampled := map[string]bool{}
	for _, r := range fanout.Map(namespaces, func(namespace string) (evidence.Set[R], error) {
		return onEverySiteOf(ctx, b, gather, namespace, filters)
	}) {
		all = append(all, r.Value.Samples...)
		maps.Copy(sampled, sampledNamespaces(r.Value))
		failure = cmp.Or(failure, r.Err)
	}
	return all, sampled, failure
}

// onEverySiteOf is onEverySite for one namespace. Its set has only samples and gaps.
func onEverySiteOf[R evidence.Record](ctx context.Context, b *briefer, gather gathering[R], namespace string, filters []logs.Filter) (evidence.Set[R], error) {
	const maxRounds = 3
	traffic := b.trafficIn(b.window, namespace)
	var all evidence.Set[R]
	for round := 1; ; round++ {
		set, err := gather(ctx, traffic, filters...)
		all.Gaps = append(all.Gaps, set.Gaps...)
		flooded := map[string]int{}
		for _, s := range set.Samples {
			if s.Flood != nil || tooMany(set) {
				flooded[s.Record.Common().LoadBalancer]++
			}
		}
		elsewhere := logs.Filter{Field: "load_balancer", Op: logs.NotIn, Value: strings.Join(largestFirst(flooded), ",")}
		canGoOn := len(flooded) > 0 && round < maxRounds && logs.AccessLogs.Takes(elsewhere)
		if !canGoOn {
			if len(flooded) > 0 {
				tooWide := fault.New(fault.ResponseTooLarge, "floods cover too many load balancers").Then("ask about fewer of them, or a shorter window")
				b.view.Missed(namespace, "some attacks", tooWide)
			}
			all.Samples = append(all.Samples, set.Samples...)
			return all, err
		}
		for _, s := range set.Samples {
			if flooded[s.Record.Common().LoadBalancer] > 0 {
				all.Samples = append(all.Samples, s)
			}
		}
		filters = append(slices.Clip(filters), elsewhere)
	}
}

// tooMany reports whether a set has only the newest of a crowd's records.
func tooMany[R evidence.Record](set evidence.Set[R]) bool {
	return slices.ContainsFunc(set.Gaps, func(gap fault.Gap) bool { return fault.Is(gap.Err, fault.ResponseTooLarge) })
}

// attackersToFollow returns the window's busiest attackers, as many as one filter takes. If
// there are more, its error says so.
func (b *briefer) attackersToFollow(e *events) ([]string, error) {
	counts := map[string]int{}
	for _, s := range e.judge.Events.Samples {
		if within(b.window, s.Record.Time) && s.Record.Addr().IsValid() && e.judge.Request(s.Record).Judgement == triage.Attack {
			counts[s.Record.IP] += s.Count
		}
	}
	var followed []string
	for _, client := range largestFirst(counts) {
		more := append(slices.Clip(followed), client)
		if !logs.AccessLogs.Takes(logs.AnyOf("src_ip", more...)) {
			return followed, fault.New(fault.ResponseTooLarge, "only the busiest %d of %d were looked for", len(followed), len(counts)).
				Then("ask about one namespace or a shorter window")
		}
		followed = more
	}
	return followed, nil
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
	s.waf = decision.WAF.Mode
	s.blockedNow = decision.Verdict == waap.Blocked
}

// uninspected reports whether no firewall looked at the request.
func (s *suspect) uninspected() bool {
	return s.event == nil && (s.waf == waap.WAFNone || s.waf == waap.WAFSkipped)
}

// hostile reports whether the request is an attack.
func (s *suspect) hostile(judge *triage.Judge) bool {
	switch {
	case s.AsksForPrivateFile():
		return true
	case s.event != nil:
		// A scanner's plain request is no attack, though XC reports the bot.
		return triage.IsDetection(*s.event) && judge.Request(*s.event).Judgement == triage.Attack
	}
	// An office or a CDN is not an attacker for one person behind it.
	return s.uninspected() && judge.Role(s.IP).Role == triage.Attacker
}

// mayHaveLeaked reports whether the origin answered a request for a private file.
func (s *suspect) mayHaveLeaked() bool { return s.Status/100 == 2 && s.AsksForPrivateFile() }

// findings gives one for each site that an attack reached.
func (all suspects) findings(judge *triage.Judge) (findings []Finding) {
	for site, list := range all {
		attacks := slices.DeleteFunc(list, func(s *suspect) bool { return !s.hostile(judge) })
		if len(attacks) > 0 {
			findings = append(findings, attackFinding(site, attacks))
		}
	}
	return findings
}

// danger orders the attacks on one site. A possible leak outweighs the other two signs together.
func (s *suspect) danger() int {
	points := 0
	if s.mayHaveLeaked() {
		points += 4
	}
	if !s.blockedNow {
		points += 2
	}
	if s.Status/100 != 4 {
		points++
	}
	return points
}

// attackFinding describes the attacks that reached one site's origin.
func attackFinding(site object.Ref, attacks []*suspect) Finding {
	worst := slices.MaxFunc(attacks, func(a, b *suspect) int { return cmp.Or(a.danger()-b.danger(), a.Time.Compare(b.Time)) })
	var requests float64
	clients := map[string]float64{}
	leaks := map[string]float64{}
	for _, s := range attacks {
		requests += s.requests
		clients[s.IP] += s.requests
		if s.mayHaveLeaked() {
			leaks[s.Path.String()] += s.requests
		}
	}
	f := Finding{Severity: posture.High, Kind: GotThrough, About: site, Client: worst.IP, RequestID: worst.ID, rank: int(math.Round(requests))}
	if worst.uninspected() {
		f.Kind = Unprotected
	}
	f.What = fmt.Sprintf("%s sent %s that reached the origin of %s%s.", prose.Few(largestFirst(clients)), prose.Count(f.rank, "request"), site.ID(), worst.whyNotStopped())
	allStopped := !slices.ContainsFunc(attacks, func(s *suspect) bool { return !s.blockedNow })
	if len(leaks) > 0 {
		f.Severity = posture.Critical
		f.What += fmt.Sprintf(" It answered %d to %s: check what that gave away.", worst.Status, prose.Few(largestFirst(leaks)))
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

// whyNotStopped says why nothing stopped the request, where that is known.
func (s *suspect) whyNotStopped() string {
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
