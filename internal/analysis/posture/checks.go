package posture

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A Check is one thing that can be wrong with a load balancer. Its ID is public
// and never changes.
type Check struct {
	ID       string
	Severity Severity
	// Finds says what makes the check fail.
	Finds, Fix string

	find func(*subject) []flaw
}

// The checks that report what could not be read.
const (
	wafUnknown   = "waf-unknown"
	otherUnknown = "not-checked"
)

func (c Check) status() string {
	if c.ID == wafUnknown || c.ID == otherUnknown {
		return "unknown"
	}
	return "fail"
}

// Checks returns every check, gravest first.
func Checks() []Check { return slices.Clone(checks) }

var checks = []Check{
	{"waf-none", Critical, "No app firewall is attached, or it is disabled", "Attach an enabled app firewall (plan_set_lb_waf).", noWAF},
	{"waf-bypassed", Critical, "An exclusion, a trusted client or a service policy rule skips the WAF, or excludes every signature, for every path or client", "Remove the rule, or narrow it to the requests that need it.", bypasses},
	{"certificate-expired", Critical, "A certificate has expired", "Replace the certificate.", certificatesThatAre(waap.Expired)},

	{"waf-monitoring", High, "The app firewall does not block", "Run assess_blocking_readiness, then switch to blocking (plan_set_waf_mode).", wafMonitors},
	{wafUnknown, High, "A firewall, or a route or policy that may turn it off, could not be read", "Try again, or get read access to it.", func(s *subject) []flaw { return s.wafUnread }},
	{"route-waf-disabled", High, "A route or a custom route object turns the WAF off", "Let the route inherit the WAF, and exclude only the signatures that misfire.", routesWithoutWAF},
	{"route-waf-weaker", High, "A route has a firewall that monitors, or detects less than the load balancer's", "Let the route inherit the WAF, or strengthen its firewall.", routesWithWeakerWAF},
	{"exclusion-skips-waf", High, "An exclusion turns the whole WAF off for some paths", "Exclude only the signatures that misfire.", func(s *subject) []flaw { return s.exclusions.skips }},
	{"trusted-client-broad", High, "A trusted client is an AS, a header, or a prefix wider than /16 (IPv6: /32)", "Trust only the addresses that you control.", broadlyTrusted},
	{"reference-broken", High, "An object that is referred to is missing or disabled", "Restore or enable the object, or remove the reference.", func(s *subject) []flaw { return s.broken }},
	{"tls-none", High, "The load balancer serves plain HTTP", "Serve HTTPS.", plainHTTP},
	{"certificate-expiring", High, "A certificate expires within 30 days, or an automatic one within 14", "Renew it; for an automatic one, check the records in get_lb_dns_info.", certificatesThatAre(waap.Expiring)},
	{"certificate-not-issued", High, "An automatic certificate is pending or has failed", "Create the records that get_lb_dns_info lists.", certificatesThatAre(waap.NotIssued)},

	{"waf-detection-weakened", Medium, "A firewall detects less than XC's defaults", "Restore the default detection settings.", weakenedDetection},
	{"exclusion-broad", Medium, "An exclusion goes beyond five signatures on one domain and path", "Replace it with rules for specific signatures, domains and paths.", func(s *subject) []flaw { return s.exclusions.broad }},
	{"exclusion-shadowed", Medium, "An earlier exclusion matches all the requests of a later one", "Merge it into the earlier rule, or move it ahead.", func(s *subject) []flaw { return s.exclusions.shadowed }},
	{"trusted-client-skips-waf", Medium, "A trusted client skips the WAF", "Confirm that it is still needed, and give it an expiry.", func(s *subject) []flaw { return s.skippingClients(false) }},
	{"client-ip-header-trusted", Medium, "The client's address is taken from a header", "Turn it off unless only a proxy that sets the header can reach the load balancer.", trustedHeaders},
	{"service-policy-skips-waf", Medium, "A service policy rule skips the WAF, or a part of it", "Set the rule's waf_action to none.", func(s *subject) []flaw { return s.skippingPolicyRules(false) }},
	{"service-policy-unreachable", Medium, "A service policy follows one that decides every request", "Reorder the policies, or let the earlier one go on to the next.", unreachablePolicies},
	{"tls-weak", Medium, "TLS 1.0 or 1.1 is allowed", "Use the high TLS security level (default_security).", oldTLS},
	{"malicious-users-unmitigated", Medium, "Malicious users are detected and not mitigated", "Turn on a challenge with malicious user mitigation.", noUserMitigation},
	{"ddos-mitigation-off", Medium, "Automatic layer 7 DDoS mitigation is off", "Choose block or a challenge as the mitigation.", noDDoSMitigation},
	{otherUnknown, Medium, "A certificate, prefix set or other object could not be read", "Try again, or look at it in the XC console.", notChecked},

	{"route-waf-replaced", Low, "A route has a firewall of its own", "Keep it in step with the load balancer's firewall.", routesWithOtherWAF},
	{"exclusion-expired", Low, "An expired exclusion is still listed", "Remove it (plan_remove_waf_exclusion_rule).", func(s *subject) []flaw { return s.exclusions.expired }},
	{"client-rule-expired", Low, "An expired blocked or trusted client is still listed", "Remove it, to free its slot.", expiredClients},
	{"https-redirect-off", Low, "HTTP is not redirected to HTTPS", "Turn on http_redirect.", noRedirect},
	{"hsts-off", Low, "XC adds no HSTS header", "Turn on add_hsts.", noHSTS},
	{"bot-defense-off", Low, "Bot Defense is off", "Protect login and checkout with Bot Defense (an add-on).", noBotDefense},
	{"ip-reputation-off", Low, "IP reputation is off", "Turn on IP reputation.", noIPReputation},
	{"rate-limit-off", Low, "No rate limit is set", "Set a rate limit.", noRateLimit},
	{"malicious-users-off", Low, "Malicious user detection is off", "Turn on detection, and a challenge.", noUserDetection},
	{"api-discovery-off", Low, "API discovery is off", "Turn it on if the site has an API.", noAPIDiscovery},
	{"api-validation-off", Low, "An API is discovered or defined, and validation does not block", "Attach an API definition and enforce it with block.", noAPIValidation},
	{"client-side-defense-off", Low, "Client-Side Defense is off", "Turn it on for pages that take payments or passwords.", noClientSideDefense},
	{"ddos-slow-requests", Low, "The request timeout against slow DDoS is off", "Set a request timeout.", noRequestTimeout},
	{"service-policy-none", Low, "No service policy is in force", "Activate one if some clients should be kept out.", noPolicies},
}
