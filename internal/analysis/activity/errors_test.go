package activity_test

import (
	"maps"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestARecountKeepsCausesWithOneStatusApart(t *testing.T) {
	simulated, view := newShop()
	add := func(n int, wafAction, details string) {
		record := sim.Visit{Time: view.Now, Status: 403}.AccessLog()
		record["waf_action"] = wafAction
		record["rsp_code_details"] = details
		simulated.AddCopies(sim.AccessLogs, "prod", record, n, func(i int) sim.Copy {
			return sim.Copy{Time: view.Now.Add(-time.Minute - time.Duration(i)*time.Second)}
		})
	}
	add(500, "block", "via_upstream")
	add(30, "allow", "via_upstream")
	add(7, "allow", "")

	found, err := activity.FindErrors(t.Context(), view, logs.Scope{Namespaces: []string{"prod"}, Window: logs.Last(time.Hour, view.Now)})
	if err != nil || !found.Sampled {
		t.Fatalf("got %+v, %v", found, err)
	}
	found.AddOnsets(t.Context(), view, found.Failures)
	bySide := map[string]int{}
	for _, failure := range found.Failures {
		bySide[failure.Side] += failure.Records
	}
	if want := map[string]int{"xc": 500, "origin": 30, "unknown": 7}; !maps.Equal(bySide, want) || len(view.Gaps()) > 0 {
		t.Errorf("got %v and the gaps %v, want %v", bySide, view.Gaps(), want)
	}
}
