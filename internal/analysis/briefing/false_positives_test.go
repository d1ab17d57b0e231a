package briefing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/shoptest"
)

func TestAFalsePositiveThatHasBeenExcludedIsNoFinding(t *testing.T) {
	s := shoptest.New(shoptest.Logging{})
	s.Clients(24, func(i int, v sim.Visit) []sim.Visit {
		return []sim.Visit{shoptest.Get(v, "/products", 200), shoptest.Post(v, "/search", "q", fmt.Sprint("men's size ", i), 3)}
	})
	server := servertest.New(t, s.Tenant, servertest.InProcess, servertest.Namespaces("prod"))
	isReported := func() bool {
		return strings.Contains(server.OK("security_briefing", servertest.Args{}).Get("findings.#.kind").Raw, "false_positive")
	}
	if !isReported() {
		t.Fatal("the false positive is not found")
	}
	server.OK("apply_plan", servertest.PlanID(server.OK("plan_tune_firewall", servertest.Args{"name": shoptest.Firewall.Name})))
	if isReported() {
		t.Error("it is still a finding after its exclusion")
	}
}
