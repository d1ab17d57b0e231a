package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
)

// Visit is one client request in full: a header that is not here was not sent.
// Every field has a default. Tenant.Send decides it and logs it; WAFEvent and
// AccessLog make a record of it with no regard to any configuration.
type Visit struct {
	Time         time.Time // default: a minute ago
	ID           string    // the support ID; default: derived from the other fields
	LoadBalancer string    // default: shop, or for Decide and Send the one that serves Domain if that is set
	Domain       string    // default: <LoadBalancer>.example.com
	Port         int       // default: 443, or 80 without TLS
	Method       string    // default: GET
	Path         string    // as sent; default: /
	Query        string
	Headers      http.Header         // besides, or in place of, Host, User-Agent, Cookie, X-Forwarded-For and X-Request-Id
	Body         string              // arg_matchers read it as a form
	Claims       map[string][]string // of its JWT
	ClientIP     string              // default: 198.51.100.7
	User         string              // default: IP-<ClientIP>
	Country      string              // default: US
	ASN          int                 // default: 64496
	UserAgent    string              // default: a browser's
	JA3, JA4     string              // default: a browser's

	// What F5's own data says about the request.
	Labels           map[string]string // for client_selector, besides the country
	ThreatCategories []string          // such as BOTNETS
	TLSClasses       []string
	APIGroups        []string
	API              APIFit // whether it conforms to the load balancer's API definition
	InThreatMesh     bool
	Malicious        bool // the user's threat level is high
	Signatures       []Signature
	Violations       []Violation
	Bot              Bot
	Campaigns        []string // the threat campaigns named in its event, if it raises one
	Rating           int      // violation_rating; default: 4

	// The origin's answer.
	Status     int           // default: 200, which is also the status of the WAF's block page
	Details    string        // rsp_code_details; default: via_upstream
	Flags      string        // response_flags
	Duration   time.Duration // default: 40 ms
	SampleRate float64       // of the access log, where 0.1 stands for ten requests; default: 1

	// For WAFEvent and AccessLog only.
	Firewall   string // default: <LoadBalancer>-waf
	Monitoring bool   // the firewall only reports what it would block
}

// Signature is one attack signature that a Visit trips.
type Signature struct {
	ID         string
	Name       string
	Context    string // such as "parameter (q)"; default: url
	AttackType string // default: ATTACK_TYPE_SQL_INJECTION
	Accuracy   string // default: high_accuracy
	State      string // default: Enabled
	Match      string // the text that tripped it
	Value      string // the input in which Match was found, such as "q=a or b"; default: Match
	New        bool   // a firewall that stages signatures stages this one
}

func (s Signature) withDefaults() Signature {
	s.Name = cmp.Or(s.Name, "Signature "+s.ID)
	s.AttackType = cmp.Or(s.AttackType, "ATTACK_TYPE_SQL_INJECTION")
	s.Context = cmp.Or(s.Context, "url")
	s.Accuracy = cmp.Or(s.Accuracy, "high_accuracy")
	s.State = cmp.Or(s.State, Enabled)
	return s
}

// matchingInfo quotes a short excerpt of the input around the match, as XC does.
func (s Signature) matchingInfo() string {
	const (
		maxExcerpt     = 63
		maxBeforeMatch = 24
	)
	excerpt := s.Match
	offset := 0
	before, _, found := strings.Cut(s.Value, s.Match)
	if found && s.Value != "" {
		offset = min(len(before), maxBeforeMatch)
		excerpt = s.Value[len(before)-offset:]
		excerpt = strings.ToValidUTF8(excerpt[:min(len(excerpt), maxExcerpt)], "")
	}
	return fmt.Sprintf("Matched %d characters on offset %d against value: '%s'. ", len(s.Match), offset, excerpt)
}

// Violation is one violation that a Visit commits.
type Violation struct {
	Name       string // such as VIOL_JSON_MALFORMED
	Context    string // default: request
	AttackType string // default: ATTACK_TYPE_ABUSE_OF_FUNCTIONALITY
	State      string // default: Enabled
}

