package change_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func TestAnOverruledAttemptLeavesTheNextOnesRecord(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1)
		p := b.planBlock(upTo(1))
		// While this server reads the object, another takes it for dead and starts to send the plan.
		b.tenant.Inject(sim.Fault{Op: lb.Get(), Times: 1, Before: func() {
			ctx := context.Background()
			state, err := b.State(ctx, p.ID)
			must(t, err)
			state.Attempts++
			state.Revision++
			_, err = b.SwapState(ctx, state)
			must(t, err)
			must(t, b.PutRecord(ctx, &plan.Record{
				Version: plan.RecordVersion, PlanID: p.ID, Planned: 1, Steps: []plan.SentStep{{Pending: true, Target: p.Target()}},
			}))
		}})

		if err := b.apply(p); !fault.Is(err, fault.StateUnavailable) {
			t.Errorf("got %v", err)
		}
		wantBlocking(t, b.tenant, 1)
		if record, err := b.Record(t.Context(), p.ID); record == nil {
			t.Errorf("the other attempt's record is gone (%v)", err)
		}
	})
}

// A replica that missed the deletion of the first attempt's record keeps whichever has the higher revision.
func TestALaterAttemptsRecordHasAHigherRevision(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, 1)
		p := b.planBlock(upTo(1))
		revision := func() int {
			record, err := b.Record(context.Background(), p.ID)
			must(t, err)
			return record.Revision
		}
		const refusals = 5
		var leftover, refused int
		var mend func()
		b.tenant.Inject(sim.Fault{Op: lb.Replace(), Times: refusals, Status: http.StatusTooManyRequests, Before: func() {
			leftover = revision()
			refused++
			if refused == refusals {
				mend = b.tenant.Inject(sim.Fault{Op: lb.Get(), Status: http.StatusInternalServerError})
			}
		}})
		if err := b.apply(p); !fault.Temporary(err) {
			t.Fatalf("got %v", err)
		}
		mend()

		_, err := b.ApplyApproved(t.Context(), b.caller, p)
		must(t, err)
		if got := revision(); got <= leftover {
			t.Errorf("the record has revision %d, and the first attempt's had %d", got, leftover)
		}
	})
}
