package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// members are those that every tenant's records should have. A bar separates the
// different names of one member.
var members = map[*logs.Source]string{
	events: `time|@timestamp req_id vh_name src_ip country asn method domain|authority req_path user_agent sec_event_type action|waf_action|waf_mode`,
	accessLogs: `time|@timestamp req_id vh_name src_ip country asn method domain|original_authority req_path rsp_code rsp_code_details
		user_agent sample_rate total_duration_seconds|time_to_last_downstream_tx_byte`,
	logs.Incidents.Source:       "time|@timestamp incident_id incident_type intent last_status",
	logs.SuspiciousUsers.Source: "time|@timestamp src_ip threat_level suspicion_score",
	logs.AuditLogs.Source:       "time|@timestamp user method req_path rsp_code",
	logs.AlertHistory.Source:    "startsAt|time|@timestamp alertname severity status|status.state",
}

// signatureMembers are those of an event in which a signature matched.
const signatureMembers = `recommended_action|calculated_action enforcement_mode violation_rating app_firewall_name|app_firewall_info.name
	req_headers signatures.id signatures.context signatures.state signatures.accuracy`

func recordFields(_ context.Context, p *prober) []Result {
	return p.inEachLog(everyLog, func(s sample) []Result {
		if s.Source == accessLogs { // XC may leave out what is false
			blocked := filter(s.records, func(r logs.Bare) bool { return r.Access().Blocked() })
			return append(checkPresent(s.records, members[accessLogs]), checkPresent(blocked, "has_sec_event")...)
		}
		if s.Source != events {
			return checkPresent(s.records, members[s.Source])
		}
		// A malicious user's summary is an event too, and is about no request.
		requests := filter(s.records, func(r logs.Bare) bool { return r.Event().Type != "malicious_user" })
		matched := filter(requests, func(r logs.Bare) bool { return len(r.Event().Signatures) > 0 })
		return append(checkPresent(requests, members[events]), checkPresent(matched, signatureMembers)...)
	})
}

func checkPresent(records []logs.Bare, members string) (results []Result) {
	for member := range strings.FieldsSeq(members) {
		names := strings.Split(member, "|")
		n := len(filter(records, func(r logs.Bare) bool { return slices.ContainsFunc(names, r.Has) }))
		r := confirmedIf(n > 0, "%d of %d records have it", n, len(records))
		if len(records) == 0 {
			r = noData("no sampled record is of the kind that has it")
		}
		results = append(results, r.forCase(names[0]))
	}
	return results
}

// virtualHosts checks that a record's vh_name names a load balancer. It uses only the records
// for a domain whose load balancer has not changed since.
func virtualHosts(ctx context.Context, p *prober) []Result {
	return p.inEachLog([]*logs.Source{accessLogs}, func(s sample) []Result {
		names := map[string]bool{}
		changed := map[string]time.Time{}
		err := p.XC.Each(ctx, loadBalancers(s.Namespace), func(_ context.Context, lb xc.Object) error {
			var spec struct {
				Domains []string `json:"domains"`
			}
			err := lb.Decode(&spec)
			names[waap.VirtualHostPrefix+lb.Name] = true
			for _, domain := range spec.Domains {
				host := waap.Hostname(domain)
				if !lb.Changed().Before(changed[host]) {
					changed[host] = lb.Changed()
				}
			}
			return err
		})
		if err != nil {
			return []Result{readFailed(err)}
		}
		var compared, unknownHost int
		for _, r := range s.records {
			since, served := changed[waap.Hostname(r.Access().Domain)]
			if served && r.Time.After(since.Add(arrivalDelay)) {
				compared++
				if !names[strings.Join(r.RawValues("vh_name"), "")] {
					unknownHost++
				}
			}
		}
		if compared == 0 {
			return []Result{noData("no sampled record is for a load balancer's own domain, since its last change")}
		}
		return []Result{confirmedIf(unknownHost == 0, "of %d records for a load balancer's domain, %d name no load balancer", compared, unknownHost)}
	})
}

