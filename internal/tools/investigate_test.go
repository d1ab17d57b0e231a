package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestInvestigationSaysWhereAnAttackerGotThrough(t *testing.T) {
	t.Parallel()
	s := company(t)
	got := s.OK("investigate_client", servertest.Args{"ip": "IP-203.0.113[.]66"})
	holds(t, got,
		"ip", sim.AttackerIP, "country", "NL", "role", "attacker", "judgement", "likely_attack", "matching_rules", "[]",
		"load_balancers.#.[load_balancer,blocked,would_block,got_through]", `[["api",0,6,6],["legacy",0,0,6],["shop",13,0,0],["portal",6,0,0]]`,
		"load_balancers.1.reached.0.what", "GET /.env",
	)
	s.Fail("investigate_client", servertest.Args{"ip": "203.0.113.0/24"}, fault.InvalidArgument)

	deny(s, catalog.AccessLogs, "")
	mentions(t, s.OK("investigate_client", servertest.Args{"ip": sim.AttackerIP}).Get("incomplete").Raw, "what got through")
}

func TestInvestigationListsTheRulesThatMatch(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Put(catalog.HTTPLoadBalancer, "staging", "quiet", `{"domains":["quiet.example.com"],
		"trusted_clients":[{"metadata":{"name":"office"},"ip_prefix":"198.51.100.0/24","actions":["SKIP_PROCESSING_WAF"]}],
		"blocked_clients":[
			{"metadata":{"name":"lapsed"},"ip_prefix":"198.51.100.7/32","expiration_timestamp":"2020-01-01T00:00:00Z"},
			{"metadata":{"name":"network"},"as_number":64496},
			{"metadata":{"name":"neighbour"},"ip_prefix":"198.51.100.8/32"},
			{"metadata":{"name":"session"},"http_header":{"headers":[{"name":"x-session","exact":"abc"}]}}]}`)
	tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{SampleRate: 0.1}.AccessLog())
	got := serve(t, tenant).OK("investigate_client", servertest.Args{"ip": "198.51.100.7"})
	holds(t, got,
		"matching_rules.#.[list,rule_name,live]", `[["trusted_clients","office",true],["blocked_clients","lapsed",false],["blocked_clients","network",true]]`,
		"load_balancers.0.got_through", "10", "sign_of_attack", "",
	)
	mentions(t, got.Get("caveats").Raw, "leaves out 1 ")
}

func TestWhatXCRefusedDidNotGetThrough(t *testing.T) {
	t.Parallel()
	details := []string{"via_upstream", "request_rate_limited", "jwt_authn_access_denied", "csrf_origin_mismatch", "route_not_found"}
	tenant := quietShop()
	tenant.AddRecords(sim.AccessLogs, "prod", visits(len(details), sim.Visit.AccessLog, func(i int, v *sim.Visit) { v.Status, v.Details = 404, details[i] })...)
	holds(t, serve(t, tenant).OK("investigate_client", servertest.Args{"ip": "198.51.100.7"}),
		"load_balancers.0.[refused,got_through,reached]", `[4,1,[{"what":"GET /","status":404,"count":1}]]`)
}
