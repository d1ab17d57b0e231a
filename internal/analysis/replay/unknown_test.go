package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

func TestARuleThatStopsServedClientsOfNoKnownRoleIsHighRisk(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]bool{200: true, 404: false} {
		s := shoptest.New(shoptest.Logging{})
		for i := range 20 {
			s.Add(shoptest.Get(sim.Visit{ClientIP: fmt.Sprint("203.0.113.", 100+i), UserAgent: "kiosk"}, "/", status))
		}
		server := servertest.New(t, s.Tenant, servertest.Namespaces("prod"))
		planned := server.OK("plan_add_rule", args{"load_balancer": "shop", "action": "deny", "user_agent": "kiosk"})
		if got := strings.Contains(planned.Get("risk_reasons").Raw, "20 clients whom the site served"); got != want {
			t.Errorf("with status %d: %s", status, planned.Get("risk_reasons"))
		}
	}
}
