package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// gathered is all that the logs hold of the requests within a change's reach.
type gathered struct {
	// requests has each request once, though it may be in both logs.
	requests []request
	// access has the access log's records of those requests, also of the ones that have an event.
	access []evidence.Sample[logs.Access]
	// accessCutShort says that only the newest of those records were read.
	accessCutShort bool
	// rateCounted has the records that a changed rate limit may count.
	rateCounted []evidence.Sample[logs.Access]

	// read counts the records that were read, and total those that match.
	read, total int
	// hasFloods says that some records were only counted.
	hasFloods bool
	// sampled says that some records have a weight above 1.
	sampled bool
}

// addFigures adds the counts of a finished search.
func (g *gathered) addFigures(s *search) {
	g.read += len(s.events.Samples) + len(s.access.Samples)
	g.total += s.events.Total + s.access.Total
	if s.target == inAccessLog && !s.access.Complete() {
		g.accessCutShort = true
	}
	if len(s.events.Floods)+len(s.access.Floods) > 0 {
		g.hasFloods = true
	}
	isSampled := func(sample evidence.Sample[logs.Access]) bool { return sample.Record.Weight() > 1 }
	g.sampled = g.sampled || slices.ContainsFunc(s.access.Samples, isSampled)
}

// A target says where a search looks.
type target int

const (
	inEvents target = iota
	inAccessLog
	// amongFastClients is the access log, as far as its clients may be fast enough to meet a rate limit.
	amongFastClients
)

func (t target) log() *logs.Source {
	if t == inEvents {
		return logs.Events.Source
	}
	return logs.AccessLogs.Source
}

// A search is one question to one of the logs, and its result.
type search struct {
	target  target
	filters []logs.Filter

	events evidence.Set[logs.Event]
	access evidence.Set[logs.Access]
}

func searchesFor(reach *rules.Reach) []*search {
	var searches []*search
	add := func(selection rules.Selection, where target, filters ...logs.Filter) {
		for _, query := range selection.Queries(where.log()) {
			searches = append(searches, &search{target: where, filters: slices.Concat(filters, query)})
		}
	}
	add(reach.Requests, inEvents)
	add(reach.Requests, inAccessLog)
	if !reach.Requests.All {
		add(reach.Detections, inEvents, logs.Is("type", logs.TypeWAF))
		if reach.Stops {
			add(reach.Uninspected, inAccessLog)
		}
	}
	add(reach.RateCounted, amongFastClients)
	return searches
}

// runSearch fills in a search's result.
func (r *replay) runSearch(ctx context.Context, s *search, traffic evidence.Traffic) (err error) {
	switch s.target {
	case inEvents:
		s.events, err = r.Events(ctx, traffic, s.filters...)
	case inAccessLog:
		s.access, err = r.AccessLogs(ctx, traffic, s.filters...)
	case amongFastClients:
		s.access, err = r.gatherFastClients(ctx, traffic, s.filters)
	}
	return err
}

// checkComplete makes the impact partial if a search does not account for all its records.
func (r *replay) checkComplete(s *search) {
	//guard:impact-partial !s.events.Complete() || !s.access.Complete() => false
	if !s.events.Complete() || !s.access.Complete() {
		r.markPartial("not all %s could be read", s.target.log().Name)
	}
}

// gather searches the logs for the requests within the change's reach.
func (r *replay) gather(ctx context.Context) gathered {
	var found gathered
	if len(r.sites) == 0 {
		return found
	}
	results := fanout.Map(searchesFor(&r.reach), func(s *search) (*search, error) { return s, r.runSearch(ctx, s, r.traffic) })
	var events [][]evidence.Sample[logs.Event]
	access := map[target][][]evidence.Sample[logs.Access]{}
	failures := 0
	for _, result := range results {
		s := result.Item
		if result.Err != nil {
			failures++
			r.markUnread(s.target.log(), result.Err)
		} else {
			r.checkComplete(s)
		}
		found.addFigures(s)
		events = append(events, s.events.Samples)
		access[s.target] = append(access[s.target], s.access.Samples)
	}
	if failures > 0 && failures == len(results) {
		r.noLogs = true
	}
	found.access = withoutDuplicates(access[inAccessLog])
	found.rateCounted = withoutDuplicates(access[amongFastClients])
	found.requests = addAccessRecords(requestsOfEvents(withoutDuplicates(events)), found.access)
	return found
}
