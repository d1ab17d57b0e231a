package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Visit is one client request, from which records in XC's shape are made.
// Every field has a default.
type Visit struct {
	Time         time.Time // a minute ago
	ID           string    // the support ID; derived from the other fields
	LoadBalancer string    // shop
	Domain       string    // <LoadBalancer>.example.com
	Method       string    // GET
	Path         string    // /
	Query        string
	ClientIP     string // 198.51.100.7
	Country      string // US
	ASN          int    // 64496
	UserAgent    string // a browser's

	Status     int           // 200, which is also the status of the WAF's block page
	Details    string        // rsp_code_details; via_upstream
	Duration   time.Duration // 40 ms
	SampleRate float64       // of the access log; 1

	Firewall   string // <LoadBalancer>-waf
	Monitoring bool   // the firewall only reports what it would block
	Signatures []Signature
}

// Signature is one attack signature that a Visit trips.
type Signature struct {
	ID         string
	Name       string
	Context    string // such as "parameter (q)"; url
	AttackType string // ATTACK_TYPE_SQL_INJECTION
	Accuracy   string // high_accuracy
	State      string // Enabled; AutoSuppressed does not block
	Match      string // the text that tripped it
}

func (v Visit) withDefaults() Visit {
	if v.Time.IsZero() {
		v.Time = time.Now().Add(-time.Minute)
	}
	v.LoadBalancer = cmp.Or(v.LoadBalancer, "shop")
	v.Domain = cmp.Or(v.Domain, v.LoadBalancer+".example.com")
	v.Firewall = cmp.Or(v.Firewall, v.LoadBalancer+"-waf")
	v.Method, v.Path = cmp.Or(v.Method, http.MethodGet), cmp.Or(v.Path, "/")
	v.ClientIP, v.Country, v.ASN = cmp.Or(v.ClientIP, "198.51.100.7"), cmp.Or(v.Country, "US"), cmp.Or(v.ASN, 64496)
	v.UserAgent = cmp.Or(v.UserAgent, "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36")
	v.Status, v.Details = cmp.Or(v.Status, http.StatusOK), cmp.Or(v.Details, "via_upstream")
	v.Duration, v.SampleRate = cmp.Or(v.Duration, 40*time.Millisecond), cmp.Or(v.SampleRate, 1)
	if v.ID == "" {
		v.ID = uuid(v.Time.UnixNano(), v.Domain, v.Method, v.Path, v.Query, v.ClientIP)
	}
	return v
}

// actions returns what the WAF recommends and what it does. Signatures that are
// all suppressed or staged are reported; a visit without any is judged on its mode alone.
func (v Visit) actions() (recommended, taken string) {
	enabled := len(v.Signatures) == 0
	for _, s := range v.Signatures {
		enabled = enabled || cmp.Or(s.State, "Enabled") == "Enabled"
	}
	switch {
	case !enabled:
		return "report", "allow"
	case v.Monitoring:
		return "block", "allow"
	}
	return "block", "block"
}

// record returns the fields that security events and access logs share, and own.
func (v Visit) record(own Doc) Doc {
	browser, device, when := "Chrome", "Mac", timestamp(v.Time)
	if !strings.HasPrefix(v.UserAgent, "Mozilla/") {
		browser, _, _ = strings.Cut(v.UserAgent, "/")
		device = "Other"
	}
	doc := make(Doc, 64)
	maps.Copy(doc, Doc{
		"time": when, "@timestamp": when, "req_id": v.ID, "vh_name": virtualHostPrefix + v.LoadBalancer,
		"domain": v.Domain, "authority": v.Domain, "sni": v.Domain, "method": v.Method, "http_version": "HTTP/1.1",
		"req_path": v.Path, "original_path": strings.TrimSuffix(v.Path+"?"+v.Query, "?"), "req_params": v.Query, "req_size": "642",
		"rsp_code": strconv.Itoa(v.Status), "rsp_code_class": strconv.Itoa(v.Status/100) + "xx", "rsp_size": "0",
		"src_ip": v.ClientIP, "x_forwarded_for": v.ClientIP, "user": "IP-" + v.ClientIP, "country": v.Country, "city": "UNKNOWN",
		"asn": "EXAMPLE-NET(" + strconv.Itoa(v.ASN) + ")", "as_number": strconv.Itoa(v.ASN), "as_org": "example net",
		"user_agent": v.UserAgent, "browser_type": browser, "device_type": device, "api_endpoint": "UNKNOWN",
		"tls_fingerprint": "5d1c3f0a9b7e42d68c0f1e2a3b4c5d6e", "src": "N:public", "site": "fr4-fra", "src_site": "fr4-fra",
	})
	maps.Copy(doc, own)
	return doc
}

