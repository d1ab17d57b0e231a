package guarantee_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type args = servertest.Args

// A team has the sites prod/shop and prod/blog, which share a firewall, and a file.
type team struct {
	*servertest.Server
	t    *testing.T
	file string
}

// newTeam takes each guarantee as "expect: request", and names it by its number.
func newTeam(t *testing.T, guarantees ...string) team {
	t.Helper()
	tenant := sim.New()
	tenant.AddNamespace(sim.SampleNamespaces()...)
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	m := team{t: t, file: filepath.Join(t.TempDir(), "guarantees.yaml")}
	m.Server = servertest.New(t, tenant, func(s *servertest.Setup) { s.Guarantees = m.file })
	m.site("shop", "")
	m.site("blog", "")
	m.promise(guarantees...)
	return m
}

func (m team) site(name, members string) {
	m.Tenant.Put(catalog.HTTPLoadBalancer, "prod", name, `{"domains":["`+name+`.example.com"],"http":{},"app_firewall":{"name":"waf"}`+members+`}`)
}

func (m team) promise(guarantees ...string) {
	text := []byte("guarantees:\n")
	for i, g := range guarantees {
		expect, request, _ := strings.Cut(g, ": ")
		text = fmt.Appendf(text, "- {name: g%d, expect: %s, request: {%s}}\n", i+1, expect, request)
	}
	if err := os.WriteFile(m.file, text, 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// verify wants each result to start as given, in the form "status why".
func (m team) verify(want ...string) {
	m.t.Helper()
	all, err := guarantee.File(m.file).Load()
	if err != nil {
		m.t.Fatal(err)
	}
	results, err := m.Service.Verify(m.t.Context(), m.Service.Local(), all)
	if err != nil || len(results) != len(want) {
		m.t.Fatal(results, err)
	}
	for i, r := range results {
		if got := string(r.Status) + " " + r.Why; !strings.HasPrefix(got, want[i]) {
			m.t.Errorf("%s: got %q, want %q", r.Name, got, want[i])
		}
	}
}

// risks wants a plan's only risk about a guarantee to have that code and text, or none.
func (m team) risks(planned gjson.Result, code, text string) {
	m.t.Helper()
	codes, reasons := planned.Get(`risk_codes.#(%"*guarantee*")#`).Raw, planned.Get(`risk_reasons.#(%"*guarantee*")#`).Array()
	if code == "" && len(reasons) == 0 {
		return
	}
	if codes != `["`+code+`"]` || len(reasons) != 1 || !strings.Contains(reasons[0].Str, text) || planned.Get("risk").Str != "high" {
		m.t.Errorf("want %s with %q, got %s %v", code, text, codes, reasons)
	}
}

func (m team) block(site, client string) gjson.Result {
	return m.OK("plan_block_client", args{"load_balancer": site, "namespace": "prod", "client": client, "ttl": "1h"})
}

const (
	hook       = "url: shop.example.com/hook, ip: 192.0.2.10"
	blocksHook = `,"blocked_clients":[{"metadata":{"name":"pest"},"ip_prefix":"192.0.2.10/32"}]`
)

func TestAGuaranteeHoldsOnlyIfATraceShowsIt(t *testing.T) {
	m := newTeam(t,
		"allowed: "+hook, "blocked: "+hook, "allowed: url: shop.example.com", "blocked: url: shop.example.com, ip: 192.0.2.11",
		"inspected: url: blog.example.com/", "inspected: url: blog.example.com/upload", "allowed: url: typo.example.com", "inspected: url: any.example.org",
	)
	m.site("shop", blocksHook)
	m.site("blog", `,"routes":[{"simple_route":{"path":{"prefix":"/upload"},"advanced_options":{"disable_waf":{}}}}]`)
	m.Tenant.Put(catalog.HTTPLoadBalancer, "staging", "rest", `{"domains":["*.example.org","*.com"],"http":{}}`)
	m.verify(
		`broken the request is blocked: rule "pest" denies it`, "holds", "unknown whether the request is allowed depends on ", "broken the request is allowed",
		"holds", "broken the request meets no blocking WAF: the route turns", "holds", "broken the request meets no blocking WAF: no firewall",
	)
}

func TestNoGuaranteeHoldsForARequestThatWouldNeverArrive(t *testing.T) {
	m := newTeam(t,
		"allowed: url: http://shop.example.com", "allowed: url: https://shop.example.com", "allowed: url: 'shop.example.com:8080'",
		"allowed: url: http://tls.example.com", "allowed: url: blog.example.com", "inspected: url: blog.example.com", "blocked: url: blog.example.com",
	)
	m.site("blog", `,"do_not_advertise":{}`)
	m.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "tls", `{"domains":["tls.example.com"],"https_auto_cert":{}}`)
	const idle = "unknown the load balancer is disabled or not advertised"
	m.verify(
		"holds", "unknown http_loadbalancer prod/shop takes only http, on port 80", "unknown http_loadbalancer prod/shop takes only http, on port 80",
		"unknown http_loadbalancer prod/tls takes only https", idle, idle, "broken",
	)
}

func TestAGuaranteeIsNotMetByALoadBalancerThatThePublicMayNotReach(t *testing.T) {
	m := newTeam(t, "inspected: url: https://in.example.org", "inspected: url: high.example.org", "inspected: url: in.example.org, load_balancer: in")
	put := func(name, members string) { m.Tenant.Put(catalog.HTTPLoadBalancer, "prod", name, "{"+members+"}") }
	put("wild", `"domains":["*.example.org"],"https_auto_cert":{}`)
	put("in", `"domains":["in.example.org"],"https_auto_cert":{},"app_firewall":{"name":"waf"},"advertise_custom":{"advertise_where":[{"site":{"network":"SITE_NETWORK_INSIDE"}}]}`)
	put("high", `"domains":["high.example.org"],"http":{"port":8080},"app_firewall":{"name":"waf"}`)
	m.verify("unknown prod/in and prod/wild all serve", "broken", "holds")
}

func TestALoadBalancerThatIsNotListeningHidesNoOther(t *testing.T) {
	for _, members := range []string{`"https_auto_cert":{},"do_not_advertise":{}`, `"http":{}`, `"https_auto_cert":{"port":8443}`} {
		m := newTeam(t, "allowed: url: https://z.example.org/, ip: 192.0.2.10")
		m.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "wild", `{"domains":["*.example.org"],"https_auto_cert":{}}`)
		m.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "old", `{"domains":["z.example.org"],`+members+`}`)
		m.risks(m.block("wild", "192.0.2.10"), "breaks_guarantee", "g1")
		m.risks(m.block("old", "192.0.2.10"), "", "")
	}
}

