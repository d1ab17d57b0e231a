package tools_test

import (
	"net/http"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

func TestACreationPastTheQuotaSaysSoAndThatNothingWasWritten(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusOK} {
		s := serve(t, sim.New())
		s.Tenant.AddNamespace("prod")
		s.Tenant.Set(sim.Options{QuotaFullStatus: status})
		planned := s.OK("plan_create_object", servertest.Args{"kind": "app_firewall", "namespace": "prod", "name": "more", "spec": sim.Doc{"blocking": sim.Doc{}}})
		mentions(t, s.Fail("apply_plan", servertest.PlanID(planned), fault.UpstreamQuotaFull), "nothing was written", "waiting does not help")
	}
}