func (v Violation) withDefaults() Violation {
	v.Context = cmp.Or(v.Context, "request")
	v.State = cmp.Or(v.State, Enabled)
	v.AttackType = cmp.Or(v.AttackType, "ATTACK_TYPE_ABUSE_OF_FUNCTIONALITY")
	return v
}

// Bot is the bot that the WAF takes a client for.
type Bot struct {
	Class      string // malicious, suspicious or good
	Name, Type string
}

func (v Visit) withDefaults() Visit {
	if v.Time.IsZero() {
		v.Time = time.Now().Add(-time.Minute)
	}
	v.LoadBalancer = cmp.Or(v.LoadBalancer, "shop")
	v.Domain = cmp.Or(v.Domain, v.LoadBalancer+".example.com")
	v.Firewall = cmp.Or(v.Firewall, v.LoadBalancer+"-waf")
	v.Method = cmp.Or(v.Method, http.MethodGet)
	v.Path = cmp.Or(v.Path, "/")
	v.ClientIP = cmp.Or(v.ClientIP, "198.51.100.7")
	v.Country = cmp.Or(v.Country, "US")
	v.ASN = cmp.Or(v.ASN, 64496)
	v.UserAgent = cmp.Or(v.UserAgent, "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36")
	v.Status = cmp.Or(v.Status, http.StatusOK)
	v.Details = cmp.Or(v.Details, "via_upstream")
	v.Duration = cmp.Or(v.Duration, 40*time.Millisecond)
	v.SampleRate = cmp.Or(v.SampleRate, 1)
	v.JA3 = cmp.Or(v.JA3, "5d1c3f0a9b7e42d68c0f1e2a3b4c5d6e")
	v.JA4 = cmp.Or(v.JA4, "t13d1516h2_5d1c3f0a9b7e_42d68c0f1e2a")
	v.User = cmp.Or(v.User, "IP-"+v.ClientIP)
	v.Rating = cmp.Or(v.Rating, 4)
	if v.ID == "" {
		v.ID = uuid(v.Time.UnixNano(), v.Domain, v.Method, v.Path, v.Query, v.ClientIP)
	}
	return v
}

func (v Visit) headers() http.Header {
	all := http.Header{
		"Host": {v.Domain}, "User-Agent": {v.UserAgent}, "X-Forwarded-For": {v.ClientIP}, "X-Request-Id": {v.ID},
		"Cookie": {"session=" + SessionCookie},
	}
	for name, sent := range v.Headers {
		all[http.CanonicalHeaderKey(name)] = sent
	}
	return all
}

// record returns the fields that security events and access logs share, with extra added.
func (v Visit) record(extra Doc) Doc {
	browser := "Chrome"
	device := "Mac"
	when := timestamp(v.Time)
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
		"src_ip": v.ClientIP, "x_forwarded_for": cmp.Or(v.Headers.Get("X-Forwarded-For"), v.ClientIP), "user": v.User, "country": v.Country, "city": "UNKNOWN",
		"asn": "EXAMPLE-NET(" + strconv.Itoa(v.ASN) + ")", "as_number": strconv.Itoa(v.ASN), "as_org": "example net",
		"user_agent": v.UserAgent, "browser_type": browser, "device_type": device, "api_endpoint": "UNKNOWN",
		"tls_fingerprint": v.JA3, "ja4_tls_fingerprint": v.JA4, "src": "N:public", "site": "fr4-fra", "src_site": "fr4-fra",
	})
	maps.Copy(doc, extra)
	return doc
}

// event returns a security event. As in XC, its headers hold the client's cookie in clear.
func (v Visit) event(eventType, name string, extra Doc) Doc {
	doc := v.record(extra)
	doc["sec_event_type"] = eventType
	doc["sec_event_name"] = name
	headers := map[string]string{"Method": v.Method}
	for name, sent := range v.headers() {
		if len(sent) > 0 {
			headers[name] = strings.Join(sent, ",")
		}
	}
	doc["req_headers"] = string(encode(headers))
	return doc
}

// SessionCookie is the value of the cookie in every security event made from a Visit.
const SessionCookie = "simulated-session-4f1d9c0b7a"

