package tools

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func eventsLogsTools() []tool.Tool {
	return topic(catalog.EventsLogs,
		tool.Read("explain_request", "Explain a request",
			"Why was this request blocked, or not? Searches 30 days for a support ID and gives the rule or signatures, attack or false positive, what would happen today, and the next call.",
			explainRequest),
		tool.Read("investigate_client", "Investigate a client",
			"One IP address across load balancers: what it tried, what was blocked or got through, and every rule that names it. Default: last 7d.",
			investigateClient),
		tool.Read("what_changed", "What changed",
			"Who changed a load balancer or what it uses, or else anything: fields before and after, and the plan_id to revert. Default: last 7d.",
			whatChanged),
		tool.Read("query_security_events", "Search security events",
			"WAF, policy, bot and API events, newest first. Default: last 24h. Only action block means blocked. src_ip may be an IPv4 prefix."+filterFieldsNote(logs.Events.Source),
			searchLog(logs.Events, logs.Day)),
		tool.Read("aggregate_security_events", "Count security events",
			"Top values, distinct clients or a timeline of security events. Default: last 24h."+sameFieldsNote("query_security_events", logs.Events.Source),
			aggregateLog(logs.Events.Source, logs.Day)),
		tool.Read("query_security_incidents", "Search incidents",
			"Attacks that XC pieced together from events. Default: last 24h."+filterFieldsNote(logs.Incidents.Source),
			searchLog(logs.Incidents, logs.Day)),
		tool.Read("query_suspicious_users", "Search suspicious users",
			"Clients that XC scores as malicious. Default: last 24h."+filterFieldsNote(logs.SuspiciousUsers.Source),
			searchLog(logs.SuspiciousUsers, logs.Day)),
		tool.Read("query_access_logs", "Search access logs",
			"Sampled requests, newest first. Default: last 1h. status may be a class (5xx)."+filterFieldsNote(logs.AccessLogs.Source),
			searchLog(logs.AccessLogs, time.Hour)),
		tool.Read("aggregate_access_logs", "Count access logs",
			"Top values, distinct clients or a timeline of sampled requests. Default: last 1h."+sameFieldsNote("query_access_logs", logs.AccessLogs.Source),
			aggregateLog(logs.AccessLogs.Source, time.Hour)),
		tool.Read("query_audit_logs", "Search audit logs",
			"Raw calls to XC's API, reads too. Default: last 24h."+filterFieldsNote(logs.AuditLogs.Source),
			queryAuditLogs),
	)
}
