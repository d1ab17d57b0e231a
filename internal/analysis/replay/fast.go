package replay

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// easyToRead is how many records are cheaper to read than to count further.
	easyToRead = 4 * logs.PageSize
	// maxCounts is how many counts the search for fast clients may take in one namespace.
	maxCounts = 16
	// maxFastClients is how many are worth reading.
	maxFastClients = 100
)

// gatherMetered returns the records that a changed rate limit could refuse. Where all that it
// counts are too many to read, those are the records of the clients that may be fast enough.
func (r *replay) gatherMetered(ctx context.Context, filters []logs.Filter) (evidence.Set[logs.Access], error) {
	all := evidence.Set[logs.Access]{Window: r.traffic.Window}
	for _, found := range fanout.Map(r.traffic.Scopes(filters...), func(scope logs.Scope) (evidence.Set[logs.Access], error) {
		return r.gatherMeteredIn(ctx, scope, filters)
	}) {
		if found.Err != nil {
			return all, found.Err
		}
		all.Join(found.Value)
	}
	return all, nil
}

func (r *replay) gatherMeteredIn(ctx context.Context, scope logs.Scope, filters []logs.Filter) (evidence.Set[logs.Access], error) {
	traffic := r.traffic.Within(scope.Namespaces)
	page, err := logs.AccessLogs.Read(ctx, r.View.XC, scope, 0)
	if err != nil {
		return evidence.Set[logs.Access]{}, err
	}
	records := slices.DeleteFunc(page.Records, func(a logs.Access) bool { return !traffic.Has(a.Namespace, a.LoadBalancer) })
	limits := r.changedLimits(records)
	// One user can have many addresses, so a count by address says nothing of a limit by user.
	if page.Total <= easyToRead || len(limits) == 0 || slices.ContainsFunc(limits, func(l waap.Limit) bool { return !l.ByAddress }) {
		return r.AccessLogs(ctx, traffic, filters...)
	}

	search := fastClientSearch{replay: r, countsLeft: maxCounts, allowed: float64(limits[0].Requests), period: time.Minute}
	for _, limit := range limits {
		search.allowed = min(search.allowed, float64(limit.Requests))
		search.period = max(search.period, limit.Per)
	}
	weight := 1.0
	for _, a := range records {
		weight = max(weight, a.Weight())
	}
	search.allowed /= weight
	search.examine(ctx, scope, nil)

	// The newest page is replayed too, which shows how thinly the log is sampled.
	set := evidence.Set[logs.Access]{Window: scope.Window}
	for _, batch := range logs.ByClient.Batches(search.fast) {
		theirs, err := r.AccessLogsOf(ctx, traffic, batch, filters...)
		if err != nil {
			return set, err
		}
		set.Join(theirs)
	}
	for _, a := range records {
		if !slices.Contains(search.fast, a.IP) {
			set.Samples = append(set.Samples, evidence.Sample[logs.Access]{Record: a, Count: 1})
		}
	}
	set.Total = page.Total
	if search.failure != nil {
		set.Gaps = append(set.Gaps, fault.NewGap(scope.Namespaces[0], logs.AccessLogs.Name, search.failure))
	}
	return set, nil
}

// changedLimits returns the limits that count any of some records only before the change, or only after it.
func (r *replay) changedLimits(records []logs.Access) []waap.Limit {
	var changed []waap.Limit
	addOnlyIn := func(limits, others []*waap.Limit) {
		for _, limit := range limits {
			unchanged := slices.ContainsFunc(others, func(other *waap.Limit) bool { return sameRate(*limit, *other) })
			if !unchanged && !slices.Contains(changed, *limit) {
				changed = append(changed, *limit)
			}
		}
	}
	for _, a := range records {
		before, after := r.decisions(request{Request: a.Request, access: a}, r.View.Now)
		addOnlyIn(after.Limits, before.Limits)
		addOnlyIn(before.Limits, after.Limits)
	}
	return changed
}

// A fastClientSearch has XC count until few clients are left that could pass a limit. A client
// cannot if its own total is within the limit, nor if the total of a group that it is in never
// passes the limit in any one period.
type fastClientSearch struct {
	*replay
	// allowed is how many records the limit lets a client have in a period.
	allowed    float64
	period     time.Duration
	countsLeft int

	fast []string
	// failure says why some clients could not be ruled out.
	failure error
}

