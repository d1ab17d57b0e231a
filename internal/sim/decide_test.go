package sim

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// shopWith is a tenant whose load balancer prod/shop has a blocking firewall and the given members.
func shopWith(members string) *Tenant {
	t := New()
	t.Put(firewall, "prod", "waf", `{"blocking": {}}`)
	t.Put(lb, "prod", "shop", `{"domains": ["shop.example.com"], "https": {}, "app_firewall": {"name": "waf"}`+strings.TrimSuffix(", "+members, ", ")+`}`)
	t.Put(catalog.IPPrefixSet, "prod", "office", `{"ipv4_prefixes": [{"ipv4_prefix": "192.0.2.0/28"}], "ipv6_prefix": ["2001:db8::/32"]}`)
	return t
}

// rules makes a rule_list of specs, named r0, r1 and so on.
func rules(specs ...string) string {
	for i, spec := range specs {
		specs[i] = fmt.Sprintf(`{"metadata": {"name": "r%d"}, "spec": {%s}}`, i, spec)
	}
	return `"rule_list": {"rules": [` + strings.Join(specs, ",") + `]}`
}

// withPolicies puts policies p0, p1 and so on in force.
func withPolicies(policies ...string) *Tenant {
	t := shopWith("")
	var names []string
	for i, members := range policies {
		names = append(names, fmt.Sprint("p", i))
		t.Put(catalog.ServicePolicy, "prod", names[i], "{"+members+"}")
	}
	t.SetActivePolicies("prod", names...)
	return t
}

var injection = []Signature{{ID: "200000001", Context: "parameter (query)"}}

func TestEachMatcherTellsTwoVisitsApart(t *testing.T) {
	office, header := Visit{ClientIP: "192.0.2.1"}, Visit{Headers: http.Header{"X-Key": {" YQ== "}}}
	for matcher, visits := range map[string][2]Visit{ // one that it matches, one that it does not
		`"path": {"exact_values": ["/a b/"]}`:                                                                                      {{Path: "/x/..//a%20b/."}, {Path: "/A b/"}},
		`"path": {"prefix_values": ["/a"], "suffix_values": [".php"]}`:                                                             {{Path: "/admin"}, {Path: "/b"}},
		`"path": {"regex_values": ["%20"], "encoded_path_matcher": true}`:                                                          {{Path: "/a%20b"}, {Path: "/a b"}},
		`"path": {"suffix_values": [".php"], "invert_matcher": true}`:                                                              {{}, {Path: "/a.php"}},
		`"http_method": {"methods": ["PUT"]}, "body_matcher": {"exact_values": []}`:                                                {{Method: "PUT"}, {}},
		`"domain_matcher": {"exact_values": ["shop.example.com"]}`:                                                                 {{Domain: "Shop.example.com:443"}, {LoadBalancer: "shop", Domain: "x"}},
		`"headers": [{"name": "x-key", "check_not_present": {}}]`:                                                                  {{}, header},
		`"query_params": [{"key": "a", "check_present": {}}, {"key": "b", "item": {"exact_values": ["2"]}}]`:                       {{Query: "a&b=1&b=2"}, {Query: "b=2"}},
		`"headers": [{"name": "x-key", "item": {"exact_values": ["A"], "transformers": ["TRIM", "BASE64_DECODE", "UPPER_CASE"]}}]`: {header, {}},
		`"cookie_matchers": [{"name": "a", "item": {"exact_values": ["1"]}, "invert_matcher": true}]`:                              {{}, {Headers: http.Header{"Cookie": {"b=2; a=1"}}}},
		`"arg_matchers": [{"name": "a", "check_present": {}}]`:                                                                     {{Body: "a=1"}, {Query: "a=1"}},
		`"ip_prefix_list": {"ip_prefixes": ["192.0.2.0/24"], "invert_match": true}`:                                                {{}, office},
		`"ip_prefix_list": {"ipv6_prefixes": ["2001:db8::/32"]}`:                                                                   {{ClientIP: "2001:db8::1"}, {}},
		`"ip_matcher": {"prefix_sets": [{"name": "office"}]}`:                                                                      {{ClientIP: "2001:db8::1"}, {}},
		`"asn_list": {"as_numbers": [64500]}`:                                                                                      {{ASN: 64500}, {}},
		`"client_selector": {"expressions": ["geoip.ves.io/country in (CU, KP)"]}`:                                                 {{Country: "KP"}, {}},
		`"ip_threat_category_list": {"ip_threat_categories": ["BOTNETS"]}`:                                                         {{ThreatCategories: []string{"BOTNETS"}}, {}},
		`"ja4_tls_fingerprint": {"exact_values": ["x"]}`:                                                                           {{JA4: "x"}, {}},
		`"port_matcher": {"ports": ["400-500"]}`:                                                                                   {{}, {Port: 80}},
		`"tls_fingerprint_matcher": {"classes": ["ADWARE"], "excluded_values": ["x"]}`:                                             {{TLSClasses: []string{"ADWARE"}}, {TLSClasses: []string{"ADWARE"}, JA3: "x"}},
		`"expiration_timestamp": "2026-03-01T00:00:00Z"`:                                                                           {{Time: midnight.Add(-time.Second)}, {Time: midnight}},
	} {
		tenant := withPolicies(rules(matcher, `"action": "ALLOW"`))
		equal(t, matcher, []bool{tenant.Decide("prod", visits[0]).Blocked(), tenant.Decide("prod", visits[1]).Blocked()}, `[true, false]`)
	}
}

