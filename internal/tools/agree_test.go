package tools_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// randomShop gives the shop, whose firewall monitors, some of everything that can change
// what a request meets.
func randomShop(r *rand.Rand, tenant *sim.Tenant) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	rules := func() string {
		return `[{"metadata":{"name":"a"},"path_prefix":"` + pick("/", "/api", "/search") + `",` + pick(excludeFirst, excludeFirst, skipWAF) +
			pick("", `,"expiration_timestamp":"2020-01-01T00:00:00Z"`) + "}]"
	}
	const ours, other = `{"namespace":"prod","name":"shop-waf"}`, `{"namespace":"prod","name":"strict"}`
	tenant.Put(catalog.AppFirewall, "prod", "strict", `{"blocking":{}}`)
	tenant.Put(catalog.WAFExclusionPolicy, "prod", "fixes", `{"waf_exclusion_rules":`+rules()+"}")
	if r.IntN(3) == 0 {
		tenant.Edit(catalog.WAFExclusionPolicy, "prod", "fixes", func(form sim.Doc) { form["metadata"].(sim.Doc)["disable"] = true })
	}
	tenant.Put(catalog.Route, "shared", "custom", `{"routes":[{"match":[{"path":{"prefix":"/api"}}],"waf_type":{"app_firewall":{"app_firewall":[`+pick(ours, other)+`]}}}]}`)
	tenant.Put(catalog.ServicePolicy, "prod", "deny", `{"deny_list":{"prefix_list":{"prefixes":["198.18.2.0/24"]},"default_action_allow":{}}}`)
	route := `,"routes":[{"simple_route":{"path":{"prefix":"/api"},"advanced_options":{%s}}}]`
	members := pick(ownFirewall, ownFirewall, ownFirewall, `"app_firewall":`+other, `"disable_waf":{}`) +
		pick("", fmt.Sprintf(route, pick(`"disable_waf":{}`, `"app_firewall":`+ours, `"app_firewall":`+other)),
			`,"routes":[{"custom_route_object":{"route_ref":{"namespace":"shared","name":"custom"}}}]`) +
		pick("", `,"waf_exclusion":{"waf_exclusion_policy":{"name":"fixes"}}`, `,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":`+rules()+"}}") +
		pick("", "", `,"trusted_clients":[{"metadata":{"name":"t"},"ip_prefix":"`+pick("198.18.1.0/24", "0.0.0.0/0")+`","actions":["SKIP_PROCESSING_WAF"]}]`) +
		pick("", `,"blocked_clients":[{"metadata":{"name":"b"},"ip_prefix":"198.18.0.1/32"}]`, `,"active_service_policies":{"policies":[{"name":"deny"}]}`,
			`,"ddos_mitigation_rules":[{"metadata":{"name":"d"},"ip_prefix_list":{"ip_prefixes":["198.18.3.0/24"]},"block":{}}]`)
	putShop(tenant, members)
	return members
}

// The simulated tenant, which shares no code with the model, says what is right.
func TestToolsNeverDisagree(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	for seed := range uint64(25) {
		r, tenant := rand.New(rand.NewPCG(seed, 1)), busyShop()
		sent := sendTrips(tenant, 4, func(_ int, v *sim.Visit) { v.Path = []string{"/search", "/api/search"}[r.IntN(2)] })
		members := randomShop(r, tenant)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Log(members)
			s := serve(t, tenant, servertest.Namespaces("prod", "shared"))
			posture, wouldBlock := s.OK("get_lb_security_posture", onLB("shop")).Get("waf").Str, 0
			for _, v := range sent {
				right := tenant.Decide("prod", v)
				denied, mode := len(right.Denials) > 0, string(right.WAF.Mode)
				verdict := map[bool]string{true: "blocked", false: "allowed"}[denied || right.WAF.Blocks()]
				traced := s.OK("trace_request", supportID(v.ID))
				holds(t, traced, "verdict", verdict)
				holds(t, s.OK("explain_request", supportID(v.ID)), "today.verdict", verdict, "today.waf", traced.Get("waf").Str)
				client := s.OK("investigate_client", servertest.Args{"ip": v.ClientIP})
				if client.Get("load_balancers.0.blocked_now").Bool() != denied || client.Get(`matching_rules.#(does=="deny")`).Exists() != denied {
					t.Errorf("denied is %v, but: %s", denied, client.Raw)
				}
				if denied {
					continue
				}
				holds(t, traced, "waf", mode)
				inspected := mode == "blocking" || mode == "monitoring"
				if (posture == "none" && inspected) || (posture == "blocking" && (mode == "monitoring" || mode == "none")) {
					t.Errorf("posture is %s, but %s meets %s", posture, v.Path, mode)
				}
				if strings.HasSuffix(right.WAF.Firewall, "/shop-waf") && right.WAF.WouldBlock() {
					wouldBlock++
				}
			}
			assessed := s.OK(assess, servertest.Args{"name": "shop-waf"})
			holds(t, assessed, "would_block", fmt.Sprint(wouldBlock))
			if posture == "none" {
				holds(t, assessed, "verdict", "insufficient_data")
			}
			planned := s.OK("plan_set_waf_mode", servertest.Args{"name": "shop-waf", "mode": "blocking"})
			if got := planned.Get("impact.requests").Int(); got != int64(wouldBlock) {
				t.Errorf("%d would be blocked, but: %s", wouldBlock, planned.Raw)
			}
			ready, used := assessed.Get("verdict").Str == "ready", assessed.Get("used_by.#").Int() > 0
			if warned := strings.Contains(planned.Raw, "blocking_not_ready"); (ready && warned) || (wouldBlock > 0 && used && !ready && !warned) {
				t.Errorf("readiness is %s, but: %s", assessed.Get("verdict"), planned.Raw)
			}
		})
	}
}
