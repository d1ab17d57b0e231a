package mcpserver_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

func TestIdleSessionsEndBeforeOneWithAnOpenDialog(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	id := servertest.PlanID(s.OK("plan_set_waf_mode", toBlocking))
	s.Seat(approveAfter(func() {
		for range 17 {
			post(t, s, sim.Token, initialize)
		}
	}))
	s.OK("apply_plan", id)
	s.OK("get_object", getWAF)
}
