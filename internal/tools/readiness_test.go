package tools_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const assess = "assess_blocking_readiness"

// customers returns the events of n clients that a monitoring firewall would block in one place.
func customers(n int, loadBalancer, firewall string) []sim.Doc {
	return visits(n, sim.Visit.WAFEvent, func(i int, v *sim.Visit) {
		v.LoadBalancer, v.Firewall, v.Monitoring, v.ClientIP = loadBalancer, firewall, true, fmt.Sprint("192.0.2.", i)
		v.Path = "/notes"
		v.Signatures = []sim.Signature{{ID: "200000001"}}
	})
}

// traffic is 20 ordinary requests to the shop, over more than two days.
func traffic(path string) []sim.Doc {
	return visits(20, sim.Visit.AccessLog, func(i int, v *sim.Visit) { v.Path, v.Time = path, hoursAgo(1+3*i) })
}

func TestOnlyTrafficThatMetTheFirewallCounts(t *testing.T) {
	t.Parallel()
	const ours = `"app_firewall":{"name":"shop-waf"}`
	route := func(prefix, option string) string {
		return `"routes":[{"simple_route":{"path":{"prefix":"` + prefix + `"},"advanced_options":{` + option + `}}}]`
	}
	for spec, want := range map[string]string{
		route("/admin", ours):                           `["insufficient_data",0]`,
		route("/cart", ours):                            `["ready",20]`,
		ours + "," + route("/", `"disable_waf":{}`):     `["insufficient_data",0]`,
		ours + "," + route("/cart", `"disable_waf":{}`): `["ready",20]`,
	} {
		tenant := quietShop()
		tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", "{"+spec+"}")
		tenant.AddRecords(sim.AccessLogs, "prod", append(traffic("/"), traffic("/cart/1")...)...)
		holds(t, serve(t, tenant).OK(assess, servertest.Args{"name": "shop-waf"}), "[verdict,used_by.0.access_log_records]", want)
	}
}

func TestEventsWithoutARecommendationAreNotHarmless(t *testing.T) {
	t.Parallel()
	tenant, events := quietShop(), customers(9, "shop", "shop-waf")
	for _, e := range events {
		e["recommended_action"] = ""
	}
	tenant.AddRecords(sim.Events, "prod", events...)
	tenant.AddRecords(sim.AccessLogs, "prod", traffic("/")...)
	s := serve(t, tenant)
	holds(t, s.OK(assess, servertest.Args{"name": "shop-waf"}), "verdict", "not_ready", "would_block", "9", "unclear.0.clients", "9")
	holds(t, s.OK("explain_request", supportID(visitID(0))), "outcome", "may_block")
}

func TestReadinessPartsFalsePositivesFromAttacks(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK(assess, servertest.Args{"load_balancer": "api.example.com"}),
		"firewall", "prod/api-waf", "verdict", "not_ready", "would_block", "79", "likely_attacks.#", "6", "used_by.#.load_balancer", `["api"]`,
		"likely_false_positives.#.[path,detection,clients]", `[["/v1/notes","signature 200001475",31]]`,
	)

	s.Change("plan_add_waf_exclusion_rule", supportID(sim.WouldBlockID))
	got := s.OK(assess, servertest.Args{"name": "api-waf"})
	holds(t, got, "verdict", "ready", "would_block", "18", "likely_false_positives", "[]", "now_let_through", "61")
}

func TestReadinessHonoursAnExclusionPolicy(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Put(catalog.WAFExclusionPolicy, "prod", "fixes", `{"waf_exclusion_rules":[{"metadata":{"name":"a"},
		"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001}]}}]}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"app_firewall":{"name":"shop-waf"},"waf_exclusion":{"waf_exclusion_policy":{"name":"fixes"}}}`)
	tenant.AddRecords(sim.Events, "prod", customers(9, "shop", "shop-waf")...)
	tenant.AddRecords(sim.AccessLogs, "prod", traffic("/")...)
	holds(t, serve(t, tenant).OK(assess, servertest.Args{"name": "shop-waf"}), "verdict", "ready", "would_block", "0")
}

