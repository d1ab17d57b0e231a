package change

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// firstReadBackPause is the pause after the first read that does not show a write. It doubles
// after each further one.
const firstReadBackPause = 250 * time.Millisecond

// verify reads the object back, since only that can say what became of a request. sendErr
// is nil if XC accepted it.
//
// XC's reads can lag behind its writes, so a read without the change proves nothing. The
// result is then unknown, and the step stays in the revert record.
func (r *request) verify(ctx context.Context, before object.Form, sendErr error) (plan.Result, error) {
	target := r.step.Target
	accepted := sendErr == nil
	after, readErr := r.readBack(ctx, before)
	settled, mismatch := diff.Settle(r.step.Changes, after.Doc)
	if after.Exists() && mismatch == nil {
		r.markReadBack(ctx, settled)
		return plan.ResultApplied, nil
	}
	if accepted && r.step.Creates && after.Exists() {
		dropped := prose.List(diff.NotStored(r.step.Changes, after.Doc))
		warning := fmt.Sprintf("XC created %s, but did not keep %s as sent, as it does for a feature that the tenant lacks; see get_object.", target, dropped)
		r.warnings = append(r.warnings, warning)
		r.markReadBack(ctx, r.step.Changes)
		return plan.ResultApplied, nil
	}
	if accepted && r.showsInPart(before, after) {
		r.markPartial(ctx, after.Doc)
		return plan.ResultNotApplied, fault.New(fault.NotApplied, "XC accepted the request, and %s has changed, but %v", target, mismatch).
			Then("do not send it again blindly: read the object with get_object; plan_revert can undo the part that is there")
	}

	sent := "XC accepted the request"
	if !accepted {
		sent = "the request was sent and failed (" + fault.From(sendErr).What + ")"
	}
	var found string
	switch {
	case readErr != nil:
		found = fmt.Sprintf("could not be read back (%s)", fault.From(readErr).Code)
	case object.Equal(before.Doc, after.Doc):
		found = "is as it was so far"
	case !after.Exists():
		return plan.ResultUnknown, fault.New(fault.OutcomeUnknown, "%s, and %s has been deleted since", sent, target).Then("see query_audit_logs for who did that")
	default:
		found = fmt.Sprintf("has changed, but %v", mismatch)
	}
	return plan.ResultUnknown, fault.New(fault.OutcomeUnknown, "%s, and %s %s", sent, target, found).
		Then("XC may still change it, so do not send it again blindly: read it with get_object in a minute; if the change is there, plan_revert can undo it").
		Because(readErr)
}

// readBack reads the step's object until it shows the write, or for half a timeout. With the
// default of 20 seconds, that is at most seven reads.
func (r *request) readBack(ctx context.Context, before object.Form) (object.Form, error) {
	ctx, cancel := r.untilStopped(ctx, 2*r.config.Timeout)
	defer cancel()
	deadline := time.Now().Add(r.config.Timeout / 2)
	for pause := firstReadBackPause; ; pause *= 2 {
		after, err := orAbsent(r.caller.XC.Reread(ctx, before))
		timeLeft := time.Until(deadline)
		if r.showsWrite(before, after) || timeLeft <= 0 {
			return after, err
		}
		select {
		case <-time.After(min(pause, timeLeft)):
		case <-ctx.Done():
			return after, err
		}
	}
}

// showsWrite reports whether a read has caught up with the step's write. XC stores an object
// in one piece, so a part of the change is as good a sign of that as all of it.
func (r *request) showsWrite(before, after object.Form) bool {
	if !after.Exists() {
		return false
	}
	_, mismatch := diff.Settle(r.step.Changes, after.Doc)
	return mismatch == nil || r.step.Creates || r.showsInPart(before, after)
}

// showsInPart reports whether the object has more of the step's changes than before the request.
// Some seem to be there even before it, such as a null that becomes an empty list.
func (r *request) showsInPart(before, after object.Form) bool {
	shownBefore := diff.Stored(r.step.Changes, before.Doc)
	shownAfter := diff.Stored(r.step.Changes, after.Doc)
	return after.Exists() && len(shownAfter) > len(shownBefore)
}

// markPartial leaves in the revert record only the changes that XC stored. The step stays
// pending, so its revert is high risk.
func (r *request) markPartial(ctx context.Context, stored object.Doc) {
	r.partial = true
	r.record.Step(r.step.Target).Changes = diff.Stored(r.step.Changes, stored)
	_ = r.saveRecord(ctx) // the audit trail has the diff too
}

// markReadBack stores in the revert record that the step was read back. If that fails, the
// step stays pending there, and can still be reverted.
func (r *request) markReadBack(ctx context.Context, settled []diff.Change) {
	sent := r.record.Step(r.step.Target)
	sent.Pending = false
	sent.Changes = settled
	_ = r.saveRecord(ctx)
}
