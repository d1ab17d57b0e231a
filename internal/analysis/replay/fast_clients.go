package replay

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A fast client is one that may send requests fast enough to exceed a rate limit.

const (
	// readAllBelow is how many records are cheaper to read than to count further.
	readAllBelow = 4 * logs.PageSize
	// maxCounts is how many counts the search for fast clients may take in one namespace.
	maxCounts = 16
	// maxFastClients is the most clients whose records are read.
	maxFastClients = 100
)

var errTooManyFastClients = fault.New(fault.ResponseTooLarge, "too many clients have more requests in all than the limit allows")

// gatherFastClients returns the records that a changed rate limit could refuse. Where all that it
// counts are too many to read, those are the records of the clients that may be fast enough.
func (r *replay) gatherFastClients(ctx context.Context, traffic evidence.Traffic, filters []logs.Filter) (evidence.Set[logs.Access], error) {
	results := fanout.Map(traffic.Scopes(filters...), func(scope logs.Scope) (evidence.Set[logs.Access], error) {
		return r.gatherFastClientsIn(ctx, traffic.Within(scope.Namespaces), scope, filters)
	})
	all := evidence.Set[logs.Access]{Window: traffic.Window}
	for _, result := range results {
		if result.Err != nil {
			return all, result.Err
		}
		all.Join(result.Value)
	}
	return all, nil
}

// gatherFastClientsIn is for the traffic of one namespace. scope is that traffic with the filters applied.
func (r *replay) gatherFastClientsIn(ctx context.Context, traffic evidence.Traffic, scope logs.Scope, filters []logs.Filter) (evidence.Set[logs.Access], error) {
	set := evidence.Set[logs.Access]{Window: scope.Window}
	const onlyNewestPage = 0
	page, err := logs.AccessLogs.Read(ctx, r.View.XC, scope, onlyNewestPage)
	if err != nil {
		return set, err
	}
	var limits []waap.Limit
	for ref, site := range r.sites {
		if traffic.Has(ref.Namespace, ref.Name) {
			limits = append(limits, site.changedLimits()...)
		}
	}
	// One user can have many addresses, so a count by address says nothing of a limit by user.
	countsUsers := slices.ContainsFunc(limits, func(limit waap.Limit) bool { return !limit.ByAddress })
	if page.Total <= readAllBelow || len(limits) == 0 || countsUsers {
		return r.AccessLogs(ctx, traffic, filters...)
	}

	newest := r.onOwnSites(page.Records)
	search := newFastClientSearch(r.View, limits, newest)
	search.examineEveryone(ctx, scope)
	for _, batch := range logs.ByClient.Batches(search.fast) {
		theirs, err := r.AccessLogsOf(ctx, traffic, batch, filters...)
		if err != nil {
			return set, err
		}
		set.Join(theirs)
	}
	// The newest page is replayed too, since it shows how thinly the log is sampled.
	for _, record := range newest {
		if !slices.Contains(search.fast, record.IP) {
			set.Samples = append(set.Samples, evidence.Sample[logs.Access]{Record: record, Count: 1})
		}
	}
	set.Total = page.Total
	if search.failure != nil {
		set.Gaps = append(set.Gaps, fault.NewGap(scope.Namespaces[0], logs.AccessLogs.Name, search.failure))
	}
	return set, nil
}

// A fastClientSearch has XC count until few clients are left that could exceed a limit.
// A client is ruled out if its own total is within the limit, or if it is in a group whose total
// never exceeds the limit in any one period.
type fastClientSearch struct {
	view *tenant.View
	// allowed is how many records a client may have in a period.
	allowed    float64
	period     time.Duration
	countsLeft int

	// fast are the clients that could not be ruled out.
	fast []string
	// failure says why there may be more of them.
	failure error
}

// newFastClientSearch searches by a limit that is as strict as all of some limits. The newest
// records show how many requests a record stands for.
func newFastClientSearch(view *tenant.View, limits []waap.Limit, newest []logs.Access) *fastClientSearch {
	fewestRequests := math.MaxInt
	longestPeriod := time.Minute
	for _, limit := range limits {
		fewestRequests = min(fewestRequests, limit.Requests)
		longestPeriod = max(longestPeriod, limit.Per)
	}
	weight := 1.0
	for _, record := range newest {
		weight = max(weight, record.Weight())
	}
	return &fastClientSearch{view: view, allowed: float64(fewestRequests) / weight, period: longestPeriod, countsLeft: maxCounts}
}

