package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	postureTool = "get_lb_security_posture"
	auditTool   = "audit_namespace_security"
)

func TestPostureOfTheSampleCompany(t *testing.T) {
	t.Parallel()
	s := company(t)
	for lb, waf := range map[string]string{"shop": "blocking", "https://API.example.com/v1": "monitoring", "portal": "partial", "legacy": "none"} {
		holds(t, s.OK(postureTool, onLB(lb)), "waf", waf, "incomplete", "")
	}
	evidence := s.OK(postureTool, onLB("shop")).Get(`findings.#(id=="exclusion-broad").evidence`)
	holds(t, s.OK("get_object", evidence.Value()), "spec.metadata.name", "blog-editor")
	s.Fail(postureTool, onLB("ledger"), fault.NotFound)
}

func TestAFirewallThatCannotBeReadIsUnknown(t *testing.T) {
	t.Parallel()
	t.Run("namespace not allowed", func(t *testing.T) {
		s := company(t, servertest.Namespaces("prod"))
		holds(t, s.OK(postureTool, onLB("portal")), "waf", "unknown", "incomplete.#.namespace", `["shared"]`,
			"findings.0.id", "waf-unknown", "findings.0.status", "unknown", "findings.0.fix", "Add shared to F5XC_ALLOWED_NAMESPACES.")
	})
	t.Run("read refused", func(t *testing.T) {
		s := company(t)
		deny(s, catalog.AppFirewall.Get(), "prod")
		report := s.OK(postureTool, onLB("shop"))
		holds(t, report, "waf", "unknown", `findings.#(id=="reference-broken")`, "")
		mentions(t, report.Get("findings.0.what").Str, "prod/shop-waf", "upstream_forbidden")
	})
	t.Run("left out of a partial list", func(t *testing.T) {
		s := company(t)
		s.Tenant.Delete(catalog.AppFirewall, "prod", "shop-waf")
		s.Tenant.Set(sim.Options{ListErrors: []string{"cannot convert"}})
		holds(t, s.OK(auditTool, nil), `items.#(name=="shop").waf`, "unknown", `findings.#(id=="reference-broken")`, "")
	})
}

func TestUnreadActivePoliciesAreNotReportedAsNone(t *testing.T) {
	t.Parallel()
	s := company(t)
	deny(s, catalog.ActiveServicePolicies, "")
	holds(t, s.OK(postureTool, onLB("preview")), `findings.#(id=="waf-unknown").status`, "unknown", `findings.#(id=="service-policy-none")`, "")
}

func TestPostureOfTheLargestLoadBalancerFits(t *testing.T) {
	t.Parallel()
	s := checkedTenant(t)
	long := strings.Repeat("x", 240)
	rules := func(body string) string { return repeated(256, `{"metadata":{"name":"`+long[:58]+`-#"},`+body+`}`) }
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "huge", fmt.Sprintf(
		`{"domains":%s,"app_firewall":{"name":"weak"},"routes":%s,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":%s}},
		"waf_exclusion_rules":%s,"trusted_clients":%s,"blocked_clients":%s}`,
		repeated(32, `"#.`+long+`.com"`),
		repeated(256, `{"simple_route":{"path":{"prefix":"/#`+long+`"},"origin_pools":[{"pool":{"name":"gone-#"}}],"advanced_options":{"disable_waf":{}}}}`),
		rules(`"suffix_value":"`+long+`.com","path_prefix":"/#/"`), rules(`"path_prefix":"/same"`),
		rules(`"as_number":64500`), rules(`"expiration_timestamp":`+daysAhead(-1)),
	))
	report := s.OK(postureTool, onLB("huge"))
	shown := report.Get(`findings.#(id=="route-waf-disabled")#|#`).Int()
	holds(t, report, "waf", "partial", "omitted_findings.route-waf-disabled", fmt.Sprint(256-shown))
	if shown == 0 {
		t.Error("no route is shown")
	}
}

func TestPostureOfRealLoadBalancers(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	for file, document := range spectest.Real(t, "http_loadbalancer/*.json") {
		if err := s.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "site", document); err != nil {
			t.Fatal(err)
		}
		report := s.OK(postureTool, onLB("prod/site"))
		if strings.Contains(report.Raw, string(fault.ResponseInvalid)) || report.Get("domains.#").Int() == 0 {
			t.Errorf("%s was not understood: %s", file, report.Raw)
		}
		for _, evidence := range report.Get("findings.#.evidence").Array() {
			s.OK("get_object", evidence.Value())
		}
	}
}

