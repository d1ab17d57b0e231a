package waap_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A dice writes random configurations and visits. Both draw on a few values, so that
// rules often match and overlap.
type dice struct{ *rand.Rand }

func (d dice) one(options ...string) string { return options[d.IntN(len(options))] }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// maybe returns a member, or nothing.
func (d dice) maybe(percent int, member string) string {
	if d.chance(percent) {
		return member
	}
	return ""
}

func members(list ...string) string {
	return strings.Join(slices.DeleteFunc(list, func(m string) bool { return m == "" }), ",")
}

// list returns from least to most objects.
func (d dice) list(least, most int, each func(i int) string) string {
	items := make([]string, least+d.IntN(most-least+1))
	for i := range items {
		items[i] = "{" + each(i) + "}"
	}
	return "[" + strings.Join(items, ",") + "]"
}

// quoted returns a list of one or two of the options.
func (d dice) quoted(options ...string) string {
	return "[" + members(fmt.Sprintf("%q", d.one(options...)), d.maybe(40, fmt.Sprintf("%q", d.one(options...)))) + "]"
}

func (d dice) text(name string, options ...string) string {
	return fmt.Sprintf("%q:%q", name, d.one(options...))
}

func (d dice) ref(stem string) string {
	return members(fmt.Sprintf(`"name":"%s%d"`, stem, d.IntN(3)), d.maybe(30, d.text("namespace", "prod", "shared")))
}

func (d dice) refs(stem string) string { return d.list(1, 2, func(int) string { return d.ref(stem) }) }

func (d dice) invert(name string) string { return d.maybe(25, `"`+name+`":true`) }

func (d dice) metadata(i int) string {
	return fmt.Sprintf(`"metadata":{"name":"r%d","disable":%t}`, i, d.chance(8))
}

func (d dice) expiry() string {
	return d.maybe(25, fmt.Sprintf(`"expiration_timestamp":%q`, noon.Add(time.Duration(d.IntN(3)-1)*time.Hour).Format(time.RFC3339)))
}

var (
	domains   = []string{"shop.example.com", "api.example.com", "a.wild.example.com", "b.wild.example.com"}
	prefixes  = []string{"192.0.2.0/24", "192.0.2.0/28", "198.51.100.7/32", "203.0.113.0/24", "0.0.0.0/1", "128.0.0.0/1", "0.0.0.0/0"}
	stems     = []string{"/", "/a", "/api", "/api/v1", "/login", "/a b"}
	regexes   = []string{"^/api/.*$", "/api", "/a.*", `\.php$`, "^/login$", ".*", "^/(a|login)", "(?i)^/LOGIN$", "/api|/api/v1"}
	methods   = []string{"GET", "POST", "PUT"}
	countries = []string{"NL", "US", "KP"}
	marks     = []string{"one", "two"}
)

func (d dice) prefixList() string {
	return `"ip_prefix_list":{` + members(`"ip_prefixes":`+d.quoted(prefixes...), d.maybe(30, `"ipv6_prefixes":["2001:db8::/32"]`), d.invert("invert_match")) + `}`
}

func (d dice) asns() string { return fmt.Sprintf(`"asn_list":{"as_numbers":[%d]}`, 64500+d.IntN(3)) }

func (d dice) countryList() string {
	return `"country_list":` + d.quoted("COUNTRY_NL", "COUNTRY_US", "COUNTRY_KP")
}

func (d dice) methodMatcher(name string) string {
	return `"` + name + `":{` + members(`"methods":`+d.quoted("GET", "POST", "PUT", "ANY"), d.invert("invert_matcher")) + `}`
}

func (d dice) named(list, key string, names ...string) string {
	return `"` + list + `":` + d.list(1, 2, func(int) string {
		item := members(d.one(`"exact_values":`+d.quoted("one", "ONE", "two"), `"regex_values":`+d.quoted("^o.e$", "w")),
			d.maybe(40, `"transformers":`+d.quoted("LOWER_CASE", "UPPER_CASE", "TRIM", "TRIM_LEFT", "TRIM_RIGHT", "REMOVE_WHITESPACE", "BASE64_DECODE", "URL_DECODE")))
		return members(d.text(key, names...), d.one(`"check_present":{}`, `"check_not_present":{}`, `"item":{`+item+`}`), d.invert("invert_matcher"))
	})
}

