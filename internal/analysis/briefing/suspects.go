package briefing

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file searches the logs for attacks that may have reached an origin. attacks.go judges them.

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

func (all suspects) add(s suspect) {
	s.waf = waap.WAFUnknown // until its site has decided it
	site := s.LoadBalancerRef()
	all[site] = append(all[site], &s)
}

// A suspectSearch is what the logs show of attacks that may have reached an origin.
type suspectSearch struct {
	week   *weekOfEvents
	bySite suspects
	// tooManyAttackers is set if only some of the known attackers were looked for.
	tooManyAttackers error
}

// findSuspects finds the detections that were not blocked, the requests for private files,
// and all that the attackers of one site sent to the others.
func (b *briefer) findSuspects(ctx context.Context) (suspectSearch, error) {
	const accessLogs = "access logs, and so attacks on sites without a firewall"
	var found suspectSearch
	var unblocked []evidence.Sample[logs.Event]
	var private, followed []evidence.Sample[logs.Access]
	findPrivateFileRequests := func() (err error) {
		private, err = b.privateFileRequests(ctx)
		b.view.Tolerate(b.namespace, accessLogs, err)
		return nil
	}
	followAttackers := func() (err error) {
		found.week, err = b.events()
		if err != nil {
			return err
		}
		unblocked = b.unblockedEvents(ctx, found.week)
		var attackers []string
		attackers, found.tooManyAttackers = b.attackersToFollow(found.week)
		if len(attackers) > 0 {
			followed, _, err = b.reachedOrigin(ctx, b.fleet.Namespaces, logs.AnyOf("src_ip", attackers...))
			b.view.Tolerate(b.namespace, accessLogs, err)
		}
		return nil
	}
	err := fanout.All(findPrivateFileRequests, followAttackers)
	followed = slices.DeleteFunc(followed, func(s evidence.Sample[logs.Access]) bool { return s.Record.AsksForPrivateFile() })
	found.bySite = suspectsOf(unblocked, slices.Concat(private, followed))
	return found, err
}

// suspectsOf makes one suspect of each request, though it may be in both logs.
func suspectsOf(unblocked []evidence.Sample[logs.Event], accesses []evidence.Sample[logs.Access]) suspects {
	all := suspects{}
	hasEvent := map[string]bool{}
	flooded := map[object.Ref]bool{}
	for i := range unblocked {
		event := &unblocked[i].Record
		if event.ID != "" {
			hasEvent[event.ID] = true
		}
		if unblocked[i].Flood != nil {
			flooded[event.LoadBalancerRef()] = true
		}
		_, denied := event.Denial()
		if !denied && event.Outcome != logs.Blocked {
			all.add(suspect{Request: &event.Request, event: event, requests: unblocked[i].Requests()})
		}
	}
	for i := range accesses {
		access := &accesses[i].Record
		amongEvents := hasEvent[access.ID] || (access.HasEvent && flooded[access.LoadBalancerRef()])
		if !amongEvents && !access.Blocked() {
			all.add(suspect{Request: &access.Request, requests: accesses[i].Requests()})
		}
	}
	return all
}

// unblockedEvents returns the window's events whose requests the firewall did not block.
// Where the week's were only sampled, it asks for these apart: a flood that was blocked
// must not stand for the few that got through.
func (b *briefer) unblockedEvents(ctx context.Context, week *weekOfEvents) []evidence.Sample[logs.Event] {
	unblocked := week.during(b.window, func(event *logs.Event) bool {
		return event.Outcome != logs.Blocked && !week.sampled[event.Namespace]
	})
	if len(week.sampled) == 0 {
		return unblocked
	}
	notBlocked := logs.Filter{Field: "action", Op: logs.Ne, Value: "block"}
	more, _, err := gatherDespiteFloods(ctx, b, b.gatherer.WAFEventsBriefly, slices.Sorted(maps.Keys(week.sampled)), notBlocked)
	b.view.Tolerate(b.namespace, "security events", err)
	return append(unblocked, more...)
}

// privateFileRequests returns the requests for private files that reached an origin. Where they
// were only sampled, it searches separately for those that succeeded, so that a flood of failures
// cannot hide them.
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
		return sampled[s.Record.Namespace] && waap.IsSuccess(s.Record.Status)
	})
	return append(all, answered...), nil
}

// reachedOrigin is gatherDespiteFloods for the access logs of requests that an origin answered.
func (b *briefer) reachedOrigin(ctx context.Context, namespaces []string, filters ...logs.Filter) ([]evidence.Sample[logs.Access], map[string]bool, error) {
	return gatherDespiteFloods(ctx, b, b.gatherer.AccessLogsBriefly, namespaces, append(filters, logs.Is("details", "via_upstream"))...)
}

// attackersToFollow returns the window's busiest attackers, as many as one filter takes. If
// there are more, its error says so.
func (b *briefer) attackersToFollow(week *weekOfEvents) ([]string, error) {
	counts := map[string]int{}
	for _, s := range week.judge.Events.Samples {
		if within(b.window, s.Record.Time) && s.Record.Addr().IsValid() && week.judge.Request(s.Record).Judgement == triage.Attack {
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