func TestASiteThatIsInDoubtMakesItsGuaranteeUnknown(t *testing.T) {
	m := newTeam(t, "allowed: "+hook, "allowed: namespace: prod, "+hook, "allowed: url: typo.example.com", "allowed: namespace: outside, "+hook)
	outside := "unknown the load balancers of outside could not be read (namespace_forbidden)"
	m.verify("holds", "holds", "unknown no load balancer in prod, staging and shared serves typo.example.com", outside)

	m.Tenant.Put(catalog.HTTPLoadBalancer, "staging", "twin", `{"domains":["shop.example.com"],"http":{}}`)
	m.verify("unknown prod/shop and staging/twin all serve", "holds", "unknown", outside)

	m.Tenant.Inject(sim.Fault{Namespace: "staging", Status: 403})
	m.verify("unknown the load balancers of staging could not be read", "holds", "unknown", outside)
}

//proves:guarantee-checked lowering: a plan that would break one of the team's guarantees is high risk, and names it
func TestAPlanThatBreaksAGuaranteeIsHighRiskAndNamesIt(t *testing.T) {
	m := newTeam(t, "allowed: "+hook, "inspected: url: blog.example.com")
	m.risks(m.block("shop", "192.0.2.10"), "breaks_guarantee", `It breaks the guarantee "g1": the request is blocked`)
	m.risks(m.block("shop", "192.0.2.11"), "", "")
	m.risks(m.block("blog", "192.0.2.10"), "", "")
	m.risks(m.OK("plan_set_waf_mode", args{"name": "waf", "mode": "monitoring"}), "breaks_guarantee", `"g2": the request meets no blocking WAF`)
}