// inspection takes the visit's detections as they are given.
func (v Visit) inspection() Inspection {
	found := Inspection{Mode: Blocking, Firewall: v.Firewall}
	if v.Monitoring {
		found.Mode = Monitoring
	}
	for _, s := range v.Signatures {
		found.Signatures = append(found.Signatures, s.withDefaults())
	}
	for _, violation := range v.Violations {
		found.Violations = append(found.Violations, violation.withDefaults())
	}
	return found
}

// WAFEvent returns the visit as a record for Events. A visit without signatures or violations still
// counts as one to block, so only Monitoring decides its action. Members may be added or changed
// freely.
func (v Visit) WAFEvent() Doc {
	v = v.withDefaults()
	found := v.inspection()
	if !found.raisesEvent() {
		found.BotAction = "BLOCK"
	}
	return v.wafEvent(found)
}

func (v Visit) wafEvent(found Inspection) Doc {
	signatures := []any{}
	violations := []any{}
	attackTypes := []any{}
	seen := map[string]bool{}
	addAttackType := func(attackType string) {
		if !seen[attackType] {
			seen[attackType] = true
			attackTypes = append(attackTypes, Doc{"name": attackType})
		}
	}
	for _, s := range found.Signatures {
		addAttackType(s.AttackType)
		signatures = append(signatures, Doc{
			"id": s.ID, "name": s.Name, "id_name": s.ID + ", " + s.Name, "attack_type": s.AttackType, "risk": "High",
			"context": s.Context, "accuracy": s.Accuracy, "state": s.State,
			"matching_info": s.matchingInfo(),
		})
	}
	for _, f := range found.Violations {
		addAttackType(f.AttackType)
		violations = append(violations, Doc{"name": f.Name, "context": f.Context, "attack_type": f.AttackType, "state": f.State, "matching_info": ""})
	}
	extra := Doc{
		"action": "allow", "recommended_action": "report", "enforcement_mode": "Monitoring", "waf_mode": "monitor",
		"app_firewall_name": path.Base(found.Firewall), "violation_rating": strconv.Itoa(v.Rating), "no_active_detections": false,
		"signatures": signatures, "attack_types": attackTypes, "violations": violations, "threat_campaigns": []any{},
	}
	if found.Mode == Blocking {
		extra["enforcement_mode"] = "Blocking"
		extra["waf_mode"] = "block"
	}
	if found.WouldBlock() {
		extra["recommended_action"] = "block"
	}
	if found.Blocks() {
		extra["action"] = "block"
	}
	for _, name := range v.Campaigns {
		extra["threat_campaigns"] = append(at[[]any](extra, "threat_campaigns"), Doc{"name": name, "state": Enabled})
	}
	if v.Rating == ratingAttack {
		extra["req_risk"] = "high"
	}
	if v.Bot.Class != "" {
		extra["bot_info"] = Doc{"classification": v.Bot.Class, "name": v.Bot.Name, "type": v.Bot.Type}
	}
	return v.event("waf_sec_event", "WAF", extra)
}

// AccessLog returns the visit as a record for AccessLogs. Members may be added or changed freely.
func (v Visit) AccessLog() Doc {
	v = v.withDefaults()
	found := v.inspection()
	return v.accessLog(found.Blocks(), found.raisesEvent())
}

func (v Visit) accessLog(wafBlocks, hasEvent bool) Doc {
	action := "allow"
	if wafBlocks {
		action = "block"
	}
	seconds := v.Duration.Seconds()
	doc := v.record(Doc{
		"waf_action": action, "has_sec_event": hasEvent, "sample_rate": v.SampleRate,
		"rsp_code_details": v.Details, "response_flags": v.Flags, "rsp_size": "5120", "req_headers": "null",
		"original_authority": v.Domain, "scheme": "https", "tls_version": "TLSv1_3", "vh_type": "HTTP-LOAD-BALANCER",
		"dst": "S:" + v.LoadBalancer + ".origin.example.com", "dst_instance": "192.0.2.250", "dst_site": "fr4-fra",
		"policy_hits": Doc{"policy_hits": []any{}}, "rtt_upstream_seconds": "0.008000",
		"total_duration_seconds": seconds, "time_to_first_upstream_rx_byte": seconds * 3 / 4,
	})
	if v.Bot.Class != "" {
		doc["bot_class"] = v.Bot.Class
	}
	return doc
}