func TestReadyNeedsTrafficAndEverythingRead(t *testing.T) {
	t.Parallel()
	servertest.Bulky(t)
	s := company(t)
	verdict := func(firewall, want, because string) {
		t.Helper()
		got := s.OK(assess, servertest.Args{"name": firewall})
		holds(t, got, "verdict", want)
		mentions(t, got.Raw, because)
	}
	verdict("staging-waf", "ready", "would block none of it")
	verdict("unused-waf", "insufficient_data", "no load balancer uses")
	verdict("baseline-waf", "insufficient_data", "1 referrer of app_firewall shared/baseline-waf")
	for _, op := range []catalog.Op{catalog.AccessLogsAggregation, catalog.HTTPLoadBalancer.List()} {
		remove := s.Tenant.Inject(sim.Fault{Op: op, Status: http.StatusForbidden})
		verdict("staging-waf", "insufficient_data", "upstream_forbidden")
		remove()
	}
	s.Tenant.Set(sim.Options{MaxWindow: time.Hour})
	verdict("staging-waf", "insufficient_data", "at most 1h")
	s.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Status: http.StatusForbidden})
	s.Fail(assess, servertest.Args{"name": "staging-waf"}, fault.UpstreamForbidden)

	s = serve(t, quietShop())
	verdict("shop-waf", "insufficient_data", "no ordinary traffic")
}

func TestReadinessCoversRoutesInOtherNamespaces(t *testing.T) {
	t.Parallel()
	const shared = `{"name":"common","namespace":"shared"}`
	tenant := quietShop()
	tenant.Put(catalog.AppFirewall, "shared", "common", `{}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"app_firewall":{"name":"shop-waf"},
		"routes":[{"simple_route":{"path":{"prefix":"/api/"},"advanced_options":{"app_firewall":`+shared+`}}}]}`)
	tenant.Put(catalog.Route, "shared", "custom", `{"routes":[{"waf_type":{"app_firewall":{"app_firewall":[`+shared+`]}}}]}`)
	tenant.Put(catalog.HTTPLoadBalancer, "staging", "blog", `{"routes":[{"custom_route_object":{"route_ref":{"name":"custom","namespace":"shared"}}}]}`)
	tenant.AddRecords(sim.Events, "prod", customers(9, "shop", "shop-waf")...)
	tenant.AddRecords(sim.Events, "staging", customers(6, "blog", "common")...)
	s := serve(t, tenant)
	holds(t, s.OK(assess, servertest.Args{"name": "common"}),
		"verdict", "not_ready", "incomplete", "",
		"used_by.#.[load_balancer,as_default,routes,would_block]", `[["blog",false,["route shared/custom routes[0]"],6],["shop",false,["routes[0] /api/"],0]]`,
	)

	tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Namespace: "staging", Status: http.StatusForbidden})
	holds(t, s.OK(assess, servertest.Args{"name": "common"}), "verdict", "insufficient_data", "incomplete.#.namespace", `["staging"]`)
}

func TestReadinessOfAFirewallWithManyUsersFits(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	for i := range 300 {
		tenant.Put(catalog.HTTPLoadBalancer, "prod", fmt.Sprint("site-", i), `{"app_firewall":{"name":"shop-waf"}}`)
	}
	tenant.AddRecords(sim.Events, "prod", customers(6, "site-299", "shop-waf")...)
	tenant.AddRecords(sim.Events, "prod", customers(9, "stranger", "shop-waf")...)
	got := serve(t, tenant).OK(assess, servertest.Args{"name": "shop-waf"})
	holds(t, got, "verdict", "not_ready", "would_block", "6", "used_by.0.load_balancer", "site-299")
	mentions(t, got.Get("caveats").Raw, "of 301 load balancers")
}

func TestReadinessNeedsOneFirewall(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Fail(assess, nil, fault.InvalidArgument)
	s.Fail(assess, servertest.Args{"name": "api-waf", "load_balancer": "shop"}, fault.InvalidArgument)
	mentions(t, s.Fail(assess, servertest.Args{"load_balancer": "legacy"}, fault.InvalidArgument), "has no firewall")
	s.Fail(assess, servertest.Args{"name": "nope"}, fault.NotFound)
}