func (d dice) clientMatcher() string {
	return d.one(
		d.prefixList(), d.asns(), `"asn_matcher":{"asn_sets":`+d.refs("asns")+`}`,
		`"ip_matcher":{`+members(`"prefix_sets":`+d.refs("set"), d.invert("invert_matcher"))+`}`,
		`"client_selector":{"expressions":["`+d.one("geoip.ves.io/country in (NL, KP)", "geoip.ves.io/country!=US", "geoip.ves.io/country",
			"!geoip.ves.io/country", "geoip.ves.io/country notin (KP),geoip.ves.io/country == NL")+`"]}`,
		`"ip_threat_category_list":{"ip_threat_categories":["BOTNETS"]}`,
		`"tls_fingerprint_matcher":{`+members(`"exact_values":["one"]`, d.maybe(30, `"classes":["ADWARE"],"excluded_values":["two"]`))+`}`,
	)
}

func (d dice) requestMatcher() string {
	return d.one(d.named("headers", "name", "X-Mark", "x-mark", "X-Other"), d.named("query_params", "key", "q", "r"), d.named("cookie_matchers", "name", "c", "d"))
}

func (d dice) pathMatcher() string {
	values := d.one(`"prefix_values":`+d.quoted(stems...), `"exact_values":`+d.quoted(stems...), `"regex_values":`+d.quoted(regexes...), `"suffix_values":[".php","1"]`)
	return `"path":{` + members(values, d.invert("invert_matcher"), d.maybe(15, `"encoded_path_matcher":true`),
		d.maybe(15, `"transformers":`+d.quoted("LOWER_CASE", "URL_DECODE", "NORMALIZE_PATH"))) + `}`
}

func (d dice) effect() string {
	place := d.one("", "", `"context":"CONTEXT_URL"`, `"context":"CONTEXT_PARAMETER",`+d.text("context_name", "", "q", "q*", "*y"),
		`"context":"CONTEXT_HEADER",`+d.text("context_name", "Referer", "referer"))
	return d.one(`"waf_skip_processing":{}`, `"app_firewall_detection_control":{`+d.one(
		`"exclude_signature_contexts":[{`+members(`"signature_id":`+d.one("0", "200000001", "200000001", "200000002"), place)+`}]`,
		`"exclude_violation_contexts":[{"exclude_violation":"VIOL_METHOD"}]`,
		`"exclude_attack_type_contexts":[{`+members(`"exclude_attack_type":"ATTACK_TYPE_SQL_INJECTION"`, place)+`}]`,
		`"exclude_bot_name_contexts":[{"bot_name":"crawler"}]`,
	)+`}`)
}

func (d dice) policyRule() string {
	action := d.one("ALLOW", "ALLOW", "ALLOW", "ALLOW", "DENY", "DENY", "DENY", "NEXT_POLICY", "NEXT_POLICY", d.one("NEXT_POLICY_SET", "LAST_POLICY", "GOTO_POLICY"))
	relief := `"none":{}`
	if action != "DENY" && d.chance(30) {
		relief = d.effect()
	}
	rare := d.one(`"domain_matcher":{"exact_values":`+d.quoted(domains...)+`}`, `"port_matcher":{"ports":["400-500"]}`, `"ja4_tls_fingerprint":{"exact_values":["one"]}`,
		`"user_identity_matcher":{"exact_values":["IP-192.0.2.1"]}`, `"body_matcher":{"regex_values":["^a=.*$"]}`, d.named("arg_matchers", "name", "a"),
		d.named("jwt_claims", "name", "sub"), `"api_group_matcher":{"match":["group"]}`, `"body_matcher":{"exact_values":[]},"label_matcher":{"keys":[]}`)
	return members(d.text("action", action), `"waf_action":{`+relief+`}`, `"goto_policy":[{`+d.ref("policy")+`}]`, d.expiry(), d.maybe(8, `"log_rule_evaluation":true`),
		d.maybe(40, d.pathMatcher()), d.maybe(25, d.methodMatcher("http_method")), d.maybe(40, d.clientMatcher()), d.maybe(25, d.requestMatcher()), d.maybe(20, rare))
}

