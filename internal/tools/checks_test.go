package tools_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// hardened passes every check.
var hardened = `{
	"domains":["a.example.com"], "https_auto_cert":{"http_redirect":true,"add_hsts":true,"tls_config":null},
	"cert_state":"CertificateValid", "auto_cert_info":{"auto_cert_expiry":` + daysAhead(20) + `},
	"app_firewall":{"name":"blocks"}, "default_route_pools":[{"pool":{"name":"pool"}}],
	"bot_defense":{}, "enable_ip_reputation":{}, "client_side_defense":{}, "rate_limit":{"rate_limiter":{"total_number":9}},
	"enable_malicious_user_detection":{}, "enable_challenge":{}, "enable_api_discovery":{},
	"api_specification":{"validation_all_spec_endpoints":{"validation_mode":{"validation_mode_active":{"enforcement_block":{}}}}}
}`

// checkedTenant holds the objects that the cases refer to.
func checkedTenant(t *testing.T) *servertest.Server {
	t.Helper()
	s := vacant(t)
	rule := func(spec string) string {
		return `{"rule_list":{"rules":[{"metadata":{"name":"r"},"spec":{` + spec + `}}]}}`
	}
	const skip = `"waf_action":{"waf_skip_processing":{}}`
	for kind, specs := range map[catalog.Kind]map[string]string{
		catalog.AppFirewall: {
			"blocks": `{"blocking":{}}`, "twin": `{"blocking":{}}`, "off": `{"blocking":{}}`, "silent": `{}`, "odd": `{"blocking":7}`,
			"lax":   `{"blocking":{},"detection_settings":{"violations_view":[{"name":"VIOL_METHOD","enabled":false,"enabled_by_default":"Yes"}]}}`,
			"usual": `{"blocking":{},"detection_settings":{"violations_view":[{"name":"VIOL_METHOD","enabled":true},{"name":"VIOL_FILETYPE","enabled_by_default":"No"}]}}`,
			"weak":  `{"blocking":{},"detection_settings":{"signature_selection_setting":{"only_high_accuracy_signatures":{}},"disable_threat_campaigns":{}}}`,
		},
		catalog.OriginPool: {"pool": `{}`},
		catalog.Certificate: {
			"good": `{"infos":[{"expiry":` + daysAhead(90) + `}]}`, "soon": `{"infos":[{"expiry":` + daysAhead(20) + `}]}`,
			"old": `{"infos":[{"expiry":` + daysAhead(-2) + `}]}`, "mute": `{"infos":[]}`,
		},
		catalog.Route: {
			"open":     `{"routes":[{"waf_type":{"inherit_waf":{}}},{"waf_type":{"disable_waf":{}}}]}`,
			"watched":  `{"routes":[{"waf_type":{"app_firewall":{"app_firewall":[{"kind":"app_firewall","name":"silent"}]}}}]}`,
			"inherits": `{"routes":[{"waf_type":null}]}`,
		},
		catalog.WAFExclusionPolicy: {"skips": `{"waf_exclusion_rules":[{"metadata":{"name":"all"},"waf_skip_processing":{}}]}`},
		catalog.ServicePolicyRule:  {"skip": `{"action":"ALLOW",` + skip + `}`},
		catalog.ServicePolicy: {
			"allow": `{"allow_all_requests":{}}`, "next": `{"deny_list":{"default_action_next_policy":{}}}`,
			"one-server": `{"allow_all_requests":{},"server_name":"b.example.com"}`,
			"lost-set":   `{"deny_list":{"ip_prefix_set":[{"name":"gone"}]}}`,
			"legacy":     `{"legacy_rule_list":{"rules":[{"name":"skip"}]}}`,
			"skip-all":   rule(`"action":"ALLOW","any_ip":{},"label_matcher":{"keys":[]},"path":{"prefix_values":["/"]},` + skip),
			"skip-some":  rule(`"action":"ALLOW","path":{"prefix_values":["/hook"]},` + skip),
			"skip-past":  rule(`"action":"ALLOW","expiration_timestamp":` + daysAhead(-1) + `,` + skip),
			"logs":       rule(`"action":"DENY","log_rule_evaluation":true`),
			"skip-deny":  rule(skip),
			"skip-regex": rule(`"action":"ALLOW","path":{"regex_values":["(.*)"]},` + skip),
		},
	} {
		for name, spec := range specs {
			s.Tenant.Put(kind, "prod", name, spec)
		}
	}
	s.Tenant.Put(catalog.AppFirewall, "shared", "base", `{"blocking":{}}`)
	s.Tenant.Put(catalog.AppFirewall, "finance", "base", `{"blocking":{}}`)
	s.Tenant.Edit(catalog.AppFirewall, "prod", "off", func(form sim.Doc) { form["metadata"] = sim.Doc{"disable": true} })
	s.Tenant.SetActivePolicies("prod", "allow")
	return s
}

