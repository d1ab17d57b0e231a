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
			ID:      "filter-keys",
			Claim:   "Each key that the server filters by finds the records with that value, and no others",
			IfWrong: "XC answers an unknown key with no hits. A search by it finds nothing, and an analysis that uses it misses evidence",
			try:     filterKeys,
		},
		{
			ID:      "negative-filters",
			Claim:   "A negated filter finds all other records, also those that lack its key",
			IfWrong: "Evidence that is read again without a flood lacks records",
			try:     negativeFilters,
		},
		{
			ID:      "analysis-filters",
			Claim:   "Records can be found by a client in x_forwarded_for, by the start of a signature's context, and by whether they raised an event",
			IfWrong: "More judgements are unclear and more impacts partial, so more plans are high risk",
			try:     analysisFilters,
		},
		{
			ID:      "query-syntax",
			Claim:   "XC reads every form of query that the server writes: expressions, commas and braces in a value, and a key twice",
			IfWrong: "Filters that need that form find too little or too much",
			try:     querySyntax,
		},
		{
			ID:      "query-anchoring",
			Claim:   "An expression in a query must match the whole value",
			IfWrong: "Searches drop the extra records, but counts are too high and a negated filter drops too much",
			try:     queryAnchoring,
		},
		{
			ID:      "window-ends",
			Claim:   "A window includes both of its ends, to the millisecond",
			IfWrong: "A window that is searched in parts loses or repeats records at the joins",
			try:     windowEnds,
		},
		{
			ID:      "long-windows",
			Claim:   "XC searches as far back as it keeps a log, or refuses in words that give its limit",
			IfWrong: "A long search fails, and is not split",
			try:     longWindows,
		},
		{
			ID:      "order",
			Claim:   "Records come newest first, or oldest first on request",
			IfWrong: "A page is not the newest, and the start of monitoring is misdated",
			try:     order,
		},
		{
			ID:      "paging",
			Claim:   "Scrolling gives every record once",
			IfWrong: "Evidence that is called complete is not",
			try:     paging,
		},
		{
			ID:      "totals",
			Claim:   "total_hits does not stop at 10,000",
			IfWrong: "Large counts are too low",
			try:     totals,
		},
		{
			ID:      "aggregations",
			Claim:   "Aggregations count the same records as a search, by value, by client and over time",
			IfWrong: "Rankings, timelines and numbers of clients are wrong",
			try:     aggregations,
		},
		{
			ID:      "record-fields",
			Claim:   "Records have the members that the server reads",
			IfWrong: "Results lack that member, and judgements that need it lose evidence",
			try:     recordFields,
		},
		{
			ID:      "virtual-hosts",
			Claim:   "A load balancer's records carry its name in vh_name, after ves-io-http-loadbalancer-",
			IfWrong: "Its traffic is missing from readiness and from a plan's impact",
			try:     virtualHosts,
		},
		{
			ID:      "events-complete",
			Claim:   "A request whose access log has has_sec_event has a security event with the same req_id",
			IfWrong: "Counts of events, which are taken to be unsampled, are too low",
			try:     eventsComplete,
		},
		{
			ID:      "signature-states",
			Claim:   "A detection whose state is not Enabled does not block",
			IfWrong: "An exclusion leaves out a signature that blocks, and readiness misses it",
			try:     signatureStates,
		},
		{
			ID:      "matching-info",
			Claim:   "A signature's matching_info gives the offset and length of the match",
			IfWrong: "No matched characters are shown, and false positives are harder to tell from attacks",
			try:     matchingInfo,
		},
		{
			ID:      "audit-writes",
			Claim:   "The audit log has a write under its object's path",
			IfWrong: "Changes are missing from a site's history, and readiness misdates them",
			try:     auditWrites,
		},
		{
			ID:      "audit-bodies",
			Claim:   "The audit log's record of a write holds the object that was sent",
			IfWrong: "A site's history says who and when, and not which fields",
			try:     auditBodies,
		},
		{
			ID:      "list-specs",
			Claim:   "A list with report_fields holds the same specs as a read of each object",
			IfWrong: "If they are absent, each object costs a request. If they differ, findings about the fleet are wrong",
			try:     listSpecs,
		},
		{
			ID:      "resource-version",
			Claim:   "A read gives resource_version, beside the replace form too",
			IfWrong: "An edit in the moment between the last read and a write is overwritten",
			try:     resourceVersion,
		},
		{
			ID:      "referrers",
			Claim:   "An object's referring_objects has the load balancers that use it",
			IfWrong: "A plan that changes a shared object misses sites that it affects",
			try:     referrers,
		},
		{
			ID:      "cdn-referrers",
			Claim:   "A firewall's referring_objects has the CDN load balancers that use it",
			IfWrong: "A plan that changes the firewall misses the CDN sites that it affects",
			try:     cdnReferrers,
		},
		{
			ID:      "cdn-logs",
			Claim:   "No request to a CDN load balancer is logged under the name of an HTTP load balancer",
			IfWrong: "Its traffic is taken for that of an HTTP load balancer with the same name",
			try:     cdnLogs,
		},
		{
			ID:      "metrics",
			Claim:   "A load balancer with traffic has a request rate under its virtual host's name",
			IfWrong: "Its performance shows no traffic",
			try:     metrics,
		},
		{
			ID:      "metrics-all-sites",
			Claim:   "A query for metrics that names no load balancer gives all those of the namespace",
			IfWrong: "The briefing misses floods and lost traffic",
			try:     metricsOfAllSites,
		},
		{
			ID:      "metrics-range",
			Claim:   "A metric's point is the average over its range, also where that is longer than its step",
			IfWrong: "The briefing misjudges the last hour's traffic",
			try:     metricsRange,
		},
		{
			ID:      "signature-releases",
			Claim:   "A load balancer with a firewall lists dated signature releases",
			IfWrong: "The signature version and coverage are unknown",
			try:     signatureReleases,
		},
		{
			ID:      "model",
			Claim:   "The server's model decides logged requests as policy_hits says that XC did",
			IfWrong: "Traces, posture, impact and guarantees may be wrong about that control",
			try:     model,
		},
		{
			ID:      "rule-anchoring",
			Claim:   "The expressions of service policies all match a whole value, or all match a part",
			IfWrong: "A verdict that is the same under both readings is called certain, and may not be",
			try:     ruleAnchoring,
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
	// Log and Case name the log and the case, for an assumption that is tried on several.
	Log      string  `json:"log,omitempty"`
	Case     string  `json:"case,omitempty"`
	Verdict  Verdict `json:"verdict"`
	Evidence string  `json:"evidence"`
}

// Probe tries every assumption. It makes a few hundred requests at most, however large the tenant.
func Probe(ctx context.Context, view *tenant.View) (results []Result) {
	all := Assumptions()
	countOneDone := progress.Start(ctx, "trying assumptions", len(all))
	p := newProber(ctx, view)
	for _, a := range all {
		for _, r := range a.try(ctx, p) {
			r.Assumption = a.ID
			results = append(results, r)
		}
		countOneDone()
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
