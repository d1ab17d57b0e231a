package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// checkLogs finds where the access log could hide ordinary clients whom the change would stop.
// A client that has no record is not shown to be absent if the log is empty, is sampled, or
// lacks the field by which the change picks its clients.
func (r *replay) checkLogs(ctx context.Context, l logged, who people) {
	byRequest := !r.reach.Requests.Empty() || len(r.reach.Refused) > 0
	byRate := !r.reach.RateCounted.Empty()
	if !r.reach.Stops || len(r.sites) == 0 || (!byRequest && !byRate) || r.noLogs || r.namesOnlyAttackers(who) {
		return
	}
	survey := triage.SurveyOf(ctx, r.Gatherer, r.traffic)
	empty := len(l.access)+len(l.metered) == 0
	sampleRate := 1.0
	for _, site := range r.sites {
		logging := survey.Logging(site.Before.Namespace, site.Before.Name)
		empty = empty && logging.Empty
		sampleRate = min(sampleRate, logging.SampleRate)
	}
	if empty {
		r.miss("the access logs hold no ordinary request, so they cannot show whom it would stop")
	}
	if byRate {
		r.checkBursts(survey, 1/sampleRate)
	}
	if !byRequest {
		return
	}
	for _, s := range l.access {
		sampleRate = min(sampleRate, 1/s.Record.Weight())
	}
	//guard:impact-sampled sampleRate < 1 => false
	if sampleRate < 1 {
		// Of the clients with three times that many requests, 5% have no record.
		r.miss("XC logs only 1 request in %.0f, so a client with up to %.0f requests may have left no record", 1/sampleRate, 3/sampleRate)
	}
}

// checkSearches replays the newest ordinary records that the searches did not find, which
// should be unaffected. They are not if they lack the field that was searched by, or if XC
// does not know its key: it answers either with no records and no error.
func (r *replay) checkSearches(ctx context.Context, l logged) {
	if !r.reach.Stops || r.reach.Requests.Empty() || len(r.sites) == 0 || l.read < l.total {
		return
	}
	found := map[string]bool{}
	for _, q := range l.requests {
		found[q.IP] = true
	}
	records := r.ownRecords(triage.SurveyOf(ctx, r.Gatherer, r.traffic))
	undecided := 0
	for _, a := range records {
		if found[a.IP] || a.Blocked() {
			continue
		}
		q := request{Request: a.Request, access: a}
		before, after := r.decisions(q, r.View.Now)
		switch {
		case r.resolveVerdict(q, before, true) != waap.Allowed:
		case r.resolveVerdict(q, after, false) == waap.Blocked:
			r.miss("XC's search for these clients missed some that are among its newest records")
			r.stopped = append(r.stopped, flip{request: q, requests: q.weight()})
		case r.resolveVerdict(q, after, false) == waap.Unknown:
			undecided++
		}
	}
	if undecided > 0 {
		r.miss("%d of the %s lack what the rule matches by", undecided, prose.Count(len(records), "newest record"))
	}
}

// checkBursts is for a new limit that a client could pass with hardly a record to show for it.
func (r *replay) checkBursts(survey *triage.Survey, requestsPerRecord float64) {
	for _, limit := range r.changedLimits(r.ownRecords(survey)) {
		r.tooThinFor(limit, requestsPerRecord)
	}
}

// tooThinFor reports, and notes, that records which each stand for so many requests cannot show a burst.
func (r *replay) tooThinFor(limit waap.Limit, requestsPerRecord float64) bool {
	tooThin := requestsPerRecord > 1 && requestsPerRecord*minRecords > float64(limit.Requests)
	if tooThin {
		r.miss("XC logs only 1 request in %.0f, too few to show bursts of %s", requestsPerRecord, prose.Count(limit.Requests, "request"))
	}
	return tooThin
}

func (r *replay) ownRecords(survey *triage.Survey) []logs.Access {
	return slices.DeleteFunc(survey.Records(), func(a logs.Access) bool { return !r.traffic.Has(a.Namespace, a.LoadBalancer) })
}

// proxyNote warns that a rule on addresses does not see a proxied site's visitors.
func (r *replay) proxyNote(ctx context.Context) string {
	if len(r.sites) == 0 || !r.reach.GoesByAddress() {
		return ""
	}
	survey := triage.SurveyOf(ctx, r.Gatherer, r.traffic)
	var proxied []string
	for _, site := range r.pairs() {
		if survey.Logging(site.Before.Namespace, site.Before.Name).Proxied {
			proxied = append(proxied, site.Before.Name)
		}
	}
	if len(proxied) == 0 {
		return ""
	}
	return " Most requests to " + nameSites(proxied) + " come through a proxy, and XC's rules see only the proxy's address:" +
		" a rule for a visitor's own address does nothing there, and one for the proxy's hits everyone behind it."
}
