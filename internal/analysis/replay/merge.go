package replay

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// withoutDuplicates merges the results of searches that may overlap, as those for an address and
// for its network do. A client's flood is taken only from the first search that met it.
func withoutDuplicates[R evidence.Record](results [][]evidence.Sample[R]) []evidence.Sample[R] {
	var merged []evidence.Sample[R]
	seen := map[requestKey]bool{}
	floodingAddresses := map[string]bool{}
	for _, samples := range results {
		firstAdded := len(merged)
		for _, sample := range samples {
			q := sample.Record.Common()
			if !seen[keyOf(q)] && !floodingAddresses[q.IP] {
				merged = append(merged, sample)
			}
		}
		for _, sample := range merged[firstAdded:] {
			q := sample.Record.Common()
			if q.ID != "" { // without an ID, a request cannot be recognised again
				seen[keyOf(q)] = true
			}
			if sample.Flood != nil && sample.Flood.Client != "" {
				floodingAddresses[q.IP] = true
			}
		}
	}
	return merged
}

// requestsOfEvents makes one request of all the events that it raised.
func requestsOfEvents(events []evidence.Sample[logs.Event]) []request {
	var requests []request
	indexOf := map[requestKey]int{}
	for _, sample := range events {
		event := sample.Record
		if event.Outcome == "" {
			continue // it is about a user, not a request
		}
		key := keyOf(event.Request)
		i, seen := indexOf[key]
		if seen && event.ID != "" {
			requests[i].events = append(requests[i].events, event)
			continue
		}
		indexOf[key] = len(requests)
		requests = append(requests, request{Request: event.Request, events: []logs.Event{event}, count: sample.Requests(), flood: sample.Flood})
	}
	return requests
}

// addAccessRecords adds access log records to the requests that were made from security events,
// without counting any request twice.
//
// XC samples the access log, but not the events. So if a client has denials among the events, those
// cover all its denied access records. Likewise, its other events cover all its access records that
// say they raised an event.
func addAccessRecords(requests []request, records []evidence.Sample[logs.Access]) []request {
	hasEvent := map[requestKey]bool{}
	hasDenials := map[addressOnSite]bool{}
	hasOtherEvents := map[addressOnSite]bool{}
	for _, q := range requests {
		if q.ID != "" {
			hasEvent[keyOf(q.Request)] = true
		}
		for _, event := range q.events {
			if event.Outcome == logs.Blocked && event.Type != logs.TypeWAF {
				hasDenials[senderOf(q.Request)] = true
			} else {
				hasOtherEvents[senderOf(q.Request)] = true
			}
		}
	}
	for _, sample := range records {
		record := sample.Record
		sender := senderOf(record.Request)
		amongEvents := hasEvent[keyOf(record.Request)]
		switch {
		case record.Blocked() && record.WAFAction != "block":
			amongEvents = amongEvents || hasDenials[sender]
		case record.Blocked() || record.HasEvent:
			amongEvents = amongEvents || hasOtherEvents[sender]
		}
		if !amongEvents {
			requests = append(requests, requestOfSample(sample))
		}
	}
	return requests
}
