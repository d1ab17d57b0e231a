package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const dosTool = "get_lb_dos_mitigation_rules"

func TestDoSRulesAreAutomaticAndManual(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK(dosTool, onLB("api")), "items", "[]", "incomplete", "")
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"ddos_mitigation_rules":[
		{"metadata":{"name":"lapsed"},"expiration_timestamp":`+daysAhead(-1)+`,"ddos_client_source":{"asn_list":{"as_numbers":[64500]}}},
		{"metadata":{"name":"siege"},"ip_prefix_list":{"ip_prefixes":["192.0.2.0/24"],"invert_match":true}}]}`)
	holds(t, s.OK(dosTool, onLB("shop")), "items.#.source", `["automatic","manual","manual"]`, "items.#.active", "[true,false,true]",
		"items.0.ip_prefixes", `["203.0.113.192/28"]`, "items.1.as_numbers", "[64500]", "items.2.all_but_these_prefixes", "true")

	deny(s, catalog.DoSMitigationRules, "")
	holds(t, s.OK(dosTool, onLB("shop")), "total", "2", "incomplete.0.what", "the automatic rules")
	s.Fail(dosTool, onLB("api"), fault.UpstreamForbidden)
}

func TestDoSRulesAgainstABotnetFit(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.DoSMitigationRules, Body: `{"dos_automitigation_rules":` +
		repeated(20, `{"name":"rule-#","item":{"ip_prefixes":`+repeated(3000, `"2001:db8:#::/48"`)+`}}`) + `}`})
	holds(t, everyItem(t, s, dosTool, onLB("shop"))[19], "name", "rule-19", "ip_prefixes.#", "256", "more_ip_prefixes", "2744")
}

func TestDoSRulesHaveIPv6AndEndAfterTheirTTL(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"ddos_mitigation_rules":[{"metadata":{"name":"v6"},"ip_prefix_list":{"ipv6_prefixes":["2001:db8:2::/48"]}}]}`)
	s.Tenant.Inject(sim.Fault{Op: catalog.DoSMitigationRules, Body: `{"dos_automitigation_rules":[
		{"name":"lapsed","creation_timestamp":"2026-01-01T10:00:00Z","item":{"expiration_ttl":600,"ipv6_prefixes":["2001:db8:1::/48"]}},
		{"name":"undated","item":{"expiration_ttl":600}}]}`})
	holds(t, s.OK(dosTool, onLB("shop")), "items.#.active", "[false,true,true]", "items.0.expiration_timestamp", "2026-01-01T10:10:00Z",
		"items.1.expiration_ttl", "600", "items.#.ip_prefixes", `[["2001:db8:1::/48"],["2001:db8:2::/48"]]`)
}
