package activity

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	firstErrorStatus       = 400
	firstServerErrorStatus = 500
)

// A Reason is why a request failed, and where to look.
type Reason struct {
	// Side is xc, origin, client or unknown. XC's failure to reach an origin is the origin's.
	Side  string `json:"side"`
	Cause string `json:"cause"`
	Check string `json:"check,omitempty"`
}

// wafBlocks is the waf_action of a request that the WAF blocked.
const wafBlocks = "block"

// blockedByWAF is the one reason that does not follow from a record's status and details.
var blockedByWAF = Reason{"xc", "the WAF blocked it", "explain_request with the example names the signatures"}

// reasons explains a record's rsp_code_details. An entry applies if the details contain any of its
// words, most of which come from Envoy, XC's proxy. The first that applies decides, so the more
// particular come first.
var reasons = []struct {
	words string
	Reason
}{
	{"tls_error certificate_verify", Reason{"origin", "the TLS handshake with the origin failed", "origin_pool: use_tls, its SNI and trusted CA, and whether the port speaks TLS"}},
	{"no_healthy_upstream", Reason{"origin", "no origin server passes its health check", "healthcheck: path, host header and expected codes; origin_pool: origin_servers"}},
	{"connection_failure connection_timeout connect_error connection_refused", Reason{"origin", "XC could not connect to the origin", "origin_pool: origin_servers and port; the origin's firewall must admit XC's addresses"}},
	{"overflow", Reason{"xc", "the circuit breaker refused more connections to the origin", "origin_pool: advanced_options.circuit_breaker"}},
	{"protocol_error", Reason{"origin", "the origin's answer was not valid HTTP", "origin_pool: use_tls and the HTTP version in advanced_options"}},
	{"upstream_reset", Reason{"origin", "the origin closed the connection", "origin_pool: advanced_options.http_idle_timeout must be below the origin's keep-alive time"}},
	{"response_timeout per_try_timeout", Reason{"origin", "the origin did not answer in time", "http_loadbalancer: the route's advanced_options.timeout; the origin's load"}},
	{"idle_timeout", Reason{"origin", "no data moved for too long, usually because the origin is slow", "http_loadbalancer: more_option.idle_timeout"}},
	{"cluster_not_found no_cluster", Reason{"xc", "XC has no endpoint for the origin pool", "origin_pool: whether origin_servers resolve; http_loadbalancer: default_route_pools"}},
	{"route_not_found", Reason{"xc", "no domain or route matches the request", "http_loadbalancer: domains, routes and default_route_pools"}},
	{"rate_limit", Reason{"xc", "a rate limit was reached", "http_loadbalancer: rate_limit or api_rate_limit"}},
	{"ext_authz_denied", Reason{"xc", "a service policy, client rule, rate limit or IP reputation denied it", "explain_request with the example names the rule"}},
	{"csrf", Reason{"xc", "the CSRF policy refused the request's origin", "http_loadbalancer: csrf_policy"}},
	{"jwt", Reason{"xc", "JWT validation refused the token", "http_loadbalancer: jwt_validation"}},
	{"direct_response", Reason{"xc", "a route answers with this status itself", "http_loadbalancer: routes with direct_response_route"}},
	{"payload_too_large", Reason{"xc", "the request's body is over the buffer limit", "http_loadbalancer: more_option.buffer_policy"}},
	{"headers_too_large too_many_headers", Reason{"xc", "the request's headers are over the limit", "http_loadbalancer: more_option.max_request_header_size"}},
	{"misdirected", Reason{"xc", "the browser reused a connection to another load balancer with the same certificate", "http_loadbalancer: coalescing_options, or separate certificates"}},
	{"request_overall_timeout request_header_timeout", Reason{"client", "the client sent its request too slowly", "http_loadbalancer: slow_ddos_mitigation"}},
	{"downstream_ http1. http2. missing_host", Reason{"client", "the client hung up, or sent a request that is not valid HTTP", ""}},
}

// ReasonFor says who answered a request with an error, and why.
func ReasonFor(a logs.Access) Reason {
	details := strings.ReplaceAll(strings.ToLower(a.Details), " ", "_")
	switch {
	case a.WAFAction == wafBlocks:
		return blockedByWAF
	case details == "via_upstream" && a.Status >= firstServerErrorStatus:
		return Reason{"origin", "the origin itself answered with this error", "the application's own logs"}
	case details == "via_upstream":
		return Reason{"origin", "the origin itself answered with this status", "the application; if every path fails, the route's host rewrite"}
	}
	for _, r := range reasons {
		if slices.ContainsFunc(strings.Fields(r.words), func(word string) bool { return strings.Contains(details, word) }) {
			return r.Reason
		}
	}
	return Reason{Side: "unknown", Cause: "this server does not know what these details mean"}
}

// Refused reports whether XC answered in the origin's place.
func Refused(a logs.Access) bool { return ReasonFor(a).Side == "xc" }
