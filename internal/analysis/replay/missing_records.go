package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file finds where a lack of records in the access log proves nothing. A client that has no record
// may still have come if the log is empty, is sampled, or lacks the field that a rule goes by.

// checkLogs makes the impact partial where an empty or a sampled log could hide ordinary clients
// whom the change would stop.
func (r *replay) checkLogs(ctx context.Context, found gathered, who roster) {
	stopsByRule := !r.reach.Requests.Empty() || len(r.reach.Refused) > 0
	stopsByRate := !r.reach.RateCounted.Empty()
	if !r.reach.Stops || (!stopsByRule && !stopsByRate) || r.noLogs || r.namesOnlyAttackers(who) {
		return
	}
	sites := slices.DeleteFunc(r.pairs(), func(site Pair) bool { return !site.hasLogs() || !r.mayStopRequestsTo(site) })
	if len(sites) == 0 {
		return
	}
	survey := triage.SurveyOf(ctx, r.Gatherer, r.traffic)
	records := survey.Records()
	for _, sample := range slices.Concat(found.access, found.rateCounted) {
		records = append(records, sample.Record)
	}
	// weights has the largest weight among each site's records. A site that has none is missing.
	weights := map[object.Ref]float64{}
	for _, record := range records {
		site := record.LoadBalancerRef()
		weights[site] = max(weights[site], record.Weight())
	}

	var withoutRecords []object.Ref
	largestWeight := 1.0
	for _, site := range sites {
		weight, hasRecords := weights[site.Before.Ref]
		if !hasRecords {
			withoutRecords = append(withoutRecords, site.Before.Ref)
		}
		weight = max(weight, 1/survey.Logging(site.Before.Namespace, site.Before.Name).SampleRate)
		largestWeight = max(largestWeight, weight)
		if stopsByRate {
			for _, limit := range site.changedLimits() {
				r.checkBurstsAreVisible(limit, weight)
			}
		}
	}
	r.checkEmptyLogs(ctx, withoutRecords)
	//guard:impact-sampled largestWeight > 1 => false
	if stopsByRule && largestWeight > 1 {
		// Of the clients with three times that many requests, 5% have no record.
		r.markPartial("XC logs only 1 request in %.0f, so a client with up to %.0f requests may have left no record", largestWeight, 3*largestWeight)
	}
}

// checkEmptyLogs is for the sites of which no record was read. Such a site may only be too quiet
// to be among its namespace's newest records, so XC is asked whether it has any.
func (r *replay) checkEmptyLogs(ctx context.Context, sites []object.Ref) {
	if len(sites) == 0 {
		return
	}
	withTraffic, err := evidence.SitesInUse(ctx, r.View, evidence.On(r.traffic.Window, sites...))
	if err != nil {
		r.markUnread(logs.AccessLogs.Source, err)
		return
	}
	var empty []string
	for _, site := range sites {
		if !slices.Contains(withTraffic, site) {
			empty = append(empty, site.Name)
		}
	}
	if len(empty) > 0 {
		r.markPartial("the access logs of %s hold no ordinary request, so they cannot show whom it would stop", nameSites(empty))
	}
}

// checkSearches replays the newest ordinary records that the searches did not find, which
// should be unaffected. They are not if they lack the field that was searched by, or if XC
// does not know that field: it answers either with no records and no error.
func (r *replay) checkSearches(ctx context.Context, found gathered) {
	if !r.reach.Stops || r.reach.Requests.Empty() || len(r.sites) == 0 || found.read < found.total {
		return
	}
	foundAddresses := map[string]bool{}
	for _, q := range found.requests {
		foundAddresses[q.IP] = true
	}
	newest := r.onOwnSites(triage.SurveyOf(ctx, r.Gatherer, r.traffic).Records())
	lackingField := 0
	for _, record := range newest {
		if foundAddresses[record.IP] || record.Blocked() {
			continue
		}
		c := r.compare(requestOfRecord(record), r.View.Now)
		if c.verdictBefore() != waap.Allowed {
			continue
		}
		switch c.verdictAfter() {
		case waap.Blocked:
			r.markPartial("XC's search for these clients missed some that are among its newest records")
			r.stopped = append(r.stopped, flipOf(c.request))
		case waap.Unknown:
			lackingField++
		case waap.Allowed:
		}
	}
	if lackingField > 0 {
		r.markPartial("%d of the %s lack what the rule matches by", lackingField, prose.Count(len(newest), "newest record"))
	}
}

// onOwnSites removes the records of other sites, which a search of a whole namespace also returns.
func (r *replay) onOwnSites(records []logs.Access) []logs.Access {
	return slices.DeleteFunc(records, func(record logs.Access) bool { return !r.traffic.Has(record.Namespace, record.LoadBalancer) })
}
