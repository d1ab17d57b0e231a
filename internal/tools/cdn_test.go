package tools_test

import (
	"net/http"
	"reflect"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// withCDN has the HTTP load balancer shop, and the CDN load balancer static with no firewall.
func withCDN(t *testing.T) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	tenant.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list":{"country_list":["COUNTRY_KP"],"default_action_allow":{}}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"https_auto_cert":{},"app_firewall":{"name":"waf"}}`)
	tenant.Put(catalog.CDNLoadBalancer, "prod", "static", `{"domains":["static.example.com"],"https_auto_cert":{},"disable_waf":{},
		"origin_pool":{"public_name":{"dns_name":"origin.example.com"},"origin_servers":[{"public_name":{"dns_name":"origin.example.com"}}]}}`)
	return serve(t, tenant, servertest.Namespaces("prod"))
}

func TestACDNLoadBalancerIsASite(t *testing.T) {
	t.Parallel()
	s := withCDN(t)
	holds(t, s.OK(auditTool, nil), "waf.none", "1", "waf.blocking", "1", "items.0.name", "static", "items.0.kind", "cdn_loadbalancer", "items.0.findings.0", "waf-none")
	for _, name := range []string{"static", "cdn:static", "prod/cdn:static", "https://static.example.com/app.js"} {
		holds(t, s.OK(postureTool, onLB(name)), "findings.0.id", "waf-none", "findings.0.severity", "critical")
	}
	holds(t, s.OK("trace_request", servertest.Args{"url": "https://static.example.com/"}), "load_balancer", "prod/cdn:static", "verdict", "allowed", "waf", "none")
	covered := s.OK(coverageTool, covering("200002147"))
	holds(t, covered, "items.0.load_balancer", "static", "items.0.status", "none")
	holds(t, makeNextCall(t, s.Client, covered.Get("next")), "kind", "cdn_loadbalancer")
}

func TestAnHTTPLoadBalancerKeepsItsNameBesideACDNOne(t *testing.T) {
	t.Parallel()
	s := withCDN(t)
	s.Tenant.Put(catalog.CDNLoadBalancer, "prod", "shop", `{"domains":["cached.example.com"],"https_auto_cert":{},"disable_waf":{}}`)
	holds(t, s.OK(postureTool, onLB("shop")), "waf", "blocking")
	holds(t, s.OK(postureTool, onLB("cdn:shop")), "waf", "none")
	holds(t, s.OK(auditTool, onLB("shop, cdn:shop")), "waf.none", "1", "waf.blocking", "1")
	holds(t, s.OK(auditTool, onLB("shop, static")), "waf.none", "1", "waf.blocking", "1", "items.0.name", "static")
}

func TestTheLogsOfACDNLoadBalancerAreNeverCalledEmpty(t *testing.T) {
	t.Parallel()
	s := withCDN(t)
	for _, name := range []string{"query_access_logs", "query_security_events", spikeTool, performanceTool, "diagnose_errors", endpointsTool} {
		mentions(t, s.Fail(name, onLB("static"), fault.InvalidArgument), "CDN load balancer")
	}
	s.Change("plan_set_lb_waf", servertest.Args{"load_balancer": "static", "app_firewall": "waf"})
	for name, args := range map[string]servertest.Args{
		briefingTool:                {},
		"investigate_client":        {"ip": "203.0.113.9"},
		"assess_blocking_readiness": {"name": "waf"},
		"plan_block_client":         {"load_balancer": "static", "client": "203.0.113.9", "ttl": "1h"},
	} {
		mentions(t, s.OK(name, args).Get("incomplete").Raw, "CDN load balancers")
	}
}

func TestARoleThatCannotReadCDNLoadBalancersStillFindsTheOthers(t *testing.T) {
	t.Parallel()
	s := withCDN(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.CDNLoadBalancer.List(), Status: http.StatusForbidden})
	s.Tenant.Inject(sim.Fault{Op: catalog.CDNLoadBalancer.Get(), Status: http.StatusForbidden})
	block := func(sites string) servertest.Args {
		return servertest.Args{"load_balancer": sites, "client": "203.0.113.9", "ttl": "1h"}
	}
	for _, sites := range []string{"shop", "shop.example.com", "shop, shop.example.com"} {
		holds(t, s.OK("plan_block_client", block(sites)), "incomplete", "")
	}
	holds(t, s.OK("plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "monitoring"}), "incomplete", "")
	s.Fail("plan_block_client", block("*"), fault.UpstreamForbidden)
	s.Fail(postureTool, onLB("shpo"), fault.NotFound)
	mentions(t, s.OK(auditTool, nil).Get("incomplete").Raw, "cdn_loadbalancer")
}

// The server's harness also checks each request against F5's schema.
func TestEachWriteToACDNLoadBalancerAppliesAndReverts(t *testing.T) {
	t.Parallel()
	exclusion := servertest.Args{
		"exact_value": "static.example.com", "path_prefix": "/search",
		"app_firewall_detection_control": servertest.Args{"exclude_signature_contexts": []servertest.Args{{"signature_id": 200002147, "context": "CONTEXT_BODY"}}},
	}
	s := withCDN(t)
	s.Change("plan_set_lb_waf", servertest.Args{"load_balancer": "static", "app_firewall": "waf"})
	form := func() sim.Doc { return s.Tenant.Form(catalog.CDNLoadBalancer, "prod", "static") }
	for _, write := range []struct {
		tool string
		args servertest.Args
	}{
		{"plan_block_client", servertest.Args{"client": "203.0.113.9", "ttl": "1h"}},
		{"plan_block_client", servertest.Args{"client": "country:KP", "ttl": "1h"}},
		{"plan_trust_client", servertest.Args{"client": "192.0.2.9", "ttl": "1h"}},
		{"plan_set_rate_limit", servertest.Args{"path": "/search", "limit": 10, "per": "minute"}},
		{"plan_attach_service_policy", servertest.Args{"name": "geo"}},
		{"plan_add_waf_exclusion_rule", servertest.Args{"rule": exclusion}},
	} {
		t.Run(write.tool, func(t *testing.T) {
			before := form()
			write.args["load_balancer"] = "static.example.com"
			planned := s.Change(write.tool, write.args)
			mentions(t, planned.Get("summary").Raw, "CDN load balancer prod/static")
			holds(t, planned, "impact.status", "partial")
			if reflect.DeepEqual(form(), before) {
				t.Fatal("nothing was changed")
			}
			s.Change("plan_revert", servertest.PlanID(planned))
			if after := form(); !reflect.DeepEqual(after, before) {
				t.Errorf("the revert left %v, not %v", after, before)
			}
		})
	}
}

func TestARuleOfACDNLoadBalancerIsReviewedAndNeverCalledUnused(t *testing.T) {
	t.Parallel()
	s := withCDN(t)
	s.Change("plan_block_client", servertest.Args{"load_balancer": "static", "client": "203.0.113.9", "ttl": "1h"})
	s.Change("plan_trust_client", servertest.Args{"load_balancer": "static", "client": "192.0.2.9", "ttl": "1h"})
	review := s.OK(exceptionsTool, nil)
	holds(t, review, "items.#", "2", "items.#.use.state", `["unknown","unknown"]`)
	for _, removal := range review.Get("items.#.remove").Array() {
		makeNextCall(t, s.Client, removal)
	}
	mentions(t, s.OK("plan_remove_rules", servertest.Args{"rules": "203.0.113.9"}).Raw, "static")
}
