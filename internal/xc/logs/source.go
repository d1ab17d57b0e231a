package logs

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A Source is one of XC's logs, and what it can be asked.
type Source struct {
	Name string
	// Retention is how long XC keeps it by default, or 0 if that is not known.
	Retention time.Duration

	search, scroll, aggregate catalog.Op
	// countsClientsInGroups says that a group's clients can be counted.
	countsClientsInGroups bool
	fields                []field
}

// A Log is a Source whose records decode to R.
type Log[R any] struct {
	*Source
	decode func(record) R
}

// A field is a name that callers use, and the names that XC has for it.
type field struct {
	name string
	// key is its name in a query, and group its name in an aggregation if it has one.
	key, group string
	// convert turns a value as typed into the one that XC stores. Nil keeps it.
	convert func(string) (pattern, error)
}

// holdsSeveral reports whether a record may have more than one value in the field, which
// then is a member of the items of a list.
func (f field) holdsSeveral() bool { return strings.Contains(f.key, ".") }

// client lists the fields about who sent a request, and to which load balancer. It leaves out XC's
// field user, which can hold a cookie that a filter would give away one character at a time.
var client = []field{
	{"load_balancer", "vh_name", "VH_NAME", virtualHost},
	{"src_ip", "src_ip", "SRC_IP", addresses},
	{"country", "country", "COUNTRY", country},
	{"asn", "asn", "ASN", autonomousSystem},
}

// request lists the fields that security events and access logs share.
var request = slices.Concat(client, []field{
	{"request_id", "req_id", "", requestID},
	{"method", "method", "METHOD", method},
	{"user_agent", "user_agent", "", nil},
	{"tls_fingerprint", "tls_fingerprint", "TLS_FINGERPRINT", keyword},
	{"ja4", "ja4_tls_fingerprint", "JA4_TLS_FINGERPRINT", keyword},
})

// The logs.
var (
	Events = Log[Event]{&Source{
		Name: "security events", Retention: 30 * Day, countsClientsInGroups: true,
		search: catalog.SecurityEvents, scroll: catalog.SecurityEventsScroll, aggregate: catalog.SecurityEventsAggregation,
		fields: slices.Concat(request, []field{
			{"domain", "domain", "DOMAIN", domain},
			{"path", "req_path", "URI", urlPath},
			{"status", "rsp_code", "RESP_CODE", status},
			{"type", "sec_event_type", "SEC_EVENT_TYPE", eventType},
			{"name", "sec_event_name", "SEC_EVENT_NAME", nil},
			{"action", "action", "ACTION", action},
			{"recommended_action", "recommended_action", "", action},
			{"firewall", "app_firewall_name", "", objectName},
			{"signature_id", "signatures.id", "SIGNATURE_ID", signatureID},
			{"attack_type", "attack_types.name", "ATTACK_TYPE", constant(attackPrefix, attackTypes)},
			{"violation", "violations.name", "VIOLATION", constant(violationPrefix, violations)},
			{"violation_rating", "violation_rating", "VIOLATION_RATING", rating},
			{"threat_campaign", "threat_campaigns.name", "THREAT_CAMPAIGN_NAME", nil},
			{"bot", "bot_info.name", "BOT_NAME", nil},
			{"bot_class", "bot_info.classification", "BOT_CLASSIFICATION", keyword},
			{"policy", "policy_hits.policy_hits.policy", "SERVICE_POLICY", objectName},
		}),
	}, record.event}

	AccessLogs = Log[Access]{&Source{
		Name: "access logs", Retention: 7 * Day,
		search: catalog.AccessLogs, scroll: catalog.AccessLogsScroll, aggregate: catalog.AccessLogsAggregation,
		fields: slices.Concat(request, []field{
			{"domain", "original_authority", "", domain},
			{"authority", "authority", "AUTHORITY", domain}, // which may have been rewritten for the origin
			{"path", "req_path", "REQ_PATH", urlPath},
			{"status", "rsp_code", "RSP_CODE", status},
			{"status_class", "rsp_code_class", "RSP_CODE_CLASS", statusClass},
			{"details", "rsp_code_details", "RSP_CODE_DETAILS", nil},
			{"waf_action", "waf_action", "", action},
			{"origin", "dst", "DST", nil},
			{"scheme", "scheme", "SCHEME", keyword},
			{"tls_version", "tls_version", "TLS_VERSION", tlsVersion},
			{"tls_cipher", "tls_cipher_suite", "TLS_CIPHER_SUITE", nil},
		}),
	}, record.access}

	Incidents = Log[Incident]{&Source{
		Name: "security incidents", search: catalog.Incidents, scroll: catalog.IncidentsScroll, fields: client,
	}, record.incident}

	SuspiciousUsers = Log[Suspect]{&Source{
		Name: "suspicious users", search: catalog.SuspiciousUsers, scroll: catalog.SuspiciousUsersScroll,
		fields: slices.Concat(client, []field{{"threat_level", "threat_level", "", oneOf("Low", "Medium", "High")}}),
	}, record.suspect}

	AuditLogs = Log[Audit]{&Source{
		Name: "audit logs", Retention: 30 * Day, search: catalog.AuditLogs, scroll: catalog.AuditLogsScroll,
		fields: []field{{"user", "user", "", nil}, {"method", "method", "", method}, {"path", "req_path", "", nil}, {"status", "rsp_code", "", status}},
	}, record.audit}

	AlertHistory = Log[Alert]{&Source{
		Name: "alerts", search: catalog.AlertsHistory, scroll: catalog.AlertsHistoryScroll,
		fields: []field{{"name", "alertname", "", nil}, {"severity", "severity", "", keyword}, {"group", "group", "", nil}, {"identifier", "identifier", "", nil}},
	}, record.alert}
)

// Keeps reports whether XC's default retention still reaches back to the start of a window.
// It allows for a window of just that length, which was set a little while ago.
func (s *Source) Keeps(w Window, now time.Time) bool {
	return s.Retention == 0 || now.Sub(w.Start) <= s.Retention+time.Hour
}

// Filterable returns the fields that a filter may name.
func (s *Source) Filterable() []string { return s.names(filterable) }

// Ungroupable returns the fields that XC cannot count by.
func (s *Source) Ungroupable() []string {
	return s.names(func(f field) bool { return !groupable(f) })
}

func groupable(f field) bool { return f.group != "" }

func filterable(field) bool { return true }

func (s *Source) names(usable func(field) bool) []string {
	fields := slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return !usable(f) })
	return prose.Each(fields, func(f field) string { return f.name })
}

// field finds a field by our name or by XC's. It refuses any other name, because XC answers
// an unknown key with no hits and no error. verb is for the error, such as "filtered".
func (s *Source) field(name, verb string, usable func(field) bool) (field, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, f := range s.fields {
		if usable(f) && name != "" && (name == f.name || aliases[name] == f.name || name == f.key || strings.EqualFold(name, f.group)) {
			return f, nil
		}
	}
	return field{}, fault.Invalid("%s cannot be %s by %.40q", s.Name, verb, name).Then("%s", s.insteadOf(name, usable))
}
