package demo

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
)

func TestTheTourWorksOnATenantThatLimitsItsEndpoints(t *testing.T) {
	slowtest.Skip(t)
	var applied []int
	// The second limit is tight enough for the tour to meet it.
	for _, limit := range []sim.APILimit{{}, {PerMinute: 120, Burst: 3}, sim.TypicalLimit} {
		synctest.Test(t, func(t *testing.T) {
			tenant := sim.Sample(time.Now())
			tenant.SetLimit(limit)
			var out strings.Builder
			if err := tourOf(t.Context(), tenant, "test", strings.NewReader(""), &out); err != nil {
				t.Fatalf("with %+v: %v\n%s", limit, err, &out)
			}
			if limit.Burst == 3 && tenant.Refused() == 0 {
				t.Error("no request was refused")
			}
			applied = append(applied, strings.Count(out.String(), "and read back"))
		})
	}
	if applied[0] == 0 || applied[1] != applied[0] || applied[2] != applied[0] {
		t.Errorf("the tours applied %v plans", applied)
	}
}
