package sim

import (
	"maps"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func (w *week) ago(age time.Duration) string { return timestamp(w.now.Add(-age)) }

// suspiciousUsers logs what XC concludes about the attacker. The periodic summaries
// also turn up among the security events, though they are not requests.
func (w *week) suspiciousUsers() {
	about := func(age time.Duration, extra Doc) Doc {
		doc := Doc{
			"time": w.ago(age), "@timestamp": w.ago(age), "vh_name": virtualHostPrefix + "shop", "site": "fr4-fra",
			"src_ip": AttackerIP, "country": "NL", "city": "UNKNOWN", "asn": "EXAMPLE-NET(64510)",
		}
		maps.Copy(doc, extra)
		return doc
	}
	for i, level := range []string{"Low", "Medium", "High"} {
		age := time.Duration(8-2*i) * time.Hour
		summary := Doc{
			"sec_event_type": "malicious_user_sec_event", "suspicion_log_type": "detection", "user": "IP-" + AttackerIP,
			"threat_level": level, "suspicion_score": float64(i+2) / 4, "summary_msg": "WAF security events from this user keep rising.",
			"waf_sec_event_count": 4 * (i + 1), "req_count": 5 * (i + 1),
			"start_time": w.now.Add(-age - 15*time.Second).Unix(), "end_time": w.now.Add(-age).Unix(),
			"method_counts": `{"GET":5,"POST":0}`, "mitigation_activity_info": `{"mum_captcha_challenge":0,"mum_js_challenge":0,"mum_temporarily_blocking":0}`,
		}
		w.add(Events, "prod", about(age, summary))
		w.add(SuspiciousUsers, "prod", about(age, summary))
	}
	w.add(Incidents, "prod", about(4*time.Hour, Doc{
		"incident_id": uuid("incident", 1), "incident_type": "Multiple attack types from one source", "intent": "Vulnerability scan",
		"last_status": "Blocked", "user_id": "IP-" + AttackerIP,
	}))
	w.add(Incidents, "prod", about(5*time.Hour, Doc{
		"incident_id": uuid("incident", 2), "incident_type": "Multiple attack types from one source", "intent": "Injection",
		"last_status": "Allowed", "user_id": "IP-" + AttackerIP, "vh_name": virtualHostPrefix + "api",
	}))
}

// changes dates the last write of some objects, which left them as they are now.
func (w *week) changes(t *Tenant) {
	replaced := func(age time.Duration, user string, kind catalog.Kind, namespace, name string) {
		t.EditAs(user, w.now.Add(-age), kind, namespace, name, func(Doc) {})
	}
	w.earlierVersions(t)
	replaced(5*day, "secops@example.com", catalog.AppFirewall, "prod", "api-waf")
	replaced(4*day, "platform@example.com", catalog.HTTPLoadBalancer, "staging", "preview")
	replaced(3*day, "platform@example.com", catalog.HTTPLoadBalancer, "finance", "ledger")
	replaced(2*day, "secops@example.com", catalog.IPPrefixSet, "prod", "bad-actors")
	replaced(26*time.Hour, "oncall@example.com", catalog.HTTPLoadBalancer, "prod", "shop")
	replaced(outageAge, "platform@example.com", catalog.OriginPool, "prod", "portal-pool")
}

func (w *week) alerts(t *Tenant) {
	alert := func(name, severity, loadBalancer, summary string, since time.Duration) Doc {
		return Doc{
			"labels": Doc{
				"alertname": name, "severity": severity, "group": "Virtual-Host", "namespace": "prod", "tenant": TenantID,
				"identifier": virtualHostPrefix + loadBalancer, "vh_name": virtualHostPrefix + loadBalancer,
			},
			"annotations": Doc{"summary": summary, "description": summary + " on " + loadBalancer + "."},
			"startsAt":    w.ago(since), "endsAt": w.ago(-5 * time.Minute),
			"status": Doc{"state": "active", "silencedBy": []any{}, "inhibitedBy": []any{}},
		}
	}
	failing := alert("ServiceServerErrorPerSourceSite", "major", "portal", "Many server errors", outageAge-5*time.Minute)
	expiring := alert("TLSCustomCertificateExpiring", "minor", "api", "A certificate expires soon", 5*day)
	t.SetAlerts("prod", failing, expiring)

	attacked := alert("WafTooManyAttacks", "major", "shop", "Many WAF security events", 8*time.Hour)
	failing["status"] = "firing"
	expiring["status"] = "firing"
	attacked["status"] = "resolved"
	attacked["endsAt"] = w.ago(outageAge)
	for _, doc := range []Doc{failing, expiring, attacked} {
		w.add(AlertHistory, "prod", doc)
	}
}

// discoveries sets what XC has learnt from traffic: API endpoints and a DoS mitigation.
func (w *week) discoveries(t *Tenant) {
	endpoint := func(request, category, authentication, risk string, score, requests int, sensitive ...string) Doc {
		method, url, _ := strings.Cut(request, " ")
		return Doc{
			"method": method, "collapsed_url": url, "domains": []string{"api.example.com"}, "api_type": "API_TYPE_REST",
			"category":             []string{"APIEP_CATEGORY_DISCOVERED", "APIEP_CATEGORY_" + category},
			"authentication_state": "AUTH_STATE_" + authentication, "sensitive_data_types": orEmpty(sensitive),
			"risk_score": Doc{"score": score, "severity": "APIEP_SEC_RISK_" + risk}, "security_risk": "APIEP_SEC_RISK_" + risk,
			"requests_count": requests, "sec_events_count": 0, "access_discovery_time": w.ago(time.Hour), "dyn_examples": []any{},
		}
	}
	notes := endpoint("POST /v1/notes", "INVENTORY", "AUTHENTICATED", "LOW", 20, 61)
	notes["sec_events_count"] = 61
	user := endpoint("GET /v1/users/DYN", "INVENTORY", "AUTHENTICATED", "MED", 40, 510, "email", "phone-number")
	user["dyn_examples"] = []Doc{{"component_identifier": "DYN", "component_examples": []string{"17", "customer@example.com"}}}
	t.SetAPIEndpoints("prod", "api", notes, user,
		endpoint("GET /v1/orders", "INVENTORY", "AUTHENTICATED", "NONE", 0, 490),
		endpoint("POST /v1/orders", "INVENTORY", "AUTHENTICATED", "LOW", 20, 470, "credit-card"),
		endpoint("POST /v1/login", "INVENTORY", "UNAUTHENTICATED", "LOW", 30, 500, "credentials"),
		endpoint("GET /internal/export", "SHADOW", "UNAUTHENTICATED", "HIGH", 80, 14, "email"),
		endpoint("GET /v0/orders", "SHADOW", "AUTHENTICATED", "MED", 50, 37),
	)
	t.SetDoSRules("prod", "shop", Doc{
		"name": "ves-io-dos-auto-mitigation-1", "uid": uuid("mitigation"), "creation_timestamp": w.ago(20 * time.Minute),
		"item": Doc{
			"type": "MITIGATION_AUTOMATIC", "ip_prefixes": []string{"203.0.113.192/28"}, "expiration_timestamp": w.ago(-40 * time.Minute),
			"as_numbers": []any{}, "countries": []any{}, "tls_fingerprints": []any{}, "paths": []any{},
		},
	})
}
