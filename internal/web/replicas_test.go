package web_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestAPlanIsRevertedAfterItsReplicaAndValkeysDataAreGone(t *testing.T) {
	t.Parallel()
	tenant, valkey := fleet(2), valkeytest.Start(t)
	staying := shared(t, tenant, on(valkey), servertest.Namespaces("prod"))
	leaving := shared(t, tenant, on(valkey), servertest.Namespaces("prod"))
	id := leaving.blockEverywhere()
	leaving.OK(tools.ApplyPlan, args{"plan_id": id})
	leaving.Stop()
	valkey.Restart()

	// The first calls may meet the broken connection.
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, err := staying.Service.Passkeys(t.Context(), caller(sim.Token)); err == nil {
			break
		}
	}
	staying.Change("plan_revert", args{"plan_id": id})
	for i := range 2 {
		if blocks := object.At[[]any](tenant.Form(loadBalancer, "prod", siteName(i)), "spec", "blocked_clients"); len(blocks) > 0 {
			t.Errorf("site %d still has %v", i, blocks)
		}
	}
}
