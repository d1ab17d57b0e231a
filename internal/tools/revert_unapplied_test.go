package tools_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestRevertingAPlanThatWasNeverAppliedSaysWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		tenant := sim.New()
		tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"]}`)
		s := serve(t, tenant, servertest.Namespaces("prod"))
		planned := s.OK("plan_block_client", servertest.Args{"client": "203.0.113.7", "ttl": "1d", "load_balancer": "shop"})
		for _, want := range []string{"waits for approval", "expired at"} {
			refusal := s.Fail("plan_revert", servertest.PlanID(planned), fault.RollbackUnavailable)
			if !strings.Contains(refusal, want) {
				t.Errorf("got %q, want %q", refusal, want)
			}
			time.Sleep(10 * time.Minute)
		}
	})
}
