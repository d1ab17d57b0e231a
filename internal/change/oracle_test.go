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
	t.Parallel()
	s := serve(t, fleet(1))
	visit := sim.Visit{LoadBalancer: siteName(0), Domain: siteName(0) + ".example.com", Path: "/verify/982913", Query: "senha=9x", UserAgent: "App/1 token=9y"}
	s.Tenant.Send("prod", visit)
	impact := func(matcher string) string {
		deny := fmt.Sprintf(`{"metadata":{"name":"guess"},"spec":{"action":"DENY","waf_action":{"none":{}},%s}}`, matcher)
		spec := `{"rule_list":{"rules":[` + deny + `,{"metadata":{"name":"rest"},"spec":{"action":"ALLOW","waf_action":{"none":{}}}}]}}`
		id := s.OK("plan_create_object", args{"kind": "service_policy", "namespace": "prod", "name": "probe", "spec": spec}).Get("plan_id").Str
		return s.OK("plan_attach_service_policy", args{"load_balancer": siteName(0), "name": "probe", "add_to": id}).Get("impact.[status,requests]").Raw
	}
	for _, matcher := range []string{
		`"path":{"prefix_values":["/verify/%s"]}`, `"path":{"regex_values":["/verify/[%s].*"]}`, `"path":{"exact_values":["/verify/%s82913"]}`,
		`"headers":[{"name":"User-Agent","item":{"regex_values":[".*token.%s.*"]}}]`, `"query_params":[{"key":"senha","item":{"regex_values":["%s.*"]}}]`,
	} {
		if right, wrong := impact(fmt.Sprintf(matcher, "9")), impact(fmt.Sprintf(matcher, "8")); right != wrong {
			t.Errorf("%s: %s, but %s", matcher, right, wrong)
		}
	}
	wantIn(t, impact(`"path":{"prefix_values":["/verify/"]}`), `["measured",1]`)
}

//proves:limit-token secrets: A rate limit does not copy a path's token
func TestALimitCannotCopyAToken(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(1))
	limit := func(path string) args {
		return args{"load_balancer": siteName(0), "limit": 1, "per": "hour", "path": path}
	}
	for _, path := range []string{"/files/5f4dcc3b5aa765d61d8327deb882cf99", "/cart;jsessionid=Z*"} {
		wantIn(t, s.Fail("plan_set_rate_limit", limit(path), fault.InvalidArgument), "{id}")
	}
	for _, path := range []string{"/reset/{token}", "/api/v1/*", "/api/v1*", "/oauth2*", "/feed*", "/reset/9f*", "/*"} {
		s.OK("plan_set_rate_limit", limit(path))
	}
}

func TestWithoutAVersionTheObjectIsReadLastOfAll(t *testing.T) {
	t.Parallel()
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