func (d dice) policy() string {
	sources := members(d.maybe(40, `"prefix_list":{"prefixes":`+d.quoted(prefixes...)+`}`), d.maybe(30, `"ip_prefix_set":`+d.refs("set")), d.maybe(20, d.asns()),
		d.maybe(20, `"asn_set":`+d.refs("asns")), d.maybe(30, d.countryList()), d.maybe(10, `"tls_fingerprint_values":["one"]`),
		`"default_action_`+d.one("allow", "allow", "deny", "next_policy")+`":{}`)
	rules := `"rule_list":{"rules":` + d.list(1, 6, func(i int) string { return d.metadata(i) + `,"spec":{` + d.policyRule() + `}` }) + `}`
	server := d.one(d.text("server_name", domains[0], "ves-io-http-loadbalancer-shop"), `"server_name_matcher":{"regex_values":["^api\\..*$"]}`,
		`"server_selector":{"expressions":["`+d.one("team=web", "team!=web", "tier")+`"]}`)
	return members(d.maybe(15, server), d.maybe(20, d.text("algo", "DENY_OVERRIDES", "ALLOW_OVERRIDES")),
		d.one(rules, rules, rules, rules, `"allow_all_requests":{}`, `"allow_list":{`+sources+`}`, `"deny_list":{`+sources+`}`,
			d.one(`"deny_all_requests":{}`, `"legacy_rule_list":{"rules":`+d.refs("rule")+`}`)))
}

func (d dice) exclusions() string {
	return d.list(1, 4, func(i int) string {
		return members(d.metadata(i), d.expiry(), d.effect(), d.maybe(25, `"methods":`+d.quoted(methods...)),
			d.one("", "", d.text("exact_value", domains...), d.text("suffix_value", "example.com", "wild.example.com")),
			d.one("", d.text("path_prefix", stems...), d.text("path_prefix", stems...), d.text("path_regex", regexes...)))
	})
}

func (d dice) headerMatch() string {
	return `"headers":[{` + members(`"name":"X-Mark"`, d.one(`"presence":true`, d.text("exact", marks...), d.text("regex", "o.e", "w")), d.invert("invert_match")) + `}]`
}

func (d dice) routeMatch() string {
	return members(`"path":{`+d.one(d.text("prefix", stems...), d.text("path", stems...), d.text("regex", regexes...))+`}`,
		d.maybe(30, d.text("http_method", "GET", "POST", "ANY")), d.maybe(20, d.headerMatch()),
		d.maybe(10, `"incoming_port":{`+d.one(`"port":443`, `"port_ranges":"80,8000-9000"`)+`}`))
}

func (d dice) route(int) string {
	options := members(d.one("", `"disable_waf":{}`, `"app_firewall":{`+d.ref("waf")+`}`), d.maybe(30, `"waf_exclusion_policy":{`+d.ref("exclusions")+`}`))
	simple := `"simple_route":{` + d.routeMatch() + `,"advanced_options":{` + options + `}}`
	return members(d.maybe(10, `"route_state_disabled":{}`), d.one(simple, simple, `"custom_route_object":{"route_ref":{`+d.ref("route")+`}}`,
		`"`+d.one("redirect_route", "direct_response_route")+`":{`+d.routeMatch()+`}`))
}

func (d dice) routeObject() string {
	return `"routes":` + d.list(1, 2, func(int) string {
		match := d.list(1, 2, func(int) string {
			return members(d.routeMatch(), d.maybe(20, `"query_params":[{"key":"q","exact":"one"}]`))
		})
		return members(`"match":`+match, d.maybe(30, `"waf_exclusion_policy":{`+d.ref("exclusions")+`}`),
			`"waf_type":{`+d.one(`"inherit_waf":{}`, `"disable_waf":{}`, `"app_firewall":{"app_firewall":[{`+d.ref("waf")+`}]}`)+`}`)
	})
}