func TestPostureWithRealFirewallsAndPolicies(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "site", `{"app_firewall":{"name":"real"}}`)
	s.Tenant.SetActivePolicies("prod", "real")
	for _, kind := range []catalog.Kind{catalog.AppFirewall, catalog.ServicePolicy} {
		for file, document := range spectest.Real(t, string(kind)+"/*.json") {
			if err := s.Tenant.Load(kind, "prod", "real", document); err != nil {
				t.Fatal(err)
			}
			report := s.OK(postureTool, onLB("site"))
			if waf := report.Get("waf").Str; waf != "blocking" && waf != "monitoring" || strings.Contains(report.Raw, string(fault.ResponseInvalid)) {
				t.Errorf("%s was not understood: %s", file, report.Raw)
			}
			for _, evidence := range report.Get("findings.#.evidence").Array() {
				s.OK("get_object", evidence.Value())
			}
		}
	}
}

func TestAuditPutsTheWorstFirst(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK(auditTool, nil), "total", "5", "items.#.name", `["legacy","api","preview","portal","shop"]`,
		"waf", `{"blocking":1,"monitoring":2,"none":1,"partial":1,"unknown":0}`,
		"items.0.findings", `["waf-none","tls-weak"]`, `findings.#(id=="waf-monitoring").load_balancers`, "2")
	holds(t, s.OK(auditTool, servertest.Args{"namespace": " Staging"}), "items.#.name", `["preview"]`)
	holds(t, s.OK(auditTool, servertest.Args{"finding": "hsts-off"}), "items.#.name", `["legacy","api"]`)

	s.Tenant.Edit(catalog.HTTPLoadBalancer, "prod", "legacy", func(form sim.Doc) { form["metadata"] = sim.Doc{"disable": true} })
	holds(t, s.OK(auditTool, nil), "items.4.name", "legacy", "items.4.idle", "disabled")
}

func TestAuditTellsEmptyFromUnread(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "staging", "shared", "typo"))
	holds(t, s.OK(auditTool, servertest.Args{"namespace": "shared"}), "total", "0", "items", "[]", "waf.none", "0", "incomplete", "")
	s.Fail(auditTool, servertest.Args{"namespace": "typo"}, fault.NotFound)
	s.Fail(auditTool, servertest.Args{"namespace": "finance"}, fault.NamespaceForbidden)
	s.Fail(auditTool, servertest.Args{"finding": "no-such"}, fault.InvalidArgument)

	deny(s, "", "staging")
	holds(t, s.OK(auditTool, nil), "total", "4", "incomplete.#.namespace", `["staging","typo"]`)
	deny(s, catalog.HTTPLoadBalancer.List(), "")
	s.Fail(auditTool, nil, fault.UpstreamForbidden)
}

func TestAuditPagesThroughEveryLoadBalancerOnce(t *testing.T) {
	t.Parallel()
	s := vacant(t)
	fleet(s.Tenant, 200, 1)
	seen := map[string]bool{}
	for i, item := range everyItem(t, s, auditTool, servertest.Args{}) {
		seen[item.Get("name").Str] = true
		if unprotected := item.Get("waf").Str == "none"; unprotected != (i < 20) {
			t.Errorf("item %d is %s", i, item.Raw)
		}
	}
	if len(seen) != 200 {
		t.Errorf("saw %d load balancers", len(seen))
	}
}

func TestRequestsDoNotGrowWithTheFleet(t *testing.T) {
	t.Parallel()
	servertest.Bulky(t)
	var audits [][]string
	for _, n := range []int{20, 2000} {
		s := vacant(t)
		fleet(s.Tenant, n, 1)
		sent := func() []string {
			defer s.Tenant.ResetRequests()
			return slices.Sorted(slices.Values(prose.Each(s.Tenant.Requests(), func(r sim.Request) string { return r.URL })))
		}
		holds(t, s.OK(auditTool, nil), "total", fmt.Sprint(n), "waf.none", fmt.Sprint(n/10))
		audits = append(audits, sent())

		last := fmt.Sprintf("site-%d.example.com", n-1)
		holds(t, s.OK("get_object", servertest.Args{"kind": "http_loadbalancer", "name": last}), "name", fmt.Sprintf("lb-%04d", n-1))
		if urls := sent(); len(urls) != len(sim.SampleNamespaces()) {
			t.Errorf("finding %s took %q", last, urls)
		}
	}
	if !slices.Equal(audits[0], audits[1]) || len(slices.Compact(slices.Clone(audits[1]))) != len(audits[1]) {
		t.Errorf("20 took %q\n2,000 took %q", audits[0], audits[1])
	}
}

// BenchmarkAudit reads load balancers of 10 kB. Its time includes that of the simulated tenant.
func BenchmarkAudit(b *testing.B) {
	for _, n := range []int{200, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := vacant(b)
			fleet(s.Tenant, n, 8)
			s.OK(auditTool, nil)
			for b.Loop() {
				s.OK(auditTool, nil)
			}
		})
	}
}