// examineEveryone looks for fast clients in a whole scope.
func (s *fastClientSearch) examineEveryone(ctx context.Context, scope logs.Scope) {
	if s.countsLeft <= 0 {
		s.fail(errTooManyFastClients)
		return
	}
	over, busy := s.countOverLimit(ctx, scope)
	scope.Window = busy
	// If XC's list is full of clients over the limit, there may be more that it does not list.
	if len(over) < logs.MaxGroups {
		if areWorthReading(over) {
			s.addFast(addressesOf(over))
		} else {
			s.examineInBatches(ctx, scope, addressesOf(over))
		}
		return
	}

	const outlierFactor = 4
	smallest := over[len(over)-1].Count
	outliers := addressesOf(slices.DeleteFunc(over, func(client logs.Group) bool { return client.Count <= outlierFactor*smallest }))
	if len(outliers) == 0 {
		s.examineInParts(ctx, scope, smallest)
		return
	}
	s.examineInBatches(ctx, scope, outliers)
	s.examineEveryone(ctx, scope.Except(logs.ByClient, outliers...))
}

func (s *fastClientSearch) examineInBatches(ctx context.Context, scope logs.Scope, clients []string) {
	for _, batch := range logs.ByClient.Batches(clients) {
		s.examineGroup(ctx, scope, batch)
	}
}

// examineGroup rules out what it can of some clients, and halves the rest until they are worth reading.
func (s *fastClientSearch) examineGroup(ctx context.Context, scope logs.Scope, clients []string) {
	if s.countsLeft <= 0 {
		s.addFast(clients)
		return
	}
	over, busy := s.countOverLimit(ctx, scope.Among(logs.ByClient, clients...))
	remaining := addressesOf(over)
	if areWorthReading(over) {
		s.addFast(remaining)
		return
	}
	scope.Window = busy
	half := len(remaining) / 2
	s.examineGroup(ctx, scope, remaining[:half])
	s.examineGroup(ctx, scope, remaining[half:])
}

// examineInParts divides the window, so that a client with so many records in all has few
// in each part. The parts overlap by a period, so that no burst is cut in two.
func (s *fastClientSearch) examineInParts(ctx context.Context, scope logs.Scope, records int) {
	partsWanted := int(2*float64(records)/s.allowed) + 1
	parts := min(partsWanted, max(2, s.countsLeft))
	whole := scope.Window
	length := whole.Length() / time.Duration(parts)
	if length <= s.period {
		s.fail(errTooManyFastClients)
		return
	}
	for i := range parts {
		start := whole.Start.Add(time.Duration(i) * length)
		end := start.Add(length + s.period)
		if end.After(whole.End) {
			end = whole.End
		}
		scope.Window = logs.Window{Start: start, End: end}
		s.examineEveryone(ctx, scope)
	}
}

// countOverLimit spends one count. It returns the clients whose total is over the limit, largest
// first, and the part of the window in which they could have exceeded it.
func (s *fastClientSearch) countOverLimit(ctx context.Context, scope logs.Scope) (over []logs.Group, busy logs.Window) {
	s.countsLeft--
	counts, err := s.view.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{Traits: []logs.Trait{logs.ByClient}, Step: s.period})
	if err == nil && len(counts.Gaps) > 0 {
		err = counts.Gaps[0].Err
	}
	if err != nil {
		s.failure = err
		s.countsLeft = 0
		return nil, scope.Window
	}
	busy, isEverBusy := busyTime(counts, scope.Window, s.allowed)
	if !isEverBusy {
		return nil, scope.Window
	}
	isWithinLimit := func(client logs.Group) bool { return float64(client.Count) <= s.allowed }
	return slices.DeleteFunc(counts.Groups[logs.ByClient.Name], isWithinLimit), busy
}

// busyTime returns the part of a window in which all records together are more than a period
// allows. A burst may lie across two periods of the timeline.
func busyTime(counts logs.Counts, window logs.Window, allowed float64) (busy logs.Window, found bool) {
	if len(counts.Timeline) == 0 {
		return window, counts.Total > 0
	}
	var span evidence.Span
	for i, period := range counts.Timeline {
		records := period.Count
		if i > 0 && period.Start.Sub(counts.Timeline[i-1].Start) <= counts.Step {
			records += counts.Timeline[i-1].Count
		}
		if float64(records) > allowed {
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

// areWorthReading reports whether further counts of some clients would save nothing.
func areWorthReading(clients []logs.Group) bool {
	records := 0
	for _, client := range clients {
		records += client.Count
	}
	return records <= readAllBelow || len(clients) == 1
}

func addressesOf(clients []logs.Group) []string {
	var addresses []string
	for _, client := range clients {
		addresses = append(addresses, string(client.Value))
	}
	return addresses
}

func (s *fastClientSearch) addFast(clients []string) {
	for _, client := range clients {
		if slices.Contains(s.fast, client) {
			continue
		}
		if len(s.fast) == maxFastClients {
			s.fail(errTooManyFastClients)
			return
		}
		s.fast = append(s.fast, client)
	}
}

// fail records why the list of fast clients is incomplete, unless there is a reason already.
func (s *fastClientSearch) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
}
