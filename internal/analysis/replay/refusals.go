package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// addRefused counts as stopped the served requests that a stricter setting will refuse, such as
// those with an old TLS version. Such a setting is called a refusal, and comes with a log filter
// that finds exactly those requests. So the model is not asked.
func (r *replay) addRefused(ctx context.Context, found *gathered) {
	alreadyStopped := map[requestKey]bool{}
	for _, f := range r.stopped {
		if f.ID != "" { // without an ID, a request cannot be recognised again
			alreadyStopped[keyOf(f.Request)] = true
		}
	}
	results := fanout.Map(r.reach.Refused, func(refusal rules.SitesRefusal) (*search, error) { return r.findRefused(ctx, refusal) })
	var access [][]evidence.Sample[logs.Access]
	var events [][]evidence.Sample[logs.Event]
	for _, result := range results {
		if result.Err != nil {
			r.markUnread(result.Item.Log, result.Err)
			continue
		}
		s := result.Value
		r.checkComplete(s)
		found.addFigures(s)
		access = append(access, s.access.Samples)
		events = append(events, s.events.Samples)
	}

	// A refusal shows in only one of the logs, so no request is in both lists.
	refused := requestsOfEvents(withoutDuplicates(events))
	for _, sample := range withoutDuplicates(access) {
		found.access = append(found.access, sample)
		refused = append(refused, requestOfSample(sample))
	}
	found.requests = append(found.requests, refused...)
	for _, q := range refused {
		if !q.wasBlocked() && !alreadyStopped[keyOf(q.Request)] {
			r.stopped = append(r.stopped, flipOf(q))
		}
	}
}

func (r *replay) findRefused(ctx context.Context, refusal rules.SitesRefusal) (*search, error) {
	s := &search{target: inAccessLog, filters: []logs.Filter{refusal.Filter}}
	if refusal.Log == logs.Events.Source {
		s.target = inEvents
	}
	return s, r.runSearch(ctx, s, evidence.On(r.traffic.Window, refusal.Sites...))
}

// refusalNotes says what was counted for the settings that refuse requests.
func (r *replay) refusalNotes() []string {
	return slices.Compact(prose.Each(r.reach.Refused, func(refusal rules.SitesRefusal) string { return refusal.Note }))
}