func (d dice) client(i int) string {
	return members(d.metadata(i), d.expiry(), d.one(d.text("ip_prefix", prefixes...), d.text("ip_prefix", prefixes[:4]...), `"ipv6_prefix":"2001:db8::/32"`,
		`"as_number":64501`, `"user_identifier":"IP-192.0.2.1"`, `"http_header":{`+d.headerMatch()+`}`))
}

func (d dice) apiScope(endpoint bool) string {
	where := d.text("base_path", stems...)
	if endpoint {
		where = members(d.text("api_endpoint_path", "/api/{version}", "/login", "/api/v1/{id}"), d.maybe(50, d.methodMatcher("api_endpoint_method")))
	}
	return members(where, d.maybe(25, d.text("specific_domain", domains[:2]...)),
		d.maybe(30, `"client_matcher":{`+d.clientMatcher()+`}`), d.maybe(20, `"request_matcher":{`+d.requestMatcher()+`}`))
}

func (d dice) rate(count string) string {
	return fmt.Sprintf(`%q:%d,%s`, count, 1+d.IntN(500), d.text("unit", "SECOND", "MINUTE", "HOUR"))
}

func (d dice) rateLimit() string {
	exempt := d.one("", `"ip_allowed_list":{"prefixes":`+d.quoted(prefixes...)+`}`, `"custom_ip_allowed_list":{"rate_limiter_allowed_prefixes":`+d.refs("set")+`}`)
	rules := func(endpoint bool) string {
		return d.list(0, 2, func(int) string {
			return d.apiScope(endpoint) + "," + d.one(`"inline_rate_limiter":{`+d.rate("threshold")+`}`, `"ref_rate_limiter":{`+d.ref("limiter")+`}`)
		})
	}
	bypass := `"bypass_rate_limiting_rules":{"bypass_rate_limiting_rules":[{` + d.one(d.apiScope(false), `"api_endpoint":{"path":"/login","methods":["GET"]}`) + `}]}`
	return d.one(
		`"rate_limit":{`+members(exempt, `"rate_limiter":{`+d.rate("total_number")+`}`, d.maybe(50, `"policies":{"policies":`+d.refs("limits")+`}`))+`}`,
		`"api_rate_limit":{`+members(exempt, `"api_endpoint_rules":`+rules(true), `"server_url_rules":`+rules(false), d.maybe(30, bypass))+`}`,
	)
}

func (d dice) apiValidation() string {
	mode := func() string {
		enforcement := func() string { return `{"enforcement_` + d.one("report", "report", "block") + `":{}}` }
		return `"validation_mode":{"validation_mode_active":` + enforcement() + `,"response_validation_mode_active":` + enforcement() + `}`
	}
	rules := func(does func() string) string {
		return `"open_api_validation_rules":` + d.list(1, 2, func(i int) string {
			endpoint := `"api_endpoint":{` + d.text("path", "/api/{version}", "/login") + `,"methods":` + d.quoted(methods...) + `}`
			return members(d.metadata(i), d.one(d.text("base_path", stems...), endpoint, `"api_group":"group"`), does())
		})
	}
	action := func() string { return `"action_` + d.one("skip", "report", "block") + `":{}` }
	fallThrough := d.maybe(60, `"fall_through_mode":{"fall_through_mode_custom":{`+rules(action)+`}}`)
	return `"api_specification":{` + d.one(
		`"validation_all_spec_endpoints":{`+members(mode(), fallThrough)+`}`,
		`"validation_custom_list":{`+members(rules(mode), fallThrough)+`}`,
	) + `}`
}