// event returns a security event. As in XC, its headers hold the client's cookie in clear.
func (v Visit) event(eventType, name string, own Doc) Doc {
	doc := v.record(own)
	doc["sec_event_type"], doc["sec_event_name"] = eventType, name
	doc["req_headers"] = string(encode(map[string]string{
		"Host": v.Domain, "Method": v.Method, "User-Agent": v.UserAgent, "X-Forwarded-For": v.ClientIP, "X-Request-Id": v.ID,
		"Cookie": "session=" + SessionCookie,
	}))
	return doc
}

// SessionCookie is the value of the cookie in every security event made from a Visit.
const SessionCookie = "simulated-session-4f1d9c0b7a"

// WAFEvent returns the visit as a record for Events. Members may be added or changed freely.
func (v Visit) WAFEvent() Doc {
	v = v.withDefaults()
	signatures, attackTypes, seen := []any{}, []any{}, map[string]bool{}
	for _, s := range v.Signatures {
		s.Name, s.AttackType = cmp.Or(s.Name, "Signature "+s.ID), cmp.Or(s.AttackType, "ATTACK_TYPE_SQL_INJECTION")
		signatures = append(signatures, Doc{
			"id": s.ID, "name": s.Name, "id_name": s.ID + ", " + s.Name, "attack_type": s.AttackType, "risk": "High",
			"context": cmp.Or(s.Context, "url"), "accuracy": cmp.Or(s.Accuracy, "high_accuracy"), "state": cmp.Or(s.State, "Enabled"),
			"matching_info": fmt.Sprintf("Matched %d characters on offset 0 against value: '%s'. ", len(s.Match), s.Match),
		})
		if !seen[s.AttackType] {
			seen[s.AttackType] = true
			attackTypes = append(attackTypes, Doc{"name": s.AttackType})
		}
	}
	enforcement, mode := "Blocking", "block"
	if v.Monitoring {
		enforcement, mode = "Monitoring", "monitor"
	}
	recommended, taken := v.actions()
	return v.event("waf_sec_event", "WAF", Doc{
		"action": taken, "recommended_action": recommended, "enforcement_mode": enforcement, "waf_mode": mode,
		"app_firewall_name": v.Firewall, "violation_rating": "4", "no_active_detections": false,
		"signatures": signatures, "attack_types": attackTypes, "violations": []any{}, "threat_campaigns": []any{},
	})
}

// AccessLog returns the visit as a record for AccessLogs. Members may be added or changed freely.
func (v Visit) AccessLog() Doc {
	v = v.withDefaults()
	action := "allow"
	if len(v.Signatures) > 0 {
		_, action = v.actions()
	}
	seconds := v.Duration.Seconds()
	return v.record(Doc{
		"waf_action": action, "has_sec_event": len(v.Signatures) > 0, "sample_rate": v.SampleRate,
		"rsp_code_details": v.Details, "response_flags": "", "rsp_size": "5120", "req_headers": "null",
		"original_authority": v.Domain, "scheme": "https", "tls_version": "TLSv1_3", "vh_type": "HTTP-LOAD-BALANCER",
		"dst": "S:" + v.LoadBalancer + ".origin.example.com", "dst_instance": "192.0.2.250", "dst_site": "fr4-fra",
		"policy_hits": Doc{"policy_hits": []any{}}, "rtt_upstream_seconds": "0.008000",
		"total_duration_seconds": seconds, "time_to_first_upstream_rx_byte": seconds * 3 / 4,
	})
}