type checkCase struct {
	name string
	// change has members that replace those of hardened; null removes one.
	change   string
	waf      posture.Mode
	findings string
}

func wafCases() []checkCase {
	firewall := func(name string) string { return `"app_firewall":{"name":"` + name + `"}` }
	route := func(options string) string {
		return `"routes":[{"simple_route":{"path":{"prefix":"/up"},"advanced_options":{` + options + `}}}]`
	}
	custom := func(ref string) string { return `"routes":[{"custom_route_object":{"route_ref":{` + ref + `}}}]` }
	return []checkCase{
		{"nothing wrong", `"routes":[{"redirect_route":{}},{"simple_route":{"advanced_options":null}}]`, posture.Blocking, ""},
		{"a firewall exists and is not attached", `"app_firewall":null,"disable_waf":{}`, posture.None, "waf-none"},
		{"no mode means monitoring", firewall("silent"), posture.Monitoring, "waf-monitoring"},
		{"disabled firewall", firewall("off"), posture.None, "waf-none reference-broken"},
		{"deleted firewall", firewall("gone"), posture.Unknown, "reference-broken"},
		{"F5's firewall", firewall("ves-io-default"), posture.Unknown, "waf-unknown"},
		{"firewall of a strange shape", firewall("odd"), posture.Unknown, "waf-unknown"},
		{"load balancer of a strange shape", `"routes":"many"`, posture.Unknown, "waf-unknown"},
		{"firewall in shared", `"app_firewall":{"namespace":"shared","name":"base"}`, posture.Blocking, ""},
		{"firewall out of bounds", `"app_firewall":{"namespace":"finance","name":"base"}`, posture.Unknown, "waf-unknown"},
		{"weak firewall", firewall("weak"), posture.Blocking, "waf-detection-weakened waf-detection-weakened"},
		{"route without WAF", route(`"disable_waf":{}`), posture.Partial, "route-waf-disabled"},
		{"disabled route", `"routes":[{"route_state_disabled":{},"simple_route":{"advanced_options":{"disable_waf":{}}}}]`, posture.Blocking, ""},
		{"route that monitors", route(firewall("silent")), posture.Partial, "route-waf-weaker"},
		{"route that detects less", route(firewall("weak")), posture.Blocking, "route-waf-weaker waf-detection-weakened waf-detection-weakened"},
		{"route with an equal firewall", route(firewall("twin")), posture.Blocking, "route-waf-replaced"},
		{"only a route blocks", `"app_firewall":null,` + route(firewall("blocks")), posture.Partial, "waf-none route-waf-replaced"},
		{"route's firewall out of bounds", route(`"app_firewall":{"namespace":"finance","name":"base"}`), posture.Unknown, "waf-unknown"},
		{"route's exclusion policy skips", route(`"waf_exclusion_policy":{"name":"skips"}`), posture.Partial, "waf-bypassed"},
		{"custom route without WAF", custom(`"name":"open"`), posture.Partial, "route-waf-disabled"},
		{"custom route that monitors", custom(`"name":"watched"`), posture.Partial, "route-waf-weaker"},
		{"custom route that inherits", custom(`"name":"inherits"`), posture.Blocking, ""},
		{"custom route out of bounds", custom(`"namespace":"finance","name":"x"`), posture.Unknown, "waf-unknown"},
	}
}

