package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// addRefused counts as stopped the served requests that a stricter setting will refuse, such
// as those with an old TLS version. The model has no part in it: a search finds exactly them.
func (r *replay) addRefused(ctx context.Context, l *logged) {
	counted := map[identity]bool{}
	for _, f := range r.stopped {
		counted[identityOf(f.Request)] = f.ID != ""
	}
	found := fanout.Map(r.reach.Refused, func(refusal rules.SitesRefusal) (*search, error) { return r.findRefused(ctx, refusal) })
	var access [][]evidence.Sample[logs.Access]
	var events [][]evidence.Sample[logs.Event]
	for _, done := range found {
		if done.Err != nil {
			r.miss("the %s could not be read (%s)", done.Item.Log.Name, fault.From(done.Err).Code)
			continue
		}
		s := done.Value
		if !s.events.Complete() || !s.access.Complete() {
			r.miss("not all %s could be read", s.source.Name)
		}
		l.count(s)
		access = append(access, s.access.Samples)
		events = append(events, s.events.Samples)
	}

	records := distinct(access)
	l.access = append(l.access, records...)
	// Neither log tells of the other's refusals, so their records are not joined.
	for _, q := range slices.Concat(join(distinct(events), nil), join(nil, records)) {
		l.requests = append(l.requests, q)
		if !q.blocked() && !counted[identityOf(q.Request)] {
			r.stopped = append(r.stopped, flip{request: q, requests: q.count})
		}
	}
}

func (r *replay) findRefused(ctx context.Context, refusal rules.SitesRefusal) (*search, error) {
	traffic := evidence.On(r.traffic.Window, refusal.Sites...)
	s := &search{source: refusal.Log}
	var err error
	if refusal.Log == logs.Events.Source {
		s.events, err = r.Events(ctx, traffic, refusal.Filter)
	} else {
		s.access, err = r.AccessLogs(ctx, traffic, refusal.Filter)
	}
	return s, err
}

// refusalNotes says what was counted for the settings that refuse requests.
func (r *replay) refusalNotes() []string {
	return slices.Compact(prose.Each(r.reach.Refused, func(refusal rules.SitesRefusal) string { return refusal.Note }))
}

// unloggedSettings says which settings stop clients that no log shows, or returns "".
func (r *replay) unloggedSettings() string {
	if len(r.reach.Unlogged) == 0 {
		return ""
	}
	return "whom " + prose.List(r.reach.Unlogged) + " would stop"
}