func (d dice) loadBalancer() string {
	apiRules := func(endpoint bool) string {
		return d.list(0, 2, func(i int) string {
			return members(d.metadata(i), d.apiScope(endpoint), `"action":{"`+d.one("allow", "deny")+`":{}}`)
		})
	}
	trusted := d.list(1, 3, func(i int) string {
		return members(d.client(i), d.maybe(90, `"actions":`+d.quoted("SKIP_PROCESSING_WAF", "SKIP_PROCESSING_WAF", "SKIP_PROCESSING_IP_REPUTATION",
			"SKIP_PROCESSING_API_PROTECTION", "SKIP_PROCESSING_OAS_VALIDATION", "SKIP_PROCESSING_DDOS_PROTECTION")))
	})
	ddos := d.list(1, 2, func(i int) string {
		source := members(d.one(d.countryList(), d.asns()), d.maybe(30, `"ja4_tls_fingerprint_matcher":{"exact_values":["one"]}`))
		return members(d.metadata(i), d.expiry(), d.one(d.prefixList(), `"ddos_client_source":{`+source+`}`))
	})
	return members(
		`"domains":["shop.example.com","api.example.com","*.wild.example.com"]`, `"https":{`+d.maybe(10, `"disable_path_normalize":{}`)+`}`,
		d.maybe(90, `"app_firewall":{`+d.ref("waf")+`}`), d.maybe(60, `"routes":`+d.list(1, 4, d.route)),
		d.one("", `"no_service_policies":{}`, `"active_service_policies":{"policies":`+d.list(1, 4, func(int) string { return d.ref("policy") })+`}`),
		d.one("", `"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":`+d.exclusions()+`}}`, `"waf_exclusion":{"waf_exclusion_policy":{`+d.ref("exclusions")+`}}`),
		d.maybe(20, `"waf_exclusion_rules":`+d.exclusions()), d.maybe(20, `"blocked_clients":`+d.list(1, 2, d.client)),
		d.maybe(40, `"trusted_clients":`+trusted), d.maybe(20, `"ddos_mitigation_rules":`+ddos), d.maybe(50, d.rateLimit()),
		d.maybe(30, `"api_protection_rules":{"api_endpoint_rules":`+apiRules(true)+`,"api_groups_rules":`+apiRules(false)+`}`),
		d.maybe(30, d.apiValidation()),
		d.maybe(25, `"enable_ip_reputation":{"ip_threat_categories":["BOTNETS"]}`),
	)
}

func (d dice) firewall() string {
	accuracy := d.one("only_high_accuracy_signatures", "high_medium_accuracy_signatures", "high_medium_low_accuracy_signatures")
	settings := members(
		`"signature_selection_setting":{`+members(`"`+accuracy+`":{}`, d.maybe(20, `"attack_type_settings":{"disabled_attack_types":["ATTACK_TYPE_SQL_INJECTION"]}`))+`}`,
		d.maybe(30, fmt.Sprintf(`"violations_view":[{"name":"VIOL_METHOD","enabled":%t}]`, d.chance(50))),
		d.maybe(30, `"violation_settings":{"disabled_violation_types":["VIOL_METHOD"]}`), d.maybe(30, `"disable_suppression":{}`), d.maybe(30, `"stage_new_signatures":{}`),
	)
	bots := `"bot_protection_setting":{` + d.text("malicious_bot_action", "BLOCK", "REPORT") + "," + d.text("suspicious_bot_action", "BLOCK", "IGNORE") + `}`
	return members(d.maybe(75, `"blocking":{}`), d.maybe(50, `"detection_settings":{`+settings+`}`), d.maybe(30, bots))
}

