package posture

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A Check is one thing that can be wrong with a load balancer. Its ID is public
// and never changes.
type Check struct {
	ID       string
	Severity Severity
	// Finds says what makes the check fail.
	Finds string
	// Fix says what to do about it.
	Fix string
	// Manual says why a person must apply the fix by hand. It is empty if a tool can help.
	Manual string
	// Expired, if set, are the kinds of rule whose expired entries make the check fail.
	// Removing those is its repair.
	Expired []*rules.Kind

	// find returns each place where a site fails the check.
	find func(*subject) []flaw
	// repair edits the load balancer to put one flaw right. It may be nil.
	repair func(*edit.Draft, *subject, flaw)
	// next returns the tool call that helps with a finding. Only a check with neither a repair nor
	// Manual has one.
	next followUp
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

// Checks returns every check, most severe first.
func Checks() []Check { return slices.Clone(checks) }

var checks = []Check{
	{
		ID: "waf-none", Severity: Critical, find: noWAF, next: listFirewalls,
		Finds: "No app firewall is attached, or it is disabled",
		Fix:   "Attach an enabled app firewall (plan_set_lb_waf).",
	},
	{
		ID: "waf-bypassed", Severity: Critical, find: bypasses, next: reviewRules,
		Finds: "An exclusion, a trusted client or a service policy rule skips the WAF, or excludes every signature, for every path or client",
		Fix:   "Remove the rule, or narrow it to the requests that need it.",
	},
	{
		ID: "certificate-expired", Severity: Critical, find: certificatesThatAre(waap.Expired), Manual: needsKeyOrDNS,
		Finds: "A certificate has expired",
		Fix:   "Replace the certificate.",
	},

	{
		ID: "waf-monitoring", Severity: High, find: wafMonitors, next: assessReadiness,
		Finds: "The app firewall does not block",
		Fix:   "Run assess_blocking_readiness, then switch to blocking (plan_set_waf_mode).",
	},
	{
		ID: wafUnknown, Severity: High, find: unreadableWAF, Manual: needsAccess,
		Finds: "A firewall, or a route or policy that may turn it off, could not be read",
		Fix:   "Try again, or get read access to it.",
	},
	{
		ID: "route-waf-disabled", Severity: High, find: routesWithoutWAF, repair: inheritWAF,
		Finds: "A route or a custom route object turns the WAF off",
		Fix:   "Let the route inherit the WAF, and exclude only the signatures that misfire.",
	},
	{
		ID: "route-waf-weaker", Severity: High, find: routesWithWeakerWAF, Manual: notEdited,
		Finds: "A route has a firewall that monitors, or detects less than the load balancer's",
		Fix:   "Let the route inherit the WAF, or strengthen its firewall.",
	},
	{
		ID: "exclusion-skips-waf", Severity: High, find: skippingExclusions, next: reviewRules,
		Finds: "An exclusion turns the whole WAF off for some paths",
		Fix:   "Exclude only the signatures that misfire.",
	},
	{
		ID: "trusted-client-broad", Severity: High, find: broadlyTrusted, next: reviewRules,
		Finds: "A trusted client is an AS, a header, or a prefix wider than /16 (IPv6: /32)",
		Fix:   "Trust only the addresses that you control.",
	},
	{
		ID: "reference-broken", Severity: High, find: brokenReferences, Manual: notEdited,
		Finds: "An object that is referred to is missing or disabled",
		Fix:   "Restore or enable the object, or remove the reference.",
	},
	{
		ID: "service-policy-denies-all", Severity: High, find: policiesDenyingEveryone, next: listPolicies,
		Finds: "The service policies deny every request for a domain",
		Fix:   "If that is not meant, end the list with a policy that allows the rest, such as ves-io-allow-all (plan_attach_service_policy).",
	},
	{
		ID: "tls-none", Severity: High, find: plainHTTP, Manual: needsKeyOrDNS,
		Finds: "The load balancer serves plain HTTP",
		Fix:   "Serve HTTPS.",
	},
	{
		ID: "certificate-expiring", Severity: High, find: certificatesThatAre(waap.Expiring), Manual: needsKeyOrDNS,
		Finds: "A certificate expires within 30 days, or an automatic one within 14",
		Fix:   "Renew it; for an automatic one, check the records in get_lb_dns_info.",
	},
	{
		ID: "certificate-not-issued", Severity: High, find: certificatesThatAre(waap.NotIssued), Manual: needsKeyOrDNS,
		Finds: "An automatic certificate is pending or has failed",
		Fix:   "Create the records that get_lb_dns_info lists.",
	},

	{
		ID: "waf-detection-weakened", Severity: Medium, find: weakenedDetection, Manual: notEdited,
		Finds: "A firewall detects less than XC's defaults",
		Fix:   "Restore the default detection settings.",
	},
	{
		ID: "exclusion-broad", Severity: Medium, find: broadExclusions, next: reviewRules,
		Finds: "An exclusion goes beyond five signatures on one domain and path",
		Fix:   "Replace it with rules for specific signatures, domains and paths.",
	},
	{
		ID: "exclusion-shadowed", Severity: Medium, find: shadowedExclusions, next: reviewRules,
		Finds: "An earlier exclusion matches all the requests of a later one",
		Fix:   "Merge it into the earlier rule, or move it ahead.",
	},
	{
		ID: "trusted-client-skips-waf", Severity: Medium, find: trustedPastTheWAF, next: reviewRules,
		Finds: "A trusted client skips the WAF",
		Fix:   "Confirm that it is still needed, and give it an expiry.",
	},
	{
		ID: "client-ip-header-trusted", Severity: Medium, find: trustedHeaders, Manual: notEdited,
		Finds: "The client's address is taken from a header",
		Fix:   "Turn it off unless only a proxy that sets the header can reach the load balancer.",
	},
	{
		ID: "service-policy-skips-waf", Severity: Medium, find: policiesRelaxingTheWAF, next: reviewRules,
		Finds: "A service policy rule skips the WAF, or a part of it",
		Fix:   "Set the rule's waf_action to none.",
	},
	{
		ID: "service-policy-unreachable", Severity: Medium, find: unreachablePolicies, next: listPolicies,
		Finds: "A service policy follows one that decides every request",
		Fix:   "Reorder the policies, or let the earlier one go on to the next.",
	},
	{
		ID: "tls-weak", Severity: Medium, find: oldTLS, repair: useHighTLS,
		Finds: "TLS 1.0 or 1.1 is allowed",
		Fix:   "Use the high TLS security level (default_security).",
	},
	{
		ID: "malicious-users-unmitigated", Severity: Medium, find: noUserMitigation, repair: mitigateUsers,
		Finds: "Malicious users are detected and not mitigated",
		Fix:   "Turn on a challenge with malicious user mitigation.",
	},
	{
		ID: "ddos-mitigation-off", Severity: Medium, find: noDDoSMitigation, repair: mitigateDDoS,
		Finds: "Automatic layer 7 DDoS mitigation is off",
		Fix:   "Choose block or a challenge as the mitigation.",
	},
	{
		ID: otherUnknown, Severity: Medium, find: notChecked, Manual: needsAccess,
		Finds: "A certificate, prefix set or other object could not be read",
		Fix:   "Try again, or look at it in the XC console.",
	},

	{
		ID: "route-waf-replaced", Severity: Low, find: routesWithOtherWAF, Manual: notEdited,
		Finds: "A route has a firewall of its own",
		Fix:   "Keep it in step with the load balancer's firewall.",
	},
	{
		ID: "exclusion-expired", Severity: Low, find: expiredExclusions, Expired: []*rules.Kind{rules.Exclusion},
		Finds: "An expired exclusion is still listed",
		Fix:   "Remove it.",
	},
	{
		ID: "client-rule-expired", Severity: Low, find: expiredClients, Expired: []*rules.Kind{rules.Blocked, rules.Trusted},
		Finds: "An expired blocked or trusted client is still listed",
		Fix:   "Remove it, to free its slot.",
	},
	{
		ID: "https-redirect-off", Severity: Low, find: noRedirect, repair: turnOnFlag,
		Finds: "HTTP is not redirected to HTTPS",
		Fix:   "Turn on http_redirect.",
	},
	{
		ID: "hsts-off", Severity: Low, find: noHSTS, repair: turnOnHSTS,
		Finds: "XC adds no HSTS header",
		Fix:   "Turn on add_hsts.",
	},
	{
		ID: "bot-defense-off", Severity: Low, find: noBotDefense, Manual: paidAddOn,
		Finds: "Bot Defense is off",
		Fix:   "Protect login and checkout with Bot Defense (an add-on).",
	},
	{
		ID: "ip-reputation-off", Severity: Low, find: noIPReputation, repair: turnOnIPReputation,
		Finds: "IP reputation is off",
		Fix:   "Turn on IP reputation.",
	},
	{
		ID: "rate-limit-off", Severity: Low, find: noRateLimit, next: tryRateLimit,
		Finds: "No rate limit is set",
		Fix:   "Set a rate limit.",
	},
	{
		ID: "malicious-users-off", Severity: Low, find: noUserDetection, repair: detectUsers,
		Finds: "Malicious user detection is off",
		Fix:   "Turn on detection, and a challenge.",
	},
	{
		ID: "api-discovery-off", Severity: Low, find: noAPIDiscovery, repair: discoverAPIs,
		Finds: "API discovery is off",
		Fix:   "Turn it on if the site has an API.",
	},
	{
		ID: "api-validation-off", Severity: Low, find: noAPIValidation, repair: enforceAPIDefinition,
		Finds: "An API definition is attached, and validation does not block",
		Fix:   "Block the requests that break the definition.",
	},
	{
		ID: "client-side-defense-off", Severity: Low, find: noClientSideDefense, Manual: paidAddOn,
		Finds: "Client-Side Defense is off",
		Fix:   "Turn it on for pages that take payments or passwords.",
	},
	{
		ID: "ddos-slow-requests", Severity: Low, find: noRequestTimeout, repair: setRequestTimeout,
		Finds: "The request timeout against slow DDoS is off",
		Fix:   "Set a request timeout.",
	},
	{
		ID: "service-policy-none", Severity: Low, find: noPolicies,
		Finds:  "No service policy is in force",
		Fix:    "Activate one if some clients should be kept out.",
		Manual: "Only a person can say whom to keep out; plan_add_rule or the XC console then writes the rule.",
	},
}
