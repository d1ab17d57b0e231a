package history

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
)

// manyPlans is the store of a server that has applied some plans of one step each.
type manyPlans struct {
	plan.Reader
	count int
}

func (m manyPlans) Records(context.Context, plan.RecordQuery) iter.Seq2[*plan.Record, error] {
	return func(yield func(*plan.Record, error) bool) {
		applied := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
		for range m.count {
			if !yield(&plan.Record{Time: applied, Steps: []plan.SentStep{{Target: firewall}}}, nil) {
				return
			}
		}
	}
}

func TestChangesThatAreTooManyToCheckAreAGap(t *testing.T) {
	for count, wantGap := range map[int]bool{maxSteps: false, maxSteps + 1: true} {
		view := viewtest.New(t, sim.New(), "prod")
		UndoneSince(t.Context(), view, Plans{Store: manyPlans{count: count}}, []string{"prod"}, time.Time{})
		gaps := view.Gaps()
		hasGap := len(gaps) == 1 && strings.Contains(gaps[0].What, "before 2026-03-10T12:00:00Z")
		if hasGap != wantGap {
			t.Errorf("with %d changes, the gaps are %v", count, gaps)
		}
	}
}
