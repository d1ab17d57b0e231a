package mcpserver_test

import (
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestEveryRealLoadBalancerIsChangedAndRevertedUnderALimit(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	captures := spectest.Real(t, "http_loadbalancer/*.json")
	// XC adds the tenant to a reference that was stored without one.
	filledInByXC := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "tenant" })
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess)
		// The burst is small, so that reads and writes both meet the limit.
		s.Tenant.SetLimit(sim.APILimit{PerMinute: 30, Burst: 2})
		change := func(tool string, arguments args) args {
			planned, failed := s.Patiently(tool, arguments)
			if failed {
				t.Fatalf("%s: %s", tool, planned)
			}
			id := servertest.PlanID(gjson.Parse(planned))
			if receipt, failed := s.Patiently("apply_plan", id); failed {
				t.Fatalf("applying %s: %s", tool, receipt)
			}
			return id
		}
		form := func() sim.Doc { return s.Tenant.Form(catalog.HTTPLoadBalancer, "prod", "real") }
		for file, capture := range captures {
			if err := s.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "real", capture); err != nil {
				t.Fatal(err)
			}
			before := form()
			id := change("plan_set_lb_waf", args{"namespace": "prod", "load_balancer": "real", "app_firewall": "strict"})
			if cmp.Equal(before, form()) {
				t.Errorf("%s was not changed", file)
			}
			change("plan_revert", id)
			if diff := cmp.Diff(before, form(), filledInByXC); diff != "" {
				t.Errorf("%s was not restored:\n%s", file, diff)
			}
		}
		t.Logf("%d load balancers; %d of %d requests refused", len(captures), s.Tenant.Refused(), len(s.Tenant.Requests()))
		if s.Tenant.Refused() == 0 {
			t.Error("the limit was never met")
		}
	})
}