func ruleCases() []checkCase {
	const (
		narrow = `"exact_value":"a.example.com","path_prefix":"/a","app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001}]}`
		skip   = `"waf_skip_processing":{}`

		skipsWAF       = `"actions":["SKIP_PROCESSING_WAF"]`
		everySignature = `"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":0}]}`
	)
	rules := func(bodies ...string) string {
		return "[" + strings.Join(prose.Each(bodies, func(body string) string { return `{"metadata":{"name":"r"},` + body + `}` }), ",") + "]"
	}
	inline := func(bodies ...string) string {
		return `"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":` + rules(bodies...) + `}}`
	}
	trusted := func(body string) string { return `"trusted_clients":` + rules(body) }
	policies := func(names ...string) string {
		refs := prose.Each(names, func(name string) string { return `{"name":"` + name + `"}` })
		return `"active_service_policies":{"policies":[` + strings.Join(refs, ",") + `]}`
	}
	past := `,"expiration_timestamp":` + daysAhead(-1)
	return []checkCase{
		{"narrow exclusion", inline(narrow), posture.Blocking, ""},
		{"broad exclusion", inline(`"path_prefix":"/a"`), posture.Blocking, "exclusion-broad"},
		{"shadowed exclusion", inline(narrow, narrow), posture.Blocking, "exclusion-shadowed"},
		{"an expired exclusion shadows nothing", inline(narrow+past, narrow), posture.Blocking, "exclusion-expired"},
		{"catch-all skip", inline(skip), posture.None, "waf-bypassed"},
		{"catch-all skip in the older list", `"waf_exclusion_rules":` + rules(`"exact_value":"a.example.com","path_prefix":"/",`+skip), posture.None, "waf-bypassed"},
		{"catch-all skip in a policy", `"waf_exclusion":{"waf_exclusion_policy":{"name":"skips"}}`, posture.None, "waf-bypassed"},
		{"catch-all skip while monitoring", `"app_firewall":{"name":"silent"},` + inline(skip), posture.None, "waf-bypassed waf-monitoring"},
		{"expired catch-all skip", inline(skip + past), posture.Blocking, "exclusion-expired"},
		{"disabled catch-all skip", inline(skip + `,"metadata":{"disable":true}`), posture.Blocking, ""},
		{"skip for another site", inline(`"exact_value":"b.example.com",` + skip), posture.Blocking, ""},
		{"catch-all skip by expression", inline(`"path_regex":"^/(.+)$",` + skip), posture.Partial, "waf-bypassed"},
		{"skip for some paths by expression", inline(`"path_regex":".*[.]php",` + skip), posture.Blocking, "exclusion-skips-waf"},
		{"skip for one path", inline(`"path_prefix":"/hook",` + skip), posture.Blocking, "exclusion-skips-waf"},
		{
			"no exclusion could make it block", `"app_firewall":{"name":"silent"},"waf_exclusion":{"waf_exclusion_policy":{"namespace":"finance","name":"x"}}`,
			posture.Monitoring, "waf-monitoring waf-unknown",
		},
		{"exclusion policy out of bounds", `"waf_exclusion":{"waf_exclusion_policy":{"namespace":"finance","name":"x"}}`, posture.Unknown, "waf-unknown"},

		{"trusted scanner", trusted(`"ip_prefix":"192.0.2.1/32","actions":["SKIP_PROCESSING_WAF"]`), posture.Blocking, "trusted-client-skips-waf"},
		{"trusted for bots only", trusted(`"ip_prefix":"192.0.0.0/16","actions":["SKIP_PROCESSING_BOT"]`), posture.Blocking, ""},
		{"trusted header", trusted(`"http_header":{},"actions":["SKIP_PROCESSING_BOT"]`), posture.Blocking, "trusted-client-broad"},
		{"trusted IPv6 /24", trusted(`"ipv6_prefix":"2001:d00::/24","actions":["SKIP_PROCESSING_BOT"]`), posture.Blocking, "trusted-client-broad"},
		{"everyone is trusted", trusted(`"ip_prefix":"0.0.0.0/0"`), posture.Partial, "waf-bypassed trusted-client-broad"},
		{"everyone skips the WAF", trusted(`"ip_prefix":"0.0.0.0/0",` + skipsWAF), posture.None, "waf-bypassed trusted-client-broad"},
		{
			"everyone skips it, in halves", `"trusted_clients":` + rules(`"ip_prefix":"0.0.0.0/1",`+skipsWAF, `"ip_prefix":"128.0.0.0/1",`+skipsWAF),
			posture.None, "waf-bypassed waf-bypassed trusted-client-broad trusted-client-broad",
		},
		{
			"three quarters skip it", `"trusted_clients":` + rules(`"ip_prefix":"0.0.0.0/1",`+skipsWAF, `"ip_prefix":"192.0.0.0/2",`+skipsWAF),
			posture.Blocking, "trusted-client-broad trusted-client-broad trusted-client-skips-waf trusted-client-skips-waf",
		},
		{"every signature is excluded everywhere", inline(everySignature), posture.None, "waf-bypassed"},
		{"every signature is excluded on one path", inline(`"path_prefix":"/a",` + everySignature), posture.Blocking, "exclusion-broad"},
		{"all but one path is skipped", inline(narrow, skip), posture.Partial, "waf-bypassed"},
		{"one domain of two is skipped", `"domains":["a.example.com","b.example.com"],` + inline(`"exact_value":"b.example.com",`+skip), posture.Partial, "waf-bypassed"},
		{"a catch-all route has no WAF", `"routes":[{"simple_route":{"path":{"prefix":"/"},"advanced_options":{"disable_waf":{}}}}]`, posture.None, "route-waf-disabled"},
		{"a catch-all rule only logs", policies("logs", "allow"), posture.Blocking, ""},
		{"violations are off in the view", `"app_firewall":{"name":"lax"}`, posture.Blocking, "waf-detection-weakened"},
		{"violations that F5 leaves off", `"app_firewall":{"name":"usual"}`, posture.Blocking, ""},
		{"everyone was trusted", trusted(`"ip_prefix":"0.0.0.0/0"` + past), posture.Blocking, "client-rule-expired"},
		{"address from a header", `"enable_trust_client_ip_headers":{"client_ip_headers":["X-Real-IP"]}`, posture.Blocking, "client-ip-header-trusted"},

		{"policy skips for all", policies("skip-all"), posture.None, "waf-bypassed"},
		{"legacy rule skips for all", policies("legacy"), posture.None, "waf-bypassed"},
		{"policy skips for a path", policies("skip-some", "allow"), posture.Blocking, "service-policy-skips-waf"},
		{"policy skips for the only path that it allows", policies("skip-some"), posture.None, "waf-bypassed"},
		{"expired or denying rules skip nothing", policies("skip-past", "skip-deny"), posture.Blocking, "service-policy-denies-all"},
		{"policy behind allow-all", policies("allow", "next"), posture.Blocking, "service-policy-unreachable"},
		{"policies in a useful order", policies("next", "one-server", "allow"), posture.Blocking, ""},
		{"policy's prefix set is gone", policies("lost-set", "allow"), posture.Blocking, "reference-broken"},
		{"policy out of bounds", `"active_service_policies":{"policies":[{"namespace":"finance","name":"x"}]}`, posture.Unknown, "waf-unknown"},
		{"F5's own policy", `"active_service_policies":{"policies":[{"namespace":"ves-io-shared","name":"ves-io-allow-all"}]}`, posture.Blocking, "not-checked"},
		{"policy skips for any path", policies("skip-regex"), posture.None, "waf-bypassed"},
		{"no policies", `"no_service_policies":{}`, posture.Blocking, "service-policy-none"},
	}
}

