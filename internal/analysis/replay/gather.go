package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A request is one that was logged, and stands for others if XC or the gatherer sampled.
type request struct {
	logs.Request
	// It has events, or else an access log record.
	events []logs.Event
	access logs.Access
	// count is how many requests it stands for.
	count float64
	flood *evidence.Flood
}

// weight is how many requests the record would stand for outside a flood.
func (q request) weight() float64 { return q.access.Weight() }

// blocked reports whether XC stopped the request at the time.
func (q request) blocked() bool {
	_, denied := q.Denial()
	return denied || q.access.Blocked() || slices.ContainsFunc(q.events, func(e logs.Event) bool { return e.Outcome == logs.Blocked })
}

// metWAF reports whether the request got as far as the firewall, and tripped it.
func (q request) metWAF() bool {
	return slices.ContainsFunc(q.events, func(e logs.Event) bool { return e.Type == logs.TypeWAF })
}

// logged is all that the logs hold of the requests that a change touches.
type logged struct {
	// requests has each once, and metered the access logs that a rate limit may count.
	requests []request
	metered  []evidence.Sample[logs.Access]
	// access has the records behind requests, also where an event tells of the same one.
	access []evidence.Sample[logs.Access]
	// accessCutShort says that only the newest of them were read.
	accessCutShort bool
	// read and total count records, and floods says that some were only counted.
	read, total     int
	floods, sampled bool
}

// count adds the figures of a search that is done.
func (l *logged) count(s *search) {
	l.read += len(s.events.Samples) + len(s.access.Samples)
	l.total += s.events.Total + s.access.Total
	l.accessCutShort = l.accessCutShort || (!s.metered && !s.access.Complete())
	l.floods = l.floods || len(s.events.Floods)+len(s.access.Floods) > 0
	l.sampled = l.sampled || slices.ContainsFunc(s.access.Samples, func(a evidence.Sample[logs.Access]) bool { return a.Record.Weight() > 1 })
}

// A search is one question to one of the logs.
type search struct {
	filters []logs.Filter
	source  *logs.Source
	metered bool

	events evidence.Set[logs.Event]
	access evidence.Set[logs.Access]
}

func searchesFor(r *rules.Reach) (all []*search) {
	add := func(s rules.Selection, source *logs.Source, metered bool, filters ...logs.Filter) {
		for _, query := range s.Queries(source) {
			all = append(all, &search{filters: slices.Concat(filters, query), source: source, metered: metered})
		}
	}
	add(r.Requests, logs.Events.Source, false)
	add(r.Requests, logs.AccessLogs.Source, false)
	if !r.Requests.All {
		add(r.Detections, logs.Events.Source, false, logs.Is("type", logs.TypeWAF))
		if r.Stops {
			add(r.Uninspected, logs.AccessLogs.Source, false)
		}
	}
	add(r.RateCounted, logs.AccessLogs.Source, true)
	return all
}

func (r *replay) gather(ctx context.Context) (l logged) {
	if len(r.sites) == 0 {
		return l
	}
	searches := searchesFor(&r.reach)
	failed := 0
	for _, done := range fanout.Map(searches, func(s *search) (complete bool, err error) {
		switch {
		case s.source == logs.Events.Source:
			s.events, err = r.Events(ctx, r.traffic, s.filters...)
		case s.metered:
			s.access, err = r.gatherMetered(ctx, s.filters)
		default:
			s.access, err = r.AccessLogs(ctx, r.traffic, s.filters...)
		}
		return s.events.Complete() && s.access.Complete(), err
	}) {
		s := done.Item
		switch {
		case done.Err != nil:
			failed++
			r.miss("the %s could not be read (%s)", s.source.Name, fault.From(done.Err).Code)
		//guard:impact-partial !done.Value => false
		case !done.Value:
			r.miss("not all %s could be read", s.source.Name)
		}
		l.count(s)
	}
	r.noLogs = r.noLogs || (failed > 0 && failed == len(searches))

	var events [][]evidence.Sample[logs.Event]
	var access, metered [][]evidence.Sample[logs.Access]
	for _, s := range searches {
		events = append(events, s.events.Samples)
		if s.metered {
			metered = append(metered, s.access.Samples)
		} else {
			access = append(access, s.access.Samples)
		}
	}
	l.access = distinct(access)
	l.requests = join(distinct(events), l.access)
	l.metered = distinct(metered)
	return l
}

// distinct merges the answers to searches that may overlap, as those for an address
// and for its network do.
func distinct[R evidence.Record](answers [][]evidence.Sample[R]) (merged []evidence.Sample[R]) {
	seen := map[identity]bool{}
	flooding := map[string]bool{}
	for _, samples := range answers {
		from := len(merged)
		for _, s := range samples {
			q := s.Record.Common()
			if !seen[identityOf(q)] && !flooding[q.IP] {
				merged = append(merged, s)
			}
		}
		for _, s := range merged[from:] {
			q := s.Record.Common()
			seen[identityOf(q)] = q.ID != ""
			flooding[q.IP] = flooding[q.IP] || (s.Flood != nil && s.Flood.Client != "")
		}
	}
	return merged
}

// An identity tells requests apart. A client can choose its own request id.
type identity struct {
	id, ip, loadBalancer string
	path                 logs.Text
}

func identityOf(q logs.Request) identity { return identity{q.ID, q.IP, q.LoadBalancer, q.Path} }

// join makes one request of the events that it raised. Events are not sampled, so a
// client's events stand for all of its access logs that tell of the same thing.
func join(events []evidence.Sample[logs.Event], access []evidence.Sample[logs.Access]) (requests []request) {
	type client struct{ ip, loadBalancer string }
	at := map[identity]int{}
	detected := map[client]bool{}
	denied := map[client]bool{}
	for _, s := range events {
		e := s.Record
		if e.Outcome == "" {
			continue // it is about a user, not a request
		}
		c := client{e.IP, e.LoadBalancer}
		detected[c] = detected[c] || e.Outcome != logs.Blocked || e.Type == logs.TypeWAF
		denied[c] = denied[c] || (e.Outcome == logs.Blocked && e.Type != logs.TypeWAF)
		if i, ok := at[identityOf(e.Request)]; ok && e.ID != "" {
			requests[i].events = append(requests[i].events, e)
			continue
		}
		at[identityOf(e.Request)] = len(requests)
		requests = append(requests, request{Request: e.Request, events: []logs.Event{e}, count: s.Requests(), flood: s.Flood})
	}
	for _, s := range access {
		a := s.Record
		c := client{a.IP, a.LoadBalancer}
		byPolicy := a.Blocked() && a.WAFAction != "block"
		_, raised := at[identityOf(a.Request)]
		hasOwnEvent := raised && a.ID != ""
		amongDenials := byPolicy && denied[c]
		amongDetections := !byPolicy && (a.HasEvent || a.Blocked()) && detected[c]
		if !hasOwnEvent && !amongDenials && !amongDetections {
			requests = append(requests, request{Request: a.Request, access: a, count: s.Requests(), flood: s.Flood})
		}
	}
	return requests
}
