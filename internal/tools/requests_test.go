package tools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const estateAttacker = "203.0.113.99"

// estate has sites that share a firewall and a prefix set. Each has a service policy, an
// exclusion policy and a pool of its own, a visitor, and an attack from one address.
func estate(sites int) *sim.Tenant {
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring":{}}`)
	tenant.Put(catalog.IPPrefixSet, "prod", "bad", `{"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.0/28"}]}`)
	for i := range sites {
		name := fmt.Sprint("site-", i)
		tenant.Put(catalog.OriginPool, "prod", name, `{"origin_servers":[{"public_name":{"dns_name":"origin.example.com"}}],"port":443}`)
		tenant.Put(catalog.ServicePolicy, "prod", name, `{"deny_list":{"ip_prefix_set":[{"name":"bad"}],"default_action_allow":{}}}`)
		tenant.Put(catalog.WAFExclusionPolicy, "prod", name, `{"waf_exclusion_rules":[{"metadata":{"name":"form"},"any_domain":{},"path_prefix":"/form",
			"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200002147,"context":"CONTEXT_BODY"}]}}]}`)
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name, strings.ReplaceAll(`{"domains":["NAME.example.com"],"https_auto_cert":{},
			"app_firewall":{"name":"waf"},"default_route_pools":[{"pool":{"name":"NAME"}}],
			"active_service_policies":{"policies":[{"name":"NAME"}]},"waf_exclusion":{"waf_exclusion_policy":{"name":"NAME"}},
			"trusted_clients":[{"metadata":{"name":"office"},"ip_prefix":"198.51.100.0/28","actions":["SKIP_PROCESSING_WAF"]}]}`, "NAME", name))

		visit := sim.Visit{Time: time.Now().Add(-time.Hour), LoadBalancer: name, Firewall: "waf", Monitoring: true, ClientIP: "198.51.100.77", Path: "/cart"}
		attack := visit
		attack.ClientIP = estateAttacker
		attack.Path = "/.env"
		attack.Status = 404
		attack.Signatures = []sim.Signature{{ID: "200010001"}}
		tenant.AddRecords(sim.AccessLogs, "prod", visit.AccessLog(), attack.AccessLog())
		tenant.AddRecords(sim.Events, "prod", attack.WAFEvent())
	}
	return tenant
}

// requestsOf returns how many requests XC gets while work runs, and to which operations.
func requestsOf(tenant *sim.Tenant, work func()) (int, map[catalog.Op]int) {
	tenant.ResetRequests()
	work()
	byOp := map[catalog.Op]int{}
	requests := tenant.Requests()
	for _, r := range requests {
		byOp[r.Op]++
	}
	return len(requests), byOp
}

// No job makes a request for each site, except to read or write an object that it changes.
func TestNoJobMakesARequestForEachSite(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	const sites = 45
	s := serve(t, estate(sites), servertest.Namespaces("prod"))
	s.OK("list_namespaces", servertest.Args{}) // the first call also asks who the user is

	for _, job := range []struct {
		tool string
		args servertest.Args
		most int
	}{
		{"audit_namespace_security", servertest.Args{}, 8},
		{"check_signature_coverage", servertest.Args{"signatures": "200002147"}, 15},
		{"review_exceptions", servertest.Args{}, 20},
		{certificatesTool, servertest.Args{}, 5},
		{signaturesTool, servertest.Args{}, 10},
		{policiesTool, servertest.Args{}, 5},
		{"what_changed", servertest.Args{}, 5},
		{"investigate_client", servertest.Args{"ip": estateAttacker}, 20},
		{"assess_blocking_readiness", servertest.Args{"name": "waf"}, 30},
		{"plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"}, 40},
		{"plan_update_ip_prefix_set", servertest.Args{"name": "bad", "add": "203.0.113.0/28"}, sites + 30}, // XC names each policy's referrers apart
		{"plan_block_client", servertest.Args{"client": estateAttacker, "ttl": "1h"}, sites + 30},
		{"plan_block_client", servertest.Args{"client": "203.0.113.5", "ttl": "1h", "load_balancer": "*"}, sites + 30},
		{"plan_set_rate_limit", servertest.Args{"load_balancer": "*", "path": "/login", "limit": 10, "per": "minute"}, sites + 30},
		{"plan_remove_rules", servertest.Args{"load_balancer": "*", "rules": "office"}, sites + 30},
	} {
		t.Run(job.tool, func(t *testing.T) {
			count, byOp := requestsOf(s.Tenant, func() {
				if text, failed := s.Call(job.tool, job.args); failed {
					t.Error(text)
				}
			})
			if count > job.most {
				t.Errorf("%v took %d requests, not at most %d: %v", job.args, count, job.most, byOp)
			}
		})
	}

	planned := s.OK("plan_block_client", servertest.Args{"client": estateAttacker, "ttl": "2h"})
	count, byOp := requestsOf(s.Tenant, func() { s.OK(tools.ApplyPlan, servertest.PlanID(planned)) })
	if count > 3*sites+20 {
		t.Errorf("applying a block on %d sites took %d requests: %v", sites, count, byOp)
	}
}
