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

func recordFields(_ context.Context, l *prober) []Result {
	return l.inEachLog(everyLog, func(s sample) []Result {
		if s.Source == accessLogs { // XC may leave out what is false
			blocked := filter(s.records, func(r logs.Bare) bool { return r.Access().Blocked() })
			return append(present(s.records, members[accessLogs]), present(blocked, "has_sec_event")...)
		}
		if s.Source != events {
			return present(s.records, members[s.Source])
		}
		// A malicious user's summary is an event too, and is about no request.
		requests := filter(s.records, func(r logs.Bare) bool { return r.Event().Type != "malicious_user" })
		matched := filter(requests, func(r logs.Bare) bool { return len(r.Event().Signatures) > 0 })
		return append(present(requests, members[events]), present(matched, signatureMembers)...)
	})
}

func present(records []logs.Bare, members string) (results []Result) {
	for member := range strings.FieldsSeq(members) {
		names := strings.Split(member, "|")
		n := len(filter(records, func(r logs.Bare) bool { return slices.ContainsFunc(names, r.Has) }))
		r := confirmedIf(n > 0, "%d of %d records have it", n, len(records))
		if len(records) == 0 {
			r = noData("no sampled record is of the kind that has it")
		}
		results = append(results, r.of(names[0]))
	}
	return results
}

// virtualHosts takes the records for a domain that a load balancer has served since before they were made.
func virtualHosts(ctx context.Context, l *prober) []Result {
	return l.inEachLog([]*logs.Source{accessLogs}, func(s sample) []Result {
		names := map[string]bool{}
		changed := map[string]time.Time{}
		err := l.XC.Each(ctx, loadBalancers(s.Namespace), func(_ context.Context, lb xc.Object) error {
			var spec struct {
				Domains []string `json:"domains"`
			}
			err := lb.Decode(&spec)
			names[waap.VirtualHostPrefix+lb.Name] = true
			for _, domain := range spec.Domains {
				if host := waap.Hostname(domain); !lb.Changed().Before(changed[host]) {
					changed[host] = lb.Changed()
				}
			}
			return err
		})
		if err != nil {
			return []Result{unread(err)}
		}
		var compared, strange int
		for _, r := range s.records {
			if since, served := changed[waap.Hostname(r.Access().Domain)]; served && r.Time.After(since.Add(arrival)) {
				compared++
				if !names[strings.Join(r.RawValues("vh_name"), "")] {
					strange++
				}
			}
		}
		if compared == 0 {
			return []Result{noData("no sampled record is for a load balancer's own domain, since its last change")}
		}
		return []Result{confirmedIf(strange == 0, "of %d records for a load balancer's domain, %d name no load balancer", compared, strange)}
	})
}

func eventsComplete(ctx context.Context, l *prober) []Result {
	const most, near = 5, 10 * time.Second
	return l.inEachLog([]*logs.Source{accessLogs}, func(s sample) []Result {
		flagged := filter(s.records, func(r logs.Bare) bool {
			// The two records of a slow request may be far apart.
			return slices.Contains(r.RawValues("has_sec_event"), "true") && r.Access().Millis < float64(near.Milliseconds())/2
		})
		if len(flagged) == 0 {
			return []Result{noData("no sampled request raised an event")}
		}
		q := inquiry{sample: s}
		t := s.Trial
		t.Source = events
		var compared, found int
		for _, r := range flagged[:min(len(flagged), most)] {
			// Without a filter, so that this does not rest on a key.
			page := q.search(ctx, t.Between(r.Time.Add(-near), r.Time.Add(near)), logs.PageSize)
			id := r.Access().ID
			switch {
			case id == "":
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

func signatureStates(_ context.Context, l *prober) []Result {
	return l.inEachLog([]*logs.Source{events}, func(s sample) []Result {
		var controls, idle, stopped int
		for _, r := range s.records {
			e := r.Event()
			// Only where no other finding could have stopped it.
			otherCause := len(e.ThreatCampaigns) > 0 || e.Bot.Class != "" || strings.EqualFold(e.Risk, "high")
			switch {
			case e.Type != logs.TypeWAF || otherCause || len(e.Signatures)+len(e.Violations) == 0:
			case len(e.Causes()) > 0 && e.Stops():
				controls++
			case len(e.Causes()) > 0:
			case e.Stops():
				idle++
				stopped++
			default:
				idle++
			}
		}
		if stopped == 0 && (idle == 0 || controls == 0) {
			return []Result{noData("it takes an event with only staged or suppressed detections, and one that an enabled detection stops")}
		}
		return []Result{confirmedIf(stopped == 0, "%d of %d events with no enabled detection stop their request, as do %d with one", stopped, idle, controls)}
	})
}

func matchingInfo(_ context.Context, l *prober) []Result {
	return l.inEachLog([]*logs.Source{events}, func(s sample) []Result {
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

func auditWrites(ctx context.Context, l *prober) []Result {
	return l.withSite(func(site *waap.Site) Result {
		if w := l.longest(logs.AuditLogs.Source); site.Changed.Before(w.Start) || site.Changed.After(w.End) {
			return noData("no sampled load balancer was changed lately")
		}
		writes, err := l.writesAround(ctx, site)
		if err != nil {
			return unread(err)
		}
		return confirmedIf(len(writes) > 0, "the log has %s to a load balancer at the time of its last change", prose.Count(len(writes), "write"))
	})
}

func auditBodies(ctx context.Context, l *prober) []Result {
	return l.withSite(func(site *waap.Site) Result {
		writes, err := l.writesAround(ctx, site)
		if err != nil {
			return unread(err)
		}
		if len(writes) == 0 {
			return noData("the log has no write to a sampled load balancer")
		}
		n := len(filter(writes, func(w logs.Write) bool { return w.RawBody() != nil }))
		return confirmedIf(n > 0, "%d of %d writes have their body", n, len(writes))
	})
}

// writesAround returns the logged writes to a load balancer at the time of its last change.
// That of its creation has no name unless it has a body.
func (l *prober) writesAround(ctx context.Context, site *waap.Site) ([]logs.Write, error) {
	if site.Changed.Before(l.longest(logs.AuditLogs.Source).Start) {
		return nil, nil
	}
	search := logs.WriteSearch{Namespace: site.Namespace, Window: logs.Last(2*time.Minute, site.Changed.Add(time.Minute)), Near: []object.Ref{site.Ref}, Bodies: true}
	found, err := search.Read(ctx, l.XC, logs.PageSize)
	return filter(found.Records, func(w logs.Write) bool {
		return w.Verb != logs.Deleted && w.Target.Kind == site.Kind && cmp.Or(w.Target.Name, site.Name) == site.Name
	}), err
}