func TestPoliciesRunInOrder(t *testing.T) {
	const allow, deny, allowAll, denyAll = `"action": "ALLOW"`, `"action": "DENY"`, `"allow_all_requests": {}`, `"deny_all_requests": {}`
	for _, c := range []struct {
		want     string
		policies []string
	}{
		{"default_allow", nil},
		{"default_deny", []string{rules(`"action": "NEXT_POLICY"`, allow)}},
		{"default_deny", []string{`"deny_list": {"country_list": ["COUNTRY_KP"], "default_action_next_policy": {}}`}},
		{"allow p0 r0", []string{rules(allow, deny), denyAll}},
		{"allow p0 r1", []string{rules(deny+`, "log_rule_evaluation": true`, allow)}},
		{"deny p0 r1", []string{rules(allow, deny) + `, "algo": "DENY_OVERRIDES"`}},
		{"allow p0 r1", []string{rules(deny, allow) + `, "algo": "ALLOW_OVERRIDES"`}},
		{"allow p0 r0", []string{rules(`"action": "NEXT_POLICY_SET"`), denyAll}},
		{"allow p2 allow-all", []string{rules(`"action": "LAST_POLICY"`), denyAll, allowAll}},
		{"allow p2 allow-all", []string{rules(`"action": "GOTO_POLICY", "goto_policy": [{"name": "p2"}]`), denyAll, allowAll, denyAll}},
		{"allow p1 allow-all", []string{denyAll + `, "server_name": "other.example.com"`, allowAll}},
		{"deny p0 deny-all", []string{denyAll + `, "server_name": "ves-io-http-loadbalancer-shop"`, allowAll}},
		{"allow p0 allow-list", []string{`"allow_list": {"country_list": ["COUNTRY_KP"], "asn_list": {"as_numbers": [64496]}, "default_action_deny": {}}`}},
	} {
		hit := withPolicies(c.policies...).Decide("prod", Visit{}).Policy
		if got := strings.TrimSpace(hit.Result + " " + hit.Policy + " " + hit.Rule); got != c.want {
			t.Errorf("%v: %q, want %q", c.policies, got, c.want)
		}
	}
}

func TestTrustRemovesOnlyWhatItNames(t *testing.T) {
	tenant := shopWith(`"trusted_clients": [{"ip_prefix": "192.0.2.1/32", "actions": ["SKIP_PROCESSING_WAF", "SKIP_PROCESSING_DDOS_PROTECTION"]}],
		"blocked_clients": [{"metadata": {"name": "as"}, "as_number": 64496}],
		"ddos_mitigation_rules": [{"metadata": {"name": "empty"}}, {"metadata": {"name": "us"}, "ddos_client_source": {"country_list": ["COUNTRY_US"]}}],
		"api_protection_rules": {
			"api_endpoint_rules": [{"api_endpoint_path": "/users/{id}", "action": {"allow": {}}}],
			"api_groups_rules": [{"base_path": "/users", "action": {"deny": {}}}]}`)
	trusted, other := tenant.Decide("prod", Visit{ClientIP: "192.0.2.1", Path: "/users/1"}), tenant.Decide("prod", Visit{Path: "/users/1/keys"})
	found(t, clone[any](trusted), "Denials.Rule", "as")
	found(t, clone[any](other), "Denials.Rule", "us as api-protection-1")
	equal(t, "modes", []Mode{trusted.WAF.Mode, other.WAF.Mode}, `["skipped", "blocking"]`)
}