func eventsComplete(ctx context.Context, p *prober) []Result {
	const (
		maxCompared  = 5
		maxTimeApart = 10 * time.Second
	)
	return p.inEachLog([]*logs.Source{accessLogs}, func(s sample) []Result {
		flagged := filter(s.records, func(r logs.Bare) bool {
			// The two records of a slow request may be far apart.
			return raisedEvent(r) && r.Access().Millis < float64(maxTimeApart.Milliseconds())/2
		})
		if len(flagged) == 0 {
			return []Result{noData("no sampled request raised an event")}
		}
		q := requestRun{sample: s}
		t := s.Trial
		t.Source = events
		var compared, found int
		for _, r := range flagged[:min(len(flagged), maxCompared)] {
			// Without a filter, so that this does not also depend on an assumption about a search key.
			page := q.search(ctx, t.Between(r.Time.Add(-maxTimeApart), r.Time.Add(maxTimeApart)), logs.PageSize)
			id := r.Access().ID
			switch {
			case id == "": // it cannot be looked for
			case slices.ContainsFunc(page.Records, func(e logs.Bare) bool { return e.Event().ID == id }):
				compared++
				found++
			case page.Total <= len(page.Records):
				compared++
			}
		}
		if compared == 0 {
			return []Result{q.conclude(noData("the requests have no ID, or too many events are around them"))}
		}
		return []Result{q.conclude(confirmedIf(found == compared, "%d of %d requests have their event", found, compared))}
	})
}

func signatureStates(_ context.Context, p *prober) []Result {
	return p.inEachLog([]*logs.Source{events}, func(s sample) []Result {
		var stoppedByEnabled, withoutEnabled, stoppedWithoutEnabled int
		for _, r := range s.records {
			e := r.Event()
			// Only where no other finding could have stopped it.
			otherCause := len(e.ThreatCampaigns) > 0 || e.Bot.Class != "" || strings.EqualFold(e.Risk, "high")
			switch {
			case e.Type != logs.TypeWAF || otherCause || len(e.Signatures)+len(e.Violations) == 0: // it shows nothing
			case len(e.Causes()) > 0 && e.Stops():
				stoppedByEnabled++
			case len(e.Causes()) > 0: // an enabled detection that did not stop it shows nothing
			case e.Stops():
				withoutEnabled++
				stoppedWithoutEnabled++
			default:
				withoutEnabled++
			}
		}
		if stoppedWithoutEnabled == 0 && (withoutEnabled == 0 || stoppedByEnabled == 0) {
			return []Result{noData("it takes an event with only staged or suppressed detections, and one that an enabled detection stops")}
		}
		return []Result{confirmedIf(stoppedWithoutEnabled == 0, "%d of %d events with no enabled detection stop their request, as do %d with one", stoppedWithoutEnabled, withoutEnabled, stoppedByEnabled)}
	})
}

func matchingInfo(_ context.Context, p *prober) []Result {
	return p.inEachLog([]*logs.Source{events}, func(s sample) []Result {
		var all []logs.Finding
		for _, r := range s.records {
			all = append(all, r.Event().Signatures...)
		}
		if len(all) == 0 {
			return []Result{noData("no sampled event has a signature")}
		}
		n := len(filter(all, func(f logs.Finding) bool { return f.RawMatched() != "" }))
		return []Result{confirmedIf(n > 0, "%d of %d signatures point at their match", n, len(all))}
	})
}

func auditWrites(ctx context.Context, p *prober) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		w := p.longestWindow(logs.AuditLogs.Source)
		if site.Changed.Before(w.Start) || site.Changed.After(w.End) {
			return noData("no sampled load balancer was changed lately")
		}
		writes, err := p.writesAround(ctx, site)
		if err != nil {
			return readFailed(err)
		}
		return confirmedIf(len(writes) > 0, "the log has %s to a load balancer at the time of its last change", prose.Count(len(writes), "write"))
	})
}

func auditBodies(ctx context.Context, p *prober) []Result {
	return p.onFirstSiteWithData(func(site *waap.Site) Result {
		writes, err := p.writesAround(ctx, site)
		if err != nil {
			return readFailed(err)
		}
		if len(writes) == 0 {
			return noData("the log has no write to a sampled load balancer")
		}
		n := len(filter(writes, func(w logs.Write) bool { return w.RawBody() != nil }))
		return confirmedIf(n > 0, "%d of %d writes have their body", n, len(writes))
	})
}

// writesAround returns the logged writes to a load balancer at the time of its last change.
// The record of a creation names its object only if it has a body.
func (p *prober) writesAround(ctx context.Context, site *waap.Site) ([]logs.Write, error) {
	if site.Changed.Before(p.longestWindow(logs.AuditLogs.Source).Start) {
		return nil, nil
	}
	search := logs.WriteSearch{Namespace: site.Namespace, Window: logs.Last(2*time.Minute, site.Changed.Add(time.Minute)), Near: []object.Ref{site.Ref}, Bodies: true}
	found, err := search.Read(ctx, p.XC, logs.PageSize)
	return filter(found.Records, func(w logs.Write) bool {
		return w.Verb != logs.Deleted && w.Target.Kind == site.Kind && cmp.Or(w.Target.Name, site.Name) == site.Name
	}), err
}
