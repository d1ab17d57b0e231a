package change_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

func TestABlockWhereverSeenIsTenRoundTripsAndFortyLines(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const roundTrip, sites = 2 * time.Second, 50 // long, so that pacing does not count
		b := newBench(t, sites)
		for i := range sites {
			b.tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: siteName(i), ClientIP: "203.0.113.7"}.AccessLog())
		}
		b.tenant.Set(sim.Options{Latency: roundTrip})
		all := tools.All()
		block := all[slices.IndexFunc(all, func(each tool.Tool) bool { return each.Name == "plan_block_client" })]
		view := &tenant.View{XC: b.caller.XC, Now: time.Now(), Limits: b.config.Limits}
		proposal, err := b.Propose(t.Context(), b.caller, view, func(ctx context.Context) (plan.Batch, error) {
			return block.Plan(ctx, &tool.Call{View: view}, []byte(`{"client": "203.0.113.7, 2001:db8::7", "ttl": "1h", "reason": "scanning"}`))
		})
		must(t, err)
		trips := int(time.Since(view.Now) / roundTrip)
		p, err := b.Engine.Plan(t.Context(), b.caller, proposal.PlanID)
		must(t, err)
		dialog := p.Review("acme.example.com").Dialog()
		lines := strings.Count(dialog, "\n") + 1
		if t.Logf("%d round trips, %d lines", trips, lines); len(p.Steps) != sites || trips > 10 || lines > 40 {
			t.Errorf("%d objects:\n%s", len(p.Steps), dialog)
		}
	})
}
