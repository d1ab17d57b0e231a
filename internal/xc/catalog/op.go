package catalog

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// Op is an XC operation, named by the end of its RPC name (x-ves-proto-rpc).
// One that the catalog lacks has no method and no path.
type Op string

// The operations besides those of a Kind. The generator reads this list, so to
// add one, add its line and run internal/dev/gencatalog.
const (
	Whoami         Op = "user.CustomAPI.Get"
	GetNamespace   Op = "namespace.API.Get"
	EvaluateAccess Op = "namespace.CustomAPI.EvaluateAPIAccess"

	SecurityEvents            Op = "AppSecurityMonitoringAPI.SecurityEventsQuery"
	SecurityEventsScroll      Op = "AppSecurityMonitoringAPI.SecurityEventsScrollQuery"
	SecurityEventsAggregation Op = "AppSecurityMonitoringAPI.SecurityEventsAggregationQuery"
	Incidents                 Op = "AppSecurityMonitoringAPI.SecurityIncidentsQuery"
	IncidentsScroll           Op = "AppSecurityMonitoringAPI.SecurityIncidentsScrollQuery"
	SuspiciousUsers           Op = "AppSecurityMonitoringAPI.SuspiciousUserLogsQuery"
	SuspiciousUsersScroll     Op = "AppSecurityMonitoringAPI.SuspiciousUserLogsScrollQuery"
	AccessLogs                Op = "log.CustomAPI.AccessLogQueryV2"
	AccessLogsScroll          Op = "log.CustomAPI.AccessLogScrollQuery"
	AccessLogsAggregation     Op = "log.CustomAPI.AccessLogAggregationQuery"
	AuditLogs                 Op = "log.CustomAPI.AuditLogQueryV2"
	AuditLogsScroll           Op = "log.CustomAPI.AuditLogScrollQuery"
	Alerts                    Op = "alert.CustomAPI.Alerts"
	AlertsHistory             Op = "alert.CustomAPI.AlertsHistory"
	AlertsHistoryScroll       Op = "alert.CustomAPI.AlertsHistoryScroll"

	FirewallMetrics          Op = "app_firewall.CustomDataAPI.Metrics"
	ServiceGraph             Op = "graph.service.CustomAPI.Query"
	ReleasedSignatures       Op = "WafSignatureChangelogCustomApi.GetReleasedSignatures"
	ActiveStagedSignatures   Op = "WafSignatureChangelogCustomApi.GetActiveStagedSignatures"
	StagedSignatureHits      Op = "SignatureCustomApi.GetStagedSignatures"
	PolicyHits               Op = "service_policy.CustomDataAPI.ServicePolicyHits"
	DNSInfo                  Op = "http_loadbalancer.CustomAPI.GetDnsInfo"
	DoSMitigationRules       Op = "http_loadbalancer.CustomAPI.GetDoSAutoMitigationRules"
	ActiveServicePolicies    Op = "NamespaceCustomAPI.GetActiveServicePolicies"
	SetActiveServicePolicies Op = "NamespaceCustomAPI.SetActiveServicePolicies"
	APIEndpoints             Op = "virtual_host.ApiepCustomAPI.GetAPIEndpoints"
	SuggestWAFExclusion      Op = "AppSecurityWafExclusionAPI.GetSuggestedWAFExclusionRule"
)

// Ops returns every operation, each kind's included, sorted by name.
func Ops() []Op {
	var all []Op
	for _, name := range slices.Sorted(maps.Keys(api().Ops)) {
		all = append(all, Op(name))
	}
	return all
}

// Method returns the HTTP method. It says nothing about safety: see Writes.
func (o Op) Method() string { return api().Ops[string(o)].Method }

// Writes reports whether the operation can change the tenant. An unknown one
// counts as a write, so that it cannot pass a read-only guard.
func (o Op) Writes() bool { return api().Ops[string(o)].Access != data.Read }

// Template returns the path with {namespace} and {name} unfilled, as an
// http.ServeMux pattern spells them.
func (o Op) Template() string { return api().Ops[string(o)].Path }

// Path fills the template. An argument that it has no place for is ignored.
func (o Op) Path(namespace, name string) string {
	path := strings.Replace(o.Template(), "{namespace}", segment(namespace), 1)
	return strings.Replace(path, "{name}", segment(name), 1)
}

// segment escapes s so that it cannot lead to another path. PathEscape alone
// leaves "." and "..", which a client or proxy would resolve.
func segment(s string) string {
	if s == "." || s == ".." {
		return strings.Repeat("%2E", len(s))
	}
	return url.PathEscape(s)
}
