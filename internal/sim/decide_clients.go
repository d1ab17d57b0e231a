package sim

import (
	"slices"
	"strconv"
	"strings"
)

// applyTrustedClients switches off the stages that the matching trusted clients name.
func (x *exchange) applyTrustedClients() {
	for _, rule := range at[[]any](x.lb.spec, "trusted_clients") {
		if !x.inForce(rule) || !x.namesClient(rule) {
			continue
		}
		actions := values(rule, "actions")
		for _, action := range actions {
			x.skips[strings.TrimPrefix(action, "SKIP_PROCESSING_")] = true
		}
		markerSkipsWAF := has(rule, "skip_processing") || has(rule, "waf_skip_processing")
		namesNoAction := len(actions) == 0 && !has(rule, "bot_skip_processing")
		if markerSkipsWAF || (namesNoAction && x.assume.TrustSkipsWAFByDefault) {
			x.skips["WAF"] = true
		}
	}
}

// namesClient matches an entry of blocked_clients or trusted_clients.
func (x *exchange) namesClient(rule any) bool {
	headers := at[[]any](rule, "http_header", "headers")
	return x.clientInPrefixes(values(rule, "ip_prefix")) || x.clientInPrefixes(values(rule, "ipv6_prefix")) ||
		x.inAS(values(rule, "as_number")) || at[string](rule, "user_identifier") == x.User ||
		(len(headers) > 0 && x.hasHeaders(headers, x.assume.AnchoredRegex))
}

func (x *exchange) blockedClients() Hit {
	for _, rule := range at[[]any](x.lb.spec, "blocked_clients") {
		if x.inForce(rule) && x.namesClient(rule) {
			return x.denial(BlockedClients, nameOf(rule))
		}
	}
	return Hit{}
}

func (x *exchange) ddosRules() Hit {
	for _, rule := range at[[]any](x.lb.spec, "ddos_mitigation_rules") {
		if !x.skips["DDOS_PROTECTION"] && x.inForce(rule) && x.isDDoSSource(rule) {
			return x.denial(DDoSRules, nameOf(rule))
		}
	}
	return Hit{}
}

// isDDoSSource reports whether a DDoS rule names the client. Unlike a policy's rule, one that
// names no source matches nobody.
func (x *exchange) isDDoSSource(rule any) bool {
	if list := at[Doc](rule, "ip_prefix_list"); hasCriteria(list) {
		return x.inPrefixList(list)
	}
	source := at[Doc](rule, "ddos_client_source")
	var results []bool // one for each kind of source that the rule names
	matchByMember := map[string]bool{
		"country_list":                x.inCountry(values(source, "country_list")),
		"asn_list":                    x.inAS(values(source, "asn_list.as_numbers")),
		"tls_fingerprint_matcher":     x.hasFingerprint(source["tls_fingerprint_matcher"]),
		"ja4_tls_fingerprint_matcher": slices.Contains(values(source, "ja4_tls_fingerprint_matcher.exact_values"), x.JA4),
	}
	for member, holds := range matchByMember {
		if hasCriteria(source[member]) {
			results = append(results, holds)
		}
	}
	if x.assume.DDoSSourcesAllMatch && slices.Contains(results, false) {
		return false
	}
	return slices.Contains(results, true)
}

func (x *exchange) ipReputation() Hit {
	if x.skips["IP_REPUTATION"] || !overlap(values(x.lb.spec, "enable_ip_reputation.ip_threat_categories"), x.ThreatCategories) {
		return Hit{}
	}
	return x.denial(IPReputation, "ip-threat-rule")
}

func (x *exchange) threatMesh() Hit {
	if x.skips["THREAT_MESH"] || !x.InThreatMesh || !has(x.lb.spec, "enable_threat_mesh") {
		return Hit{}
	}
	return x.denial(ThreatMesh, "threat-mesh-rule")
}

// maliciousUserStage is XC's short name for malicious user mitigation.
const maliciousUserStage = "MUM"

// maliciousUser blocks only where there is both detection, which scores, and a challenge, which mitigates.
func (x *exchange) maliciousUser() Hit {
	spec := x.lb.spec
	detects := has(spec, "enable_malicious_user_detection") || has(spec, "single_lb_app", "enable_malicious_user_detection")
	mitigates := has(spec, "enable_challenge") || has(spec, "policy_based_challenge")
	if x.skips[maliciousUserStage] || !x.Malicious || !detects || !mitigates {
		return Hit{}
	}
	return Hit{Control: MaliciousUsers, Result: "deny"}
}

// apiProtection takes the first endpoint rule that matches, or else the first group rule.
func (x *exchange) apiProtection() Hit {
	if x.skips["API_PROTECTION"] {
		return Hit{}
	}
	rules := at[Doc](x.lb.spec, "api_protection_rules")
	for i, rule := range slices.Concat(at[[]any](rules, "api_endpoint_rules"), at[[]any](rules, "api_groups_rules")) {
		switch {
		case !x.inForce(rule) || !x.fitsAPIRule(rule):
		case has(rule, "action", "allow"):
			return Hit{}
		default:
			return x.denial(APIProtection, "api-protection-"+strconv.Itoa(i))
		}
	}
	return Hit{}
}

// fitsAPIRule matches a rule of API protection or of API rate limiting.
func (x *exchange) fitsAPIRule(rule any) bool {
	domain := at[string](rule, "specific_domain")
	template := at[string](rule, "api_endpoint_path")
	group := at[string](rule, "api_group")
	return (domain == "" || strings.EqualFold(domain, x.host)) &&
		(template == "" || fitsTemplate(template, x.decodedPath)) &&
		(group == "" || slices.Contains(x.APIGroups, group)) &&
		strings.HasPrefix(x.decodedPath, at[string](rule, "base_path")) &&
		x.holds(x.lb, "http_method", at[any](rule, "api_endpoint_method")) &&
		x.allHold(x.lb, at[Doc](rule, "client_matcher")) && x.allHold(x.lb, at[Doc](rule, "request_matcher"))
}

// fitsTemplate matches a path such as /users/{id}, where a name in braces stands for one segment.
func fitsTemplate(template, path string) bool {
	return slices.EqualFunc(strings.Split(template, "/"), strings.Split(path, "/"), func(want, got string) bool {
		variable := strings.HasPrefix(want, "{") && strings.HasSuffix(want, "}")
		return want == got || (variable && got != "")
	})
}
