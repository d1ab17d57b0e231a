package mcpserver_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func replicas(t *testing.T, options ...servertest.Option) (valkey *valkeytest.Server, a, b, c *servertest.Server) {
	t.Helper()
	valkey, tenant := valkeytest.Start(t), smallTenant()
	options = append(options, servertest.Over(servertest.HTTPModern), func(s *setup) { s.ValkeyURL = valkey.URL })
	return valkey, servertest.New(t, tenant, options...), servertest.New(t, tenant, options...), servertest.New(t, tenant, options...)
}

func TestReplicasShareAPlanItsAnswerAndItsRevert(t *testing.T) {
	t.Parallel()
	_, a, b, c := replicas(t)
	planned := a.OK("plan_set_waf_mode", toBlocking)
	answer := ask(t, a.Connect(sim.Token, manual), planned)
	wantIn(t, send(t, b.Client, answer), `"status":"applied"`)
	wantIn(t, send(t, c.Client, answer), "plan_unknown_or_expired: ")
	c.Change("plan_revert", servertest.PlanID(planned))
	if form := a.Tenant.Form(catalog.AppFirewall, "prod", "waf"); object.At[any](form, "spec", "monitoring") == nil || len(a.Tenant.Writes()) != 2 {
		t.Errorf("%d writes left %v", len(a.Tenant.Writes()), form)
	}
}

func TestReplicasShareLocks(t *testing.T) {
	t.Parallel()
	_, a, b, c := replicas(t)
	a.Tenant.Set(sim.Options{NoResourceVersion: true})
	race(t, a.Tenant, a.Connect(sim.Token, manual), b.Connect(sim.Token, manual), c.Connect(sim.Token, manual))
}

func TestReplicasShareQuotas(t *testing.T) {
	t.Parallel()
	_, a, b, c := replicas(t, func(s *setup) { s.Rate = "2" })
	a.OK("get_object", getWAF)
	b.OK("get_object", getWAF)
	c.Fail("get_object", getWAF, fault.RateLimited)
}

func TestWithoutValkeyReadsGoOnAndWritesWait(t *testing.T) {
	t.Parallel()
	valkey, a, b, _ := replicas(t, func(s *setup) { s.LoopThreshold = "0" })
	id := servertest.PlanID(a.OK("plan_set_waf_mode", toBlocking))
	b.Seat(approveAfter(valkey.Stop))
	b.Fail("apply_plan", id, fault.StateUnavailable)
	a.Fail("plan_set_waf_mode", toBlocking, fault.StateUnavailable)
	a.Fail("plan_revert", id, fault.StateUnavailable)
	a.OK("get_object", getWAF)
	a.NoWrites()

	late := servertest.New(t, a.Tenant, func(s *setup) { s.ValkeyURL, s.Rate = valkey.URL, "1" })
	late.OK("get_object", getWAF)
	late.Fail("get_object", getWAF, fault.RateLimited)

	valkey.Restart()
	eventually(t, "Valkey to be used again", func() bool {
		text, _ := a.Call("plan_set_waf_mode", toBlocking)
		return !strings.HasPrefix(text, "state_unavailable")
	})
	a.Change("plan_set_waf_mode", toBlocking)
}
