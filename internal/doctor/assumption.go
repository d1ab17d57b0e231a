package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// An Assumption is a belief about XC that can be tested by reading alone.
type Assumption struct {
	ID    string
	Claim string
	// IfWrong says what depends on it.
	IfWrong string

	try func(context.Context, *prober) []Result
}

// Assumptions returns all that [Probe] tests.
func Assumptions() []Assumption {
	return []Assumption{
		{
			"filter-keys", "Each key that the server filters by finds the records with that value, and no others",
			"XC answers an unknown key with no hits. A search by it finds nothing, and an analysis that uses it misses evidence", filterKeys,
		},
		{
			"negative-filters", "A negated filter finds all other records, also those that lack its key",
			"Evidence that is read again without a flood lacks records", negativeFilters,
		},
		{
			"analysis-filters", "Records can be found by a client in x_forwarded_for, by the start of a signature's context, and by whether they raised an event",
			"More judgements are unclear and more impacts partial, so more plans are high risk", analysisFilters,
		},
		{
			"query-syntax", "XC reads every form of query that the server writes: expressions, commas and braces in a value, and a key twice",
			"Filters that need that form find too little or too much", querySyntax,
		},
		{
			"query-anchoring", "An expression in a query must match the whole value",
			"Searches drop the extra records, but counts are too high and a negated filter drops too much", queryAnchoring,
		},
		{
			"window-ends", "A window includes both of its ends, to the millisecond",
			"A window that is searched in parts loses or repeats records at the joins", windowEnds,
		},
		{
			"long-windows", "XC searches as far back as it keeps a log, or refuses in words that give its limit",
			"A long search fails, and is not split", longWindows,
		},
		{
			"order", "Records come newest first, or oldest first on request",
			"A page is not the newest, and the start of monitoring is misdated", order,
		},
		{
			"paging", "Scrolling gives every record once",
			"Evidence that is called complete is not", paging,
		},
		{
			"totals", "total_hits does not stop at 10,000",
			"Large counts are too low", totals,
		},
		{
			"aggregations", "Aggregations count the same records as a search, by value, by client and over time",
			"Rankings, timelines and numbers of clients are wrong", aggregations,
		},
		{
			"record-fields", "Records have the members that the server reads",
			"Results lack that member, and judgements that need it lose evidence", recordFields,
		},
		{
			"virtual-hosts", "A load balancer's records carry its name in vh_name, after ves-io-http-loadbalancer-",
			"Its traffic is missing from readiness and from a plan's impact", virtualHosts,
		},
		{
			"events-complete", "A request whose access log has has_sec_event has a security event with the same req_id",
			"Counts of events, which are taken to be unsampled, are too low", eventsComplete,
		},
		{
			"signature-states", "A detection whose state is not Enabled does not block",
			"An exclusion leaves out a signature that blocks, and readiness misses it", signatureStates,
		},
		{
			"matching-info", "A signature's matching_info gives the offset and length of the match",
			"No matched characters are shown, and false positives are harder to tell from attacks", matchingInfo,
		},
		{
			"audit-writes", "The audit log has a write under its object's path",
			"Changes are missing from a site's history, and readiness misdates them", auditWrites,
		},
		{
			"audit-bodies", "The audit log's record of a write holds the object that was sent",
			"A site's history says who and when, and not which fields", auditBodies,
		},
		{
			"list-specs", "A list with report_fields holds the same specs as a read of each object",
			"If they are absent, each object costs a request. If they differ, findings about the fleet are wrong", listSpecs,
		},
		{
			"resource-version", "A read gives resource_version, beside the replace form too",
			"An edit in the moment between the last read and a write is overwritten", resourceVersion,
		},
		{
			"referrers", "An object's referring_objects has the load balancers that use it",
			"A plan that changes a shared object misses sites that it affects", referrers,
		},
		{
			"cdn-referrers", "A firewall's referring_objects has the CDN load balancers that use it",
			"A plan that changes the firewall misses the CDN sites that it affects", cdnReferrers,
		},
		{
			"cdn-logs", "No request to a CDN load balancer is logged under the name of an HTTP load balancer",
			"Its traffic is taken for that of an HTTP load balancer with the same name", cdnLogs,
		},
		{
			"metrics", "A load balancer with traffic has a request rate under its virtual host's name",
			"Its performance shows no traffic", metrics,
		},
		{
			"metrics-all-sites", "A query for metrics that names no load balancer gives all those of the namespace",
			"The briefing misses floods and lost traffic", metricsOfAllSites,
		},
		{
			"metrics-range", "A metric's point is the average over its range, also where that is longer than its step",
			"The briefing misjudges the last hour's traffic", metricsRange,
		},
		{
			"signature-releases", "A load balancer with a firewall lists dated signature releases",
			"The signature version and coverage are unknown", signatureReleases,
		},
		{
			"model", "The server's model decides logged requests as policy_hits says that XC did",
			"Traces, posture, impact and guarantees may be wrong about that control", model,
		},
		{
			"rule-anchoring", "The expressions of service policies all match a whole value, or all match a part",
			"A verdict that is the same under both readings is called certain, and may not be", ruleAnchoring,
		},
	}
}

// A Verdict is what a tenant showed.
type Verdict string

// The verdicts.
const (
	Confirmed Verdict = "confirmed"
	Refuted   Verdict = "refuted"
	NoData    Verdict = "no_data"
)

// A Result is the verdict on one case of an assumption.
type Result struct {
	Assumption string `json:"assumption"`
	// Log and Case say which, where there are several.
	Log      string  `json:"log,omitempty"`
	Case     string  `json:"case,omitempty"`
	Verdict  Verdict `json:"verdict"`
	Evidence string  `json:"evidence"`
}

// Probe tries every assumption. It makes a few hundred requests at most, however large the tenant.
func Probe(ctx context.Context, view *tenant.View) (results []Result) {
	all := Assumptions()
	tried := progress.Start(ctx, "trying assumptions", len(all))
	p := newProber(ctx, view)
	for _, a := range all {
		for _, r := range a.try(ctx, p) {
			r.Assumption = a.ID
			results = append(results, r)
		}
		tried()
	}
	return results
}

func confirmed(evidence string, args ...any) Result {
	return Result{Verdict: Confirmed, Evidence: fmt.Sprintf(evidence, args...)}
}

func refuted(evidence string, args ...any) Result {
	return Result{Verdict: Refuted, Evidence: fmt.Sprintf(evidence, args...)}
}

func confirmedIf(holds bool, evidence string, args ...any) Result {
	if holds {
		return confirmed(evidence, args...)
	}
	return refuted(evidence, args...)
}

func noData(why string) Result { return Result{Verdict: NoData, Evidence: why} }

// readFailed is the result of an experiment that could not read. It gives only the error's code:
// the text of an error may hold names and values.
func readFailed(err error) Result {
	return noData("a read failed with " + string(fault.From(err).Code))
}

// forCase names the case that the result is about.
func (r Result) forCase(name string) Result {
	r.Case = name
	return r
}

// refutedIfRejected is the result of an experiment whose request failed, though a plainer one
// succeeded. If XC found fault with the request itself, that refutes the assumption.
func refutedIfRejected(err error) Result {
	const badRequest = 400
	refusal, ok := errors.AsType[*xc.Refusal](err)
	if ok && refusal.Status == badRequest {
		return refuted("XC refused the request with 400")
	}
	return readFailed(err)
}