func settingCases() []checkCase {
	auto := func(level string) string {
		return `"https_auto_cert":{"http_redirect":true,"add_hsts":true,"tls_config":{` + level + `}}`
	}
	uploaded := func(name string) string {
		return `"https_auto_cert":null,"https":{"http_redirect":true,"add_hsts":true,"tls_cert_params":{"certificates":[{"name":"` + name + `"}]}}`
	}
	var cases []checkCase
	for change, findings := range map[string]string{
		`"https_auto_cert":null,"http":{}`:                  "tls-none",
		`"https_auto_cert":{}`:                              "https-redirect-off hsts-off",
		auto(`"medium_security":{}`):                        "tls-weak",
		auto(`"custom_security":{"min_version":"TLSv1_1"}`): "tls-weak",
		auto(`"custom_security":{"min_version":"TLSv1_2"}`): "",

		uploaded("good"): "", uploaded("soon"): "certificate-expiring", uploaded("old"): "certificate-expired",
		uploaded("mute"): "not-checked", uploaded("gone"): "reference-broken",
		`"auto_cert_info":{"auto_cert_expiry":` + daysAhead(5) + `}`:  "certificate-expiring",
		`"auto_cert_info":null,"cert_state":"DomainChallengePending"`: "certificate-not-issued",

		`"bot_defense":null,"disable_bot_defense":{}`:                         "bot-defense-off",
		`"bot_defense":null,"bot_defense_advanced":{}`:                        "",
		`"enable_ip_reputation":null`:                                         "ip-reputation-off",
		`"client_side_defense":null`:                                          "client-side-defense-off",
		`"rate_limit":{"no_policies":{}}`:                                     "rate-limit-off",
		`"rate_limit":null,"api_rate_limit":{"server_url_rules":[{}]}`:        "",
		`"enable_malicious_user_detection":null`:                              "malicious-users-off",
		`"enable_challenge":null,"js_challenge":{}`:                           "malicious-users-unmitigated",
		`"enable_api_discovery":null,"api_specification":null`:                "api-discovery-off",
		`"api_specification":{"validation_disabled":{}}`:                      "api-validation-off",
		`"enable_api_discovery":null,"multi_lb_app":{}`:                       "not-checked",
		`"l7_ddos_protection":{}`:                                             "",
		`"l7_ddos_protection":{"mitigation_none":{}}`:                         "ddos-mitigation-off",
		`"l7_ddos_action_none":{}`:                                            "ddos-mitigation-off",
		`"slow_ddos_mitigation":{"disable_request_timeout":{}}`:               "ddos-slow-requests",
		`"default_route_pools":[{"pool":{"name":"gone"}}]`:                    "reference-broken",
		`"user_identification":{"name":"gone"}`:                               "reference-broken",
		`"enable_api_discovery":null,"single_lb_app":{"enable_discovery":{}}`: "",
	} {
		cases = append(cases, checkCase{change, change, posture.Blocking, findings})
	}
	return cases
}

