package change_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

//proves:policy-oracle secrets: A policy that nobody has confirmed is not replayed against visitors' values
func TestAPlannedPolicyCannotProbeWhatVisitorsSent(t *testing.T) {
	s := serve(t, fleet(1))
	create := func(name, matcher string) string {
		rule := fmt.Sprintf(`{"metadata":{"name":"guess"},"spec":{"action":"DENY","waf_action":{"none":{}},%s}}`, matcher)
		spec := `{"rule_list":{"rules":[` + rule + `]}}`
		return s.OK("plan_create_object", args{"kind": "service_policy", "namespace": "prod", "name": name, "spec": spec}).Get("plan_id").Str
	}
	attach := func(name, addTo string) args {
		return args{"load_balancer": siteName(0), "name": name, "add_to": addTo}
	}
	var id string
	for _, matcher := range []string{
		`"path":{"prefix_values":["/reset/9f"]}`, `"path":{"suffix_values":["9f"]}`, `"path":{"regex_values":["/reset/[a-m].*"]}`,
		`"path":{"exact_values":["/verify/482913"]}`, `"headers":[{"name":"User-Agent","item":{"regex_values":[".*token.a.*"]}}]`,
		`"headers":[{"name":"Referer","item":{"regex_values":[".*=1.*"]}}]`, `"query_params":[{"key":"senha","item":{"regex_values":["H.*"]}}]`,
	} {
		id = create("probe", matcher)
		wantIn(t, s.Fail("plan_attach_service_policy", attach("probe", id), fault.InvalidArgument), "apply its creation first")
	}
	s.OK("apply_plan", args{"plan_id": id})
	s.OK("plan_attach_service_policy", attach("probe", ""))
	for _, matcher := range []string{
		`"path":{"prefix_values":["/admin","/api/v1/"],"suffix_values":[".php"],"exact_values":["/orders/1042"]}`,
		`"headers":[{"name":"user-agent","item":{"regex_values":["sqlmap.*"]}},{"name":"X-Debug","check_present":{}}]`,
	} {
		s.OK("plan_attach_service_policy", attach("plain", create("plain", matcher)))
	}
}

//proves:limit-oracle secrets: A rate limit neither copies a path's token nor spells one out through its impact
func TestALimitCannotSingleOutAToken(t *testing.T) {
	s := serve(t, fleet(1))
	limit := func(path string) args {
		return args{"load_balancer": siteName(0), "limit": 1, "per": "hour", "path": path}
	}
	for _, path := range []string{"/reset/9f*", "/files/5f4dcc3b5aa765d61d8327deb882cf99", "/cart;jsessionid=Z*"} {
		wantIn(t, s.Fail("plan_set_rate_limit", limit(path), fault.InvalidArgument), "{id}")
	}
	for _, path := range []string{"/reset/{token}", "/api/v1/*", "/login*", "/*"} {
		s.OK("plan_set_rate_limit", limit(path))
	}
}

func TestWithoutAVersionTheObjectIsReadLastOfAll(t *testing.T) {
	s := serve(t, fleet(1))
	s.Tenant.Set(sim.Options{NoResourceVersion: true})
	s.Tenant.Put(waf, "prod", "other", `{"blocking": {}}`)
	planned := s.OK("plan_set_lb_waf", args{"load_balancer": siteName(0), "app_firewall": "other"})
	s.Seat(func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
		s.Tenant.Inject(sim.Fault{Op: waf.Get(), Times: 1, Before: func() { describe(s.Tenant, 0) }})
		return servertest.Approve(ctx, form)
	})
	s.Fail("apply_plan", servertest.PlanID(planned), fault.PlanStale)
	s.NoWrites()
}