// tenant fills one with the load balancer prod/shop, and three objects of every kind
// that it may refer to in each of two namespaces. A few are missing or disabled.
func (d dice) tenant() *world {
	w := newWorld()
	w.put(catalog.HTTPLoadBalancer, "prod", "shop", d.loadBalancer())
	w.Edit(catalog.HTTPLoadBalancer, "prod", "shop", func(form sim.Doc) { object.Set(form, sim.Doc{"team": "web"}, "metadata", "labels") })
	limits := func() string {
		return `"rules":` + d.list(1, 2, func(i int) string {
			does := d.one(`"bypass_rate_limiter":{}`, `"apply_rate_limiter":{}`, `"custom_rate_limiter":{`+d.ref("limiter")+`}`)
			return d.metadata(i) + `,"spec":{` + does + "," + d.one(d.pathMatcher(), d.prefixList(), `"country_list":{"country_codes":["COUNTRY_NL"]}`) + `}`
		})
	}
	for _, k := range []struct {
		kind catalog.Kind
		stem string
		spec func() string
	}{
		{catalog.AppFirewall, "waf", d.firewall},
		{catalog.Route, "route", d.routeObject},
		{catalog.ServicePolicy, "policy", d.policy},
		{catalog.ServicePolicyRule, "rule", d.policyRule},
		{catalog.RateLimiterPolicy, "limits", limits},
		{catalog.WAFExclusionPolicy, "exclusions", func() string { return `"waf_exclusion_rules":` + d.exclusions() }},
		{catalog.RateLimiter, "limiter", func() string { return `"limits":[{` + d.rate("total_number") + `}]` }},
		{"bgp_asn_set", "asns", func() string { return fmt.Sprintf(`"as_numbers":[%d]`, 64500+d.IntN(3)) }},
		{catalog.IPPrefixSet, "set", func() string {
			return d.one(`"prefix":`+d.quoted(prefixes...), `"ipv4_prefixes":[{`+d.text("ipv4_prefix", prefixes...)+`}],"ipv6_prefixes":[{"ipv6_prefix":"2001:db8::/32"}]`)
		}},
	} {
		for i := range 6 {
			namespace, name := []string{"prod", "shared"}[i/3], fmt.Sprint(k.stem, i%3)
			if d.chance(3) {
				continue
			}
			if w.put(k.kind, namespace, name, k.spec()); d.chance(5) {
				w.Edit(k.kind, namespace, name, func(form sim.Doc) { object.Set(form, true, "metadata", "disable") })
			}
		}
	}
	if d.chance(70) {
		w.activate(fmt.Sprint("policy", d.IntN(3)), fmt.Sprint("shared/policy", d.IntN(3)))
	}
	return w
}

func (d dice) visit() sim.Visit {
	v := sim.Visit{
		LoadBalancer: "shop", Time: noon.Add(time.Duration(d.IntN(5)-2) * 30 * time.Minute), Domain: d.one(domains...), Method: d.one(methods...),
		Path:  d.one("/", "/a", "/api", "/api/v1", "/api/v1/7", "/login", "/LOGIN", "/login-admin", "/a%20b", "/x/../login", "//api//v1", "/x/%2e%2e/a", "/i.php", "/z"),
		Query: d.one("", "q=one", "q=two&q=ONE", "r&q=%6fne", "q=+one"), Port: []int{443, 443, 8443}[d.IntN(3)], Body: d.one("", "", "a=one"),
		ClientIP: d.one("192.0.2.1", "192.0.2.200", "198.51.100.7", "203.0.113.9", "100.64.0.1", "2001:db8::1"),
		Country:  d.one(countries...), ASN: 64500 + d.IntN(3), JA3: d.one(marks...), JA4: d.one(marks...),
		Headers: http.Header{"Cookie": {d.one("x=1", "c=one", "d=two; c=ONE")}},
	}
	v.API = []sim.APIFit{sim.FitsAPI, sim.BadRequest, sim.BadResponse, sim.OutsideAPI}[d.IntN(4)]
	if d.chance(60) {
		v.Headers.Set("X-Mark", d.one("one", "two", "ONE", "b25l"))
	}
	if d.chance(20) {
		v.ThreatCategories = []string{d.one("BOTNETS", "PROXY")}
	}
	if d.chance(10) {
		v.TLSClasses, v.APIGroups = []string{"ADWARE"}, []string{"group"}
	}
	for range d.IntN(3) {
		v.Signatures = append(v.Signatures, sim.Signature{
			ID: d.one("200000001", "200000002"), Context: d.one("url", "parameter (q)", "parameter (query)", "header (Referer)"), New: d.chance(10),
			Accuracy: d.one("high", "high", "medium", "low") + "_accuracy", AttackType: d.one("ATTACK_TYPE_SQL_INJECTION", "ATTACK_TYPE_PATH_TRAVERSAL"),
		})
		if last := &v.Signatures[len(v.Signatures)-1]; !last.New && d.chance(10) {
			last.State = sim.AutoSuppressed
		}
	}
	if d.chance(15) {
		v.Violations = []sim.Violation{{Name: "VIOL_METHOD"}}
	}
	if d.chance(15) {
		v.Bot = sim.Bot{Class: d.one("malicious", "suspicious"), Name: d.one("crawler", "other")}
	}
	return v
}