func TestEachCheckFailsOnlyWhenItShould(t *testing.T) {
	t.Parallel()
	s := checkedTenant(t)
	fired := map[string]bool{}
	for _, c := range slices.Concat(wafCases(), ruleCases(), settingCases()) {
		var spec map[string]json.RawMessage
		for _, members := range []string{hardened, "{" + c.change + "}"} {
			if err := json.Unmarshal([]byte(members), &spec); err != nil {
				t.Fatal(c.name, err)
			}
		}
		maps.DeleteFunc(spec, func(_ string, member json.RawMessage) bool { return string(member) == "null" })
		text, _ := json.Marshal(spec)
		s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "site", string(text))

		report := s.OK("get_lb_security_posture", onLB("prod/site"))
		ids := prose.Each(report.Get("findings.#.id").Array(), gjson.Result.String)
		if report.Get("waf").Str != string(c.waf) || strings.Join(ids, " ") != c.findings {
			t.Errorf("%s: want %s [%s], got %s", c.name, c.waf, c.findings, report.Raw)
		}
		for _, finding := range report.Get("findings").Array() {
			fired[finding.Get("id").Str] = true
			s.OK("get_object", finding.Get("evidence").Value())
		}
	}
	for _, check := range posture.Checks() {
		if !fired[check.ID] {
			t.Errorf("no case makes %s fail", check.ID)
		}
	}
}
