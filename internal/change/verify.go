package change

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A read-back that does not show the change is repeated, in case XC lags.
const (
	readBacks     = 3
	readBackPause = 150 * time.Millisecond
)

// verify reads the object back, since only that can say what became of a request. sendErr
// is nil if XC accepted it.
func (r *request) verify(ctx context.Context, before object.Form, sendErr error) (plan.Result, error) {
	target := r.step.Target
	after, err := r.readBack(ctx, before)
	settled, mismatch := diff.Settle(r.step.Changes, after.Doc)
	if after.Exists() && mismatch == nil {
		r.markReadBack(ctx, settled)
		return plan.ResultApplied, nil
	}
	if r.step.Creates && after.Exists() && sendErr == nil {
		r.warnings = append(r.warnings, fmt.Sprintf("XC created %s, but did not keep %s as sent, as it does for a feature that the tenant lacks; see get_object.",
			target, prose.List(diff.NotKept(r.step.Changes, after.Doc))))
		r.markReadBack(ctx, r.step.Changes)
		return plan.ResultApplied, nil
	}

	sent := "XC accepted the request"
	if sendErr != nil {
		sent = "the request was sent and failed (" + fault.From(sendErr).What + ")"
	}
	const adviceToRead = "do not send it again blindly: read the object with get_object"
	unchanged := object.Equal(before.Doc, after.Doc)
	switch {
	case err != nil:
		return plan.ResultUnknown, fault.New(fault.OutcomeUnknown, "%s, and %s could not be read back (%s)", sent, target, fault.From(err).Code).
			Then("%s; if the change is there, plan_revert can undo it", adviceToRead).Because(err)
	case unchanged && !xc.MayStillLand(sendErr):
		return plan.ResultNotApplied, fault.New(fault.NotApplied, "%s, and %s is as it was", sent, target).Then("check it with get_object, then plan again")
	case unchanged:
		return plan.ResultUnknown, fault.New(fault.OutcomeUnknown, "%s, and %s is as it was so far", sent, target).
			Then("XC could still finish it, so read the object in a minute; if the change is there, plan_revert can undo it")
	case !after.Exists():
		return plan.ResultUnknown, fault.New(fault.OutcomeUnknown, "%s, and %s has been deleted since", sent, target).Then("see query_audit_logs for who did that")
	case sendErr != nil:
		return plan.ResultUnknown, fault.New(fault.OutcomeUnknown, "%s, and %s has changed, but %v", sent, target, mismatch).Then("%s", adviceToRead)
	}
	next := adviceToRead
	r.keepPart(ctx, after.Doc)
	if r.partial {
		next += "; plan_revert can undo the part that is there"
	}
	return plan.ResultNotApplied, fault.New(fault.NotApplied, "%s, and %s has changed, but %v", sent, target, mismatch).Then("%s", next)
}

// keepPart leaves in the record those of the step's changes that XC kept, if any. The step
// stays pending, so its revert is high risk.
func (r *request) keepPart(ctx context.Context, stored object.Doc) {
	kept := diff.Kept(r.step.Changes, stored)
	r.partial = len(kept) > 0
	if r.partial {
		r.record.Step(r.step.Target).Changes = kept
		_ = r.saveRecord(ctx) // the audit trail has the diff too
	}
}

func (r *request) readBack(ctx context.Context, before object.Form) (object.Form, error) {
	ctx, cancel := r.untilStopped(ctx, 2*r.config.Timeout)
	defer cancel()
	for try := 1; ; try++ {
		after, err := orAbsent(r.caller.XC.Reread(ctx, before))
		_, mismatch := diff.Settle(r.step.Changes, after.Doc)
		shown := after.Exists() && mismatch == nil
		if shown || try == readBacks || ctx.Err() != nil {
			return after, err
		}
		time.Sleep(readBackPause)
	}
}

// markReadBack notes in the revert record that the step was read back. If that cannot be
// stored, the step stays pending there, and can still be reverted.
func (r *request) markReadBack(ctx context.Context, settled []diff.Change) {
	sent := r.record.Step(r.step.Target)
	sent.Pending = false
	sent.Changes = settled
	_ = r.saveRecord(ctx)
}
