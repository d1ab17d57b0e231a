package tools_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const traceTool = "trace_request"

// tracedTenant has prod/site, which passes every posture check but for the given members.
func tracedTenant(t *testing.T, members string) *servertest.Server {
	t.Helper()
	s := checkedTenant(t)
	putSite(s, members)
	return s
}

// putSite stores the site. Of two members with one name, the later counts.
func putSite(s *servertest.Server, members string) {
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "site", strings.TrimSuffix(hardened, "}")+","+members+"}")
}

func step(control string) string { return fmt.Sprintf(`steps.#(control==%q)`, control) }

func TestATraceAndThePostureAgreeOnTheWAF(t *testing.T) {
	t.Parallel()
	s := checkedTenant(t)
	s.Tenant.Put(catalog.Route, "shared", "far", `{"routes":[{"match":[{"path":{"prefix":"/"}}],"waf_type":{"app_firewall":{"app_firewall":[{"name":"blocks"}]}}}]}`)
	s.Tenant.Put(catalog.AppFirewall, "shared", "blocks", `{"monitoring":{}}`)
	s.Tenant.Edit(catalog.WAFExclusionPolicy, "prod", "skips", func(form sim.Doc) { form["metadata"] = sim.Doc{"disable": true} })
	half := func(prefix string) string {
		return `{"metadata":{"name":"half"},"ip_prefix":"` + prefix + `","actions":["SKIP_PROCESSING_WAF"]}`
	}
	for _, c := range []struct{ members, posture, waf, why string }{
		{`"routes":[{"custom_route_object":{"route_ref":{"namespace":"shared","name":"far"}}}]`, "monitoring", "monitoring", "app_firewall shared/blocks"},
		{`"waf_exclusion":{"waf_exclusion_policy":{"name":"skips"}}`, "blocking", "blocking", "app_firewall prod/blocks"},
		{`"app_firewall":{"name":"off"}`, "none", "none", "is disabled"},
		{`"app_firewall":null`, "none", "none", "no firewall is attached"},
		{`"app_firewall":{"name":"gone"}`, "unknown", "unknown", "not known"},
		{`"routes":[{"simple_route":{"path":{"prefix":"/up"},"advanced_options":{"disable_waf":{}}}}]`, "partial", "none", "the route turns the WAF off"},
		{`"trusted_clients":[` + half("0.0.0.0/1") + `,` + half("128.0.0.0/1") + `]`, "none", "skipped", `rule "half"`},
		{`"waf_exclusion_rules":[{"metadata":{"name":"all"},"app_firewall_detection_control":{"exclude_signature_contexts":[{}]}}]`, "none", "skipped", "every signature"},
		{`"active_service_policies":{"policies":[{"name":"logs"},{"name":"skip-all"}]}`, "none", "skipped", "service_policy prod/skip-all"},
	} {
		putSite(s, c.members)
		holds(t, s.OK(postureTool, onLB("site")), "waf", c.posture)
		got := s.OK(traceTool, servertest.Args{"url": "https://a.example.com/upload", "ip": "192.0.2.1"})
		holds(t, got, "waf", c.waf, "verdict", "allowed")
		mentions(t, got.Get(step("waf")+".why").Str, c.why)
	}
}

func TestATraceNamesTheRuleThatDeniesOrTheFactThatItLacks(t *testing.T) {
	t.Parallel()
	s := tracedTenant(t, `"active_service_policies":{"policies":[{"name":"bad"},{"name":"geo"}]},
		"ddos_mitigation_rules":[{"metadata":{"name":"flood"},"ip_prefix_list":{"ipv6_prefixes":["2001:db8::/32"]}}]`)
	s.Tenant.Put(catalog.IPPrefixSet, "prod", "bad", `{"ipv4_prefixes":[{"ipv4_prefix":"203.0.113.0/24"}]}`)
	s.Tenant.Put(catalog.ServicePolicy, "prod", "bad", `{"deny_list":{"ip_prefix_set":[{"name":"bad"}]}}`)
	s.Tenant.Put(catalog.ServicePolicy, "prod", "geo", `{"rule_list":{"rules":[
		{"metadata":{"name":"home"},"spec":{"action":"ALLOW","client_selector":{"expressions":["geoip.ves.io/country in (NL)"]}}}]}}`)
	from := func(ip, country string) servertest.Args {
		return servertest.Args{"url": "a.example.com", "ip": ip, "country": country}
	}
	holds(t, s.OK(traceTool, from("2001:db8::1", "")), "verdict", "blocked", "decided_by.at.rule", "flood", "needs", "")
	holds(t, s.OK(traceTool, from("203.0.113.9", "")), "verdict", "blocked", "decided_by.at.name", "bad", "decided_by.at.path", "deny_list")
	holds(t, s.OK(traceTool, from("192.0.2.1", "")), "verdict", "unknown", "needs", `["country"]`, "decided_by", "")
	holds(t, s.OK(traceTool, from("", "")), "verdict", "unknown", "needs", `["ip","country"]`)
	holds(t, s.OK(traceTool, from("", "US")), "verdict", "blocked", "decided_by.at.path", "active_service_policies")
	holds(t, s.OK(traceTool, from("192.0.2.1", "NL")), "verdict", "allowed", step("service_policies")+".at.rule", "home",
		step("rate_limit")+".result", "may_block", step("bot_defense")+".result", "may_block", step("waf")+".result", "may_block")

	s.Tenant.Delete(catalog.IPPrefixSet, "prod", "bad")
	holds(t, s.OK(traceTool, from("192.0.2.1", "NL")), "verdict", "unknown", "needs", `["ip_prefix_set prod/bad, which does not exist"]`)
	s.Tenant.Edit(catalog.HTTPLoadBalancer, "prod", "site", func(form sim.Doc) { form["metadata"] = sim.Doc{"disable": true} })
	holds(t, s.OK(traceTool, from("192.0.2.1", "NL")), "verdict", "blocked", "decided_by.control", "load_balancer")
}

func TestATraceTakesARequestAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	s := tracedTenant(t, `"active_service_policies":{"policies":[{"name":"picky"},{"name":"allow"}]},
		"enable_trust_client_ip_headers":{"client_ip_headers":["X-Real-IP"]},"blocked_clients":[{"metadata":{"name":"far"},"ip_prefix":"203.0.113.0/24"}]`)
	s.Tenant.Put(catalog.ServicePolicy, "prod", "picky", `{"rule_list":{"rules":[{"metadata":{"name":"all"},"spec":{
		"http_method":{"methods":["POST"]},"path":{"exact_values":["/a b"]},"asn_list":{"as_numbers":[64500]},
		"client_selector":{"expressions":["geoip.ves.io/country=NL"]},"query_params":[{"key":"q","item":{"exact_values":["hunter2x"]}}],
		"headers":[{"name":"x-key","item":{"exact_values":["sesame9"]}}]}}]}}`)
	for _, asn := range []any{64500, "as64500", "EXAMPLE-NET(64500)"} {
		got := s.OK(traceTool, servertest.Args{
			"url": " HTTPS://user:pw@A.Example[.]com:443//x/../a%20b?q=hunter2x#top ", "method": "post", "country": " nl", "asn": asn,
			"ip": "192.0.2.1/32", "headers": []string{"X-KEY :  sesame9 "},
		})
		if holds(t, got, "decided_by.at.rule", "all"); strings.Contains(got.Raw, "hunter2x") || strings.Contains(got.Raw, "sesame9") {
			t.Errorf("a value is shown: %s", got.Raw)
		}
	}
	behindProxy := servertest.Args{"url": "a.example.com/%zz", "ip": "192.0.2.1", "headers": []string{"X-Real-IP: 203.0.113.9"}}
	holds(t, s.OK(traceTool, behindProxy), "decided_by.at.rule", "far")

	for cause, change := range map[string]servertest.Args{
		"either url or request_id": {"request_id": sim.AttackID}, "host name": {"url": "/login"}, "http or https": {"url": "ftp://a.example.com"},
		"port": {"url": "a.example.com:99999"}, "one address": {"ip": "192.0.2.0/24"}, "two letters": {"country": "Holland"},
		"autonomous": {"asn": "Example"}, "HTTP method": {"method": "GET /"}, "entry 1": {"headers": []string{"no colon"}},
		"does not serve": {"url": "b.example.com", "load_balancer": "site"}, "on port 443": {"url": "a.example.com:8080"},
		"redirect to https": {"url": "http://a.example.com"},
	} {
		if change["url"] == nil {
			change["url"] = "a.example.com"
		}
		mentions(t, s.Fail(traceTool, change, fault.InvalidArgument), cause)
	}
	s.Fail(traceTool, servertest.Args{"url": "b.example.com"}, fault.NotFound)
	s.Fail(traceTool, servertest.Args{"url": "a.example.com", "plan_id": "none"}, fault.PlanUnknownOrExpired)
}

func TestATraceGoesToTheLoadBalancerThatListensForIt(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	for name, spec := range map[string]string{
		"plain": `"domains":["a.example.com"],"http":{}`, "tls": `"domains":["a.example.com"],"https_auto_cert":{}`,
		"high": `"domains":["b.example.com"],"https_auto_cert":{"port_ranges":"8443-8450,9000"}`, "wild": `"domains":["*.example.com"],"https_auto_cert":{}`,
		"edge": `"domains":["c.example.org"],"https_auto_cert":{},"advertise_custom":{"advertise_where":[{"port":9443}]}`,
	} {
		s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", name, "{"+spec+"}")
	}
	for url, want := range map[string]string{
		"http://a.example.com": "plain", "<https://a.example.com/x>": "tls", "a.example.com:443": "tls",
		"https://b.example.com": "wild", "https://b.example.com:8444": "high", "https://c.example.org:9443": "edge",
	} {
		holds(t, s.OK(traceTool, servertest.Args{"url": url}), "load_balancer", "prod/"+want)
	}
	mentions(t, s.Fail(traceTool, servertest.Args{"url": "https://c.example.org"}, fault.InvalidArgument), "https://c.example.org:9443")
	planned := s.OK("plan_block_client", servertest.Args{"load_balancer": "high", "client": "192.0.2.1", "ttl": "1h"})
	holds(t, makeCall(t, s, s.OK("apply_plan", servertest.PlanID(planned)).Get("verify")), "verdict", "blocked")
}