func TestTheFirstRouteAndTheFirstExclusionApply(t *testing.T) {
	exclude := func(name, scope, entry string) string {
		return fmt.Sprintf(`{"metadata": {"name": %q}, %s, "app_firewall_detection_control": {"exclude_signature_contexts": [{%s}]}}`, name, scope, entry)
	}
	tenant := shopWith(`"routes": [
			{"route_state_disabled": {}, "simple_route": {"path": {"prefix": "/"}}},
			{"simple_route": {"path": {"regex": "/off"}, "advanced_options": {"disable_waf": {}}}},
			{"simple_route": {"path": {"path": "/a/own"}, "advanced_options": {"waf_exclusion_policy": {"name": "own"}}}},
			{"custom_route_object": {"route_ref": {"namespace": "shared", "name": "custom"}}}],
		"waf_exclusion_rules": [` + exclude("older", `"path_prefix": "/old"`, `"signature_id": 0`) + `],
		"waf_exclusion": {"waf_exclusion_inline_rules": {"rules": [` +
		exclude("expired", `"expiration_timestamp": "2020-01-01T00:00:00Z"`, ``) + "," +
		exclude("other", `"path_prefix": "/a/b"`, `"signature_id": 200000002`) + "," +
		exclude("header", `"path_prefix": "/h"`, `"context": "CONTEXT_HEADER"`) + "," +
		exclude("wide", `"path_prefix": "/a", "suffix_value": "example.com"`, `"signature_id": 200000001, "context": "CONTEXT_PARAMETER", "context_name": "q*"`) + `]}}`)
	tenant.Put(catalog.WAFExclusionPolicy, "prod", "own", `{"waf_exclusion_rules": [{"metadata": {"name": "put"}, "methods": ["PUT"], "waf_skip_processing": {}}]}`)
	tenant.Put(firewall, "shared", "waf", `{"monitoring": {}}`)
	tenant.Put(catalog.Route, "shared", "custom", `{"routes": [{"match": [{"path": {"prefix": "/c"}}], "waf_type": {"app_firewall": {"app_firewall": [{"name": "waf"}]}}}]}`)
	for request, want := range map[string]string{
		"GET /":       `[-1, "blocking", "", true]`,
		"GET /off":    `[1, "none", "", false]`,
		"GET /offer":  `[-1, "blocking", "", true]`,
		"GET /a":      `[-1, "blocking", "wide", false]`,
		"GET /a/b":    `[-1, "blocking", "other", true]`,
		"GET /h":      `[-1, "blocking", "header", true]`,
		"GET /old":    `[-1, "blocking", "older", false]`,
		"GET /a/own":  `[2, "blocking", "", true]`,
		"PUT /a/own":  `[2, "skipped", "put", false]`,
		"GET /custom": `[3, "monitoring", "", false]`,
	} {
		method, path, _ := strings.Cut(request, " ")
		d := tenant.Decide("prod", Visit{Method: method, Path: path, Signatures: injection})
		equal(t, request, []any{d.Route, d.WAF.Mode, d.WAF.Exclusion, d.Blocked()}, want)
	}
}

func TestDetectionSettingsChooseWhatBlocks(t *testing.T) {
	violation := Visit{Violations: []Violation{{Name: "VIOL_METHOD"}}}
	for settings, visit := range map[string]Visit{
		`"violations_view": [{"name": "VIOL_METHOD", "enabled": false}]`:       violation,
		`"violation_settings": {"disabled_violation_types": ["VIOL_METHOD"]}`:  violation,
		`"signature_selection_setting": {"only_high_accuracy_signatures": {}}`: {Signatures: []Signature{{Accuracy: "medium_accuracy"}}},
		`"stage_new_signatures": {}`:                                           {Signatures: []Signature{{New: true}}},
		`"bot_protection_setting": {"malicious_bot_action": "REPORT"}`:         {Bot: Bot{Class: "malicious"}},
	} {
		tenant := shopWith("")
		before := tenant.Decide("prod", visit).Blocked()
		tenant.Put(firewall, "prod", "waf", `{"blocking": {}, "detection_settings": {`+settings+`}}`)
		equal(t, settings, []bool{before, tenant.Decide("prod", visit).Blocked()}, `[true, false]`)
	}
}

func TestEachAssumptionCanTurnAVerdict(t *testing.T) {
	const skip = `"waf_skip_processing": {}`
	inline := func(rules string) string {
		return `"waf_exclusion": {"waf_exclusion_inline_rules": {"rules": [` + rules + `]}}`
	}
	for assume, tenant := range map[Assumptions]*Tenant{
		{AnchoredRegex: true}:           shopWith(inline(`{"path_regex": "/a", ` + skip + `}`)),
		{InactiveExclusionsMatch: true}: shopWith(inline(`{"metadata": {"disable": true}}, {` + skip + `}`)),
		{OlderExclusionsFirst: true}:    shopWith(inline(`{}`) + `, "waf_exclusion_rules": [{` + skip + `}]`),
		{OnlyAllowSkipsStages: true}:    withPolicies(rules(`"action": "NEXT_POLICY", "waf_action": {`+skip+`}`), `"allow_all_requests": {}`),
		{TrustSkipsWAFByDefault: true}:  shopWith(`"trusted_clients": [{"as_number": 64496}]`),
		{DDoSSourcesAllMatch: true}: shopWith(inline(`{`+skip+`}`) +
			`, "ddos_mitigation_rules": [{"ddos_client_source": {"country_list": ["COUNTRY_US"], "asn_list": {"as_numbers": [1]}}}]`),
	} {
		visit := Visit{Path: "/ab", Signatures: injection}
		before := tenant.Decide("prod", visit).Blocked()
		tenant.Set(Options{Assume: assume})
		if tenant.Decide("prod", visit).Blocked() == before {
			t.Errorf("%+v changes nothing", assume)
		}
	}
}

func TestTheHostPicksTheLoadBalancer(t *testing.T) {
	tenant := shopWith("")
	tenant.Put(lb, "prod", "all", `{"domains": ["*.example.com"]}`)
	tenant.Put(lb, "prod", "eu", `{"domains": ["*.eu.example.com"]}`)
	for domain, want := range map[string]string{"shop.example.com": `"shop"`, "a.example.com": `"all"`, "a.eu.example.com": `"eu"`} {
		equal(t, domain, tenant.Decide("prod", Visit{Domain: domain}).LoadBalancer, want)
	}
}
