package change

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A read-back that does not show the change is repeated, in case XC lags.
const (
	readBacks     = 3
	readBackPause = 150 * time.Millisecond
)

// verify decides what became of a request that XC accepted or, if sendErr is
// set, that it may or may not have. Only the object itself can say.
func (w *write) verify(ctx context.Context, before object.Form, sendErr error) (outcome, error) {
	after, err := w.readBack(ctx)
	settled, mismatch := diff.Settle(w.plan.Changes, after.Doc)
	if after.Exists() && mismatch == nil {
		w.complete(ctx, settled)
		return applied, nil
	}
	sent := "XC accepted the request"
	if sendErr != nil {
		sent = "the request was sent and failed (" + fault.From(sendErr).What + ")"
	}
	const look = "do not send it again blindly: read the object with get_object"
	switch target := w.plan.Target; {
	case err != nil:
		return unknown, fault.New(fault.OutcomeUnknown, "%s, and %s could not be read back (%s)", sent, target, fault.From(err).Code).
			Then("%s; if the change is there, plan_revert can undo it", look).Because(err)
	case len(diff.Compute(before.Doc, after.Doc)) == 0:
		next := "check it with get_object, then plan again"
		if w.mayLand {
			next = "XC could still finish it, so read the object in a minute; if the change is there, plan_revert can undo it"
		}
		return notApplied, fault.New(fault.NotApplied, "%s, and %s is as it was", sent, target).Then("%s", next)
	case !after.Exists():
		return unknown, fault.New(fault.OutcomeUnknown, "%s, and %s has been deleted since", sent, target).Then("see query_audit_logs for who did that")
	case sendErr != nil:
		return unknown, fault.New(fault.OutcomeUnknown, "%s, and %s has changed, but %v", sent, target, mismatch).Then("%s", look)
	default:
		return notApplied, fault.New(fault.NotApplied, "%s, and %s has changed, but %v", sent, target, mismatch).Then("%s", look)
	}
}

func (w *write) readBack(ctx context.Context) (object.Form, error) {
	ctx, cancel := context.WithTimeout(ctx, w.config.Timeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		after, err := read(ctx, w.caller, w.plan)
		_, mismatch := diff.Settle(w.plan.Changes, after.Doc)
		if after.Exists() && mismatch == nil || attempt == readBacks || ctx.Err() != nil {
			return after, err
		}
		time.Sleep(readBackPause)
	}
}

// complete replaces the pending record. If it cannot, that one still serves.
func (w *write) complete(ctx context.Context, settled []diff.Change) {
	record := w.record
	record.Pending, record.Changes = false, settled
	if w.store.PutRecord(ctx, &record) == nil {
		w.record = record
	}
}