func TestAPlanIsNotWavedThroughOnAGuaranteeThatCannotBeShown(t *testing.T) {
	m := newTeam(t, "allowed: url: shop.example.com")
	m.risks(m.block("shop", "192.0.2.11"), "guarantee_not_shown", `"g1" cannot be shown to hold afterwards`)

	m.promise("allowed: " + hook)
	m.site("shop", blocksHook)
	m.risks(m.block("shop", "192.0.2.11"), "guarantee_not_shown", "already broken")
	m.risks(m.block("blog", "192.0.2.11"), "", "")

	m.site("shop", "")
	m.Tenant.Inject(sim.Fault{Namespace: "staging", Status: 403})
	m.risks(m.block("shop", "192.0.2.11"), "guarantee_not_shown", "staging could not be read")
	m.risks(m.block("blog", "192.0.2.11"), "", "")
}

//proves:guarantee-hidden-site lowering: a guarantee is not skipped because its site is out of sight
func TestAGuaranteeOnASiteOutOfSightCountsIfThePlanMayTouchIt(t *testing.T) {
	m := newTeam(t, "inspected: url: far.example.com")
	weaken := args{"name": "waf", "namespace": "prod", "mode": "monitoring"}
	m.risks(m.OK("plan_set_waf_mode", weaken), "", "")
	m.Tenant.Put(catalog.HTTPLoadBalancer, "outside", "far", `{"domains":["far.example.com"],"http":{},"app_firewall":{"namespace":"prod","name":"waf"}}`)
	m.risks(m.OK("plan_set_waf_mode", weaken), "guarantee_not_shown", "no load balancer")
}

func TestATemporaryRuleDoesNotHideABreak(t *testing.T) {
	m := newTeam(t, "blocked: "+hook)
	temporary := `,"ddos_mitigation_rules":[{"metadata":{"name":"flood"},"ip_prefix_list":{"ip_prefixes":["192.0.2.0/24"]},"expiration_timestamp":"` +
		time.Now().Add(time.Hour).UTC().Format(time.RFC3339) + `"}]`
	m.site("shop", temporary)
	m.risks(m.block("shop", "198.51.100.1"), "", "")
	m.site("shop", temporary+blocksHook)
	m.risks(m.OK("plan_unblock_client", args{"load_balancer": "shop", "rule_name": "pest"}), "breaks_guarantee", "once a temporary rule has expired")

	// The default deny keeps it in the end, but not in the hour between the two expiries.
	m.Tenant.Put(catalog.ServicePolicy, "prod", "open", `{"rule_list":{"rules":[{"metadata":{"name":"all"},"spec":{"action":"ALLOW","expiration_timestamp":"`+
		time.Now().Add(2*time.Hour).UTC().Format(time.RFC3339)+`"}}]}}`)
	m.site("shop", temporary+blocksHook+`,"active_service_policies":{"policies":[{"name":"open"}]}`)
	m.risks(m.OK("plan_unblock_client", args{"load_balancer": "shop", "rule_name": "pest"}), "breaks_guarantee", "once a temporary rule has expired")
}

//proves:guarantees-unreadable lowering: while the guarantees cannot be read, no plan is made or applied
func TestAnUnreadableFileRefusesPlansAndNothingElse(t *testing.T) {
	m := newTeam(t, "allowed: "+hook)
	planned := m.block("shop", "192.0.2.11")
	m.promise("maybe: " + hook)
	if text := m.Fail("plan_block_client", args{"load_balancer": "blog", "client": "192.0.2.11", "ttl": "1h"}, fault.GuaranteesUnavailable); !strings.Contains(text, "line 2: expect") {
		t.Error(text)
	}
	m.Fail("apply_plan", servertest.PlanID(planned), fault.GuaranteesUnavailable)
	m.OK("trace_request", args{"url": "shop.example.com"})
	m.NoWrites()

	m.promise("allowed: " + hook)
	m.OK("apply_plan", servertest.PlanID(planned))
}

func TestAGuaranteeAddedSinceMakesAPlanStale(t *testing.T) {
	m := newTeam(t, "inspected: url: blog.example.com")
	planned := m.block("shop", "192.0.2.10")
	m.promise("allowed: " + hook)
	m.Fail("apply_plan", servertest.PlanID(planned), fault.PlanStale)
	m.NoWrites()
}