// examine looks at a scope, or only at some clients in it.
func (s *fastClientSearch) examine(ctx context.Context, scope logs.Scope, only []string) {
	if s.countsLeft <= 0 {
		s.giveUp(only)
		return
	}
	s.countsLeft--
	counted := scope
	if only != nil {
		counted = scope.Among(logs.ByClient, only...)
	}
	counts, err := s.View.Count(ctx, logs.AccessLogs.Source, counted, logs.Breakdown{Traits: []logs.Trait{logs.ByClient}, Step: s.period})
	if err == nil && len(counts.Gaps) > 0 {
		err = counts.Gaps[0].Err
	}
	if err != nil {
		s.failure = err
		s.countsLeft = 0
		return
	}
	busy, anyBusy := s.busyTime(counts, scope.Window)
	if !anyBusy {
		return
	}
	scope.Window = busy

	groups := counts.Groups[logs.ByClient.Name]
	var candidates, outliers []string
	records := 0
	for _, g := range groups {
		if float64(g.Count) <= s.allowed {
			break
		}
		candidates = append(candidates, string(g.Value))
		records += g.Count
		if g.Count > 4*groups[len(groups)-1].Count {
			outliers = append(outliers, string(g.Value))
		}
	}
	moreUnlisted := len(candidates) >= logs.MaxGroups
	switch {
	case moreUnlisted && len(outliers) > 0:
		s.examineInBatches(ctx, scope, outliers)
		s.examine(ctx, scope.Except(logs.ByClient, outliers...), nil)
	case moreUnlisted:
		s.examineInParts(ctx, scope, groups[len(groups)-1].Count)
	case records <= easyToRead || len(candidates) == 1:
		s.add(candidates)
	case only == nil:
		s.examineInBatches(ctx, scope, candidates)
	default:
		s.examine(ctx, scope, candidates[:len(candidates)/2])
		s.examine(ctx, scope, candidates[len(candidates)/2:])
	}
}

func (s *fastClientSearch) examineInBatches(ctx context.Context, scope logs.Scope, clients []string) {
	for _, batch := range logs.ByClient.Batches(clients) {
		s.examine(ctx, scope, batch)
	}
}

// examineInParts divides the window, so that a client with so many records in all has few
// in each part. The parts overlap by a period, so that no burst is cut in two.
func (s *fastClientSearch) examineInParts(ctx context.Context, scope logs.Scope, records int) {
	parts := min(int(2*float64(records)/s.allowed)+1, max(2, s.countsLeft))
	length := scope.Window.Length() / time.Duration(parts)
	if length <= s.period {
		s.giveUp(nil)
		return
	}
	whole := scope.Window
	for i := range parts {
		start := whole.Start.Add(time.Duration(i) * length)
		end := start.Add(length + s.period)
		if end.After(whole.End) {
			end = whole.End
		}
		scope.Window = logs.Window{Start: start, End: end}
		s.examine(ctx, scope, nil)
	}
}

// busyTime returns the part of a window in which the records together pass the limit. A burst
// may lie across two periods of the timeline.
func (s *fastClientSearch) busyTime(counts logs.Counts, window logs.Window) (busy logs.Window, found bool) {
	if len(counts.Timeline) == 0 {
		return window, counts.Total > 0
	}
	var span evidence.Span
	for i, period := range counts.Timeline {
		records := period.Count
		if i > 0 && period.Start.Sub(counts.Timeline[i-1].Start) <= counts.Step {
			records += counts.Timeline[i-1].Count
		}
		if float64(records) > s.allowed {
			span.Add(period.Start.Add(-counts.Step))
			span.Add(period.Start.Add(counts.Step))
		}
	}
	busy = window
	if span.First.After(window.Start) {
		busy.Start = span.First
	}
	if span.Last.Before(window.End) {
		busy.End = span.Last
	}
	return busy, !span.First.IsZero()
}

func (s *fastClientSearch) add(clients []string) {
	for _, client := range clients {
		switch {
		case slices.Contains(s.fast, client):
		case len(s.fast) < maxFastClients:
			s.fast = append(s.fast, client)
		default:
			s.giveUp(nil)
		}
	}
}

// giveUp takes some clients as fast without a further count. If it is not known who they are, the search fails.
func (s *fastClientSearch) giveUp(clients []string) {
	s.add(clients)
	if clients == nil && s.failure == nil {
		s.failure = fault.New(fault.ResponseTooLarge, "too many clients have more requests in all than the limit allows")
	}
}
