package triage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A pace is what XC's counts show of how fast a client is.
type pace struct {
	// perMinute is a lower bound of its requests in its busiest minute.
	perMinute float64
	// since is the earliest time at which it may have been active.
	since time.Time
}

// countPaces finds the paces of clients that have too many records to read.
//
// One count gives each client's total, but only one timeline for them all. So a client's pace is
// its total over the minutes in which any of them was active, and one old customer among them
// would hide a flood. Those with enough requests for a flood are therefore counted again, in smaller groups.
func (j *Judge) countPaces(ctx context.Context, scope logs.Scope, clients []string) (map[string]pace, error) {
	const maxCounts = 3
	paces := map[string]pace{}
	groups := [][]string{clients}
	for counted := 0; counted < maxCounts && len(groups) > 0; counted++ {
		group := groups[0]
		groups = groups[1:]
		byMinute := logs.Breakdown{Traits: []logs.Trait{logs.ByClient}, Step: time.Minute}
		counts, err := j.gatherer.View.Count(ctx, logs.AccessLogs.Source, scope.Among(logs.ByClient, group...), byMinute)
		if err != nil {
			return paces, err
		}
		if len(counts.Timeline) == 0 {
			continue
		}
		requests := requestsOfEach(group, counts, j.Logging(scope.Namespaces[0], ""))
		minutes := float64(len(counts.Timeline)) * counts.Step.Minutes()
		first := counts.Timeline[0].Start
		last := counts.Timeline[len(counts.Timeline)-1].Start
		for _, client := range group {
			paces[client] = pace{perMinute: requests[client] / minutes, since: first}
		}
		if len(group) > 1 && last.Sub(first) >= logs.Day {
			groups = append(possibleFloods(group, requests), groups...)
		}
	}
	return paces, nil
}

// requestsOfEach returns each client's requests in a count, with XC's sampling undone.
func requestsOfEach(clients []string, counts logs.Counts, l Logging) map[string]float64 {
	if len(clients) == 1 { // XC lists only the largest hundred addresses of a /64
		return map[string]float64{clients[0]: float64(counts.Total) / l.SampleRate}
	}
	requests := map[string]float64{}
	for _, g := range counts.Groups[logs.ByClient.Name] {
		requests[evidence.ClientOf(string(g.Value))] += float64(g.Count) / l.SampleRate
	}
	return requests
}

// possibleFloods returns the clients that have enough requests for a flood, the largest first.
// They are in one group, or in two if that would be all the clients again.
func possibleFloods(clients []string, requests map[string]float64) [][]string {
	large := slices.DeleteFunc(slices.Clone(clients), func(client string) bool { return requests[client] < floodRate })
	slices.SortStableFunc(large, func(a, b string) int { return cmp.Compare(requests[b], requests[a]) })
	switch len(large) {
	case 0:
		return nil
	case len(clients):
		half := (len(large) + 1) / 2
		return [][]string{large[:half], large[half:]}
	}
	return [][]string{large}
}