func TestALoggedRequestIsTracedThroughTodaysConfiguration(t *testing.T) {
	t.Parallel()
	s := company(t)
	request := func(id string) servertest.Args { return servertest.Args{"request_id": id} }
	holds(t, s.OK(traceTool, request(sim.AttackID)), "verdict", "blocked", "decided_by.control", "waf")
	holds(t, s.OK(traceTool, request(sim.PolicyBlockID)), "verdict", "blocked", "decided_by.control", "service_policies")
	holds(t, s.OK(traceTool, request(sim.WouldBlockID)), "verdict", "allowed", "waf", "monitoring")
	holds(t, s.OK(traceTool, request(sim.FalsePositiveID)), "verdict", "blocked")

	planned := servertest.PlanID(s.OK("plan_add_waf_exclusion_rule", request(sim.FalsePositiveID)))
	asPlanned := servertest.Args{"request_id": sim.FalsePositiveID, "plan_id": planned["plan_id"]}
	holds(t, s.OK(traceTool, asPlanned), "verdict", "allowed", "waf", "blocking", "agreement", "")
	holds(t, s.OK(traceTool, request(sim.FalsePositiveID)), "verdict", "blocked")
	s.OK("apply_plan", planned)
	got := s.OK(traceTool, request(sim.FalsePositiveID))
	holds(t, got, "verdict", "allowed", step("waf")+".result", "pass")
	mentions(t, got.Get(step("waf")+".why").Str, "exclusion rule")
}

func TestATraceIsGradedAgainstXCsOwnDecision(t *testing.T) {
	t.Parallel()
	s := tracedTenant(t, `"active_service_policies":{"policies":[{"name":"keyed"},{"name":"allow"}]}`)
	s.Tenant.Put(catalog.ServicePolicy, "prod", "keyed", `{"rule_list":{"rules":[
		{"metadata":{"name":"admin"},"spec":{"path":{"prefix_values":["/admin"]}}},
		{"metadata":{"name":"key"},"spec":{"path":{"prefix_values":["/api"]},"headers":[{"name":"X-Key","check_not_present":{}}]}}]}}`)
	longAgo := time.Now().Add(-time.Hour)
	for kind, names := range map[catalog.Kind][]string{catalog.HTTPLoadBalancer: {"site"}, catalog.AppFirewall: {"blocks"}, catalog.ServicePolicy: {"keyed", "allow"}} {
		for _, name := range names {
			s.Tenant.EditAs("ops@example.com", longAgo, kind, "prod", name, func(sim.Doc) {})
		}
	}
	id := func(n int) string { return fmt.Sprintf("0c0c0c0c-1111-4222-8333-%012d", n) }
	s.Tenant.Send("prod",
		sim.Visit{ID: id(1), Domain: "a.example.com", Path: "/admin"}, sim.Visit{ID: id(2), Domain: "a.example.com"},
		sim.Visit{ID: id(3), Domain: "a.example.com", Path: "/api", Headers: http.Header{"X-Key": {"k"}}},
		sim.Visit{ID: id(4), Domain: "a.example.com", Path: "/admin", Time: longAgo.Add(time.Minute)},
		sim.Visit{ID: id(5), Domain: "a.example.com", Path: "/admin"}, sim.Visit{ID: id(5), Domain: "a.example.com", Path: "/admin/other"},
	)
	graded := func(n int) string { return s.OK(traceTool, servertest.Args{"request_id": id(n)}).Get("agreement").Raw }
	for n, want := range map[int]string{
		1: `{"compared":1,"agreed":1,"unknown":0}`, 2: `{"compared":1,"agreed":1,"unknown":0}`,
		3: `{"compared":1,"agreed":0,"unknown":1}`, // an access log has no headers
		4: ``,                                      // the change may not have reached the edge
	} {
		if got := graded(n); got != want {
			t.Errorf("request %d: %s, want %s", n, got, want)
		}
	}
	s.Fail(traceTool, servertest.Args{"request_id": id(5)}, fault.Conflict)

	s.Tenant.EditAs("ops@example.com", longAgo, catalog.ServicePolicy, "prod", "keyed", func(form sim.Doc) { form["spec"] = sim.Doc{"allow_all_requests": sim.Doc{}} })
	mentions(t, graded(1), `"agreed":0`, `"control":"service_policies","model":"pass"`)
	mentions(t, graded(2), `"agreed":0`, `"policy":"allow"`)
}

func TestPoliciesThatNoRequestReachesAreMarked(t *testing.T) {
	t.Parallel()
	s := tracedTenant(t, `"active_service_policies":{"policies":[{"name":"logs"},{"name":"allow"},{"name":"next"}]}`)
	holds(t, s.OK(policiesTool, onLB("site")), "items.#.otherwise", `["NEXT_POLICY","ALLOW","NEXT_POLICY"]`,
		"items.#.unreachable_behind", `["prod/allow"]`, "items.2.unreachable_behind", "prod/allow")
}
