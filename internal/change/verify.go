package change

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A read-back that does not show the change is repeated, in case XC lags.
const (
	readBacks     = 3
	readBackPause = 150 * time.Millisecond
)

// verify decides what became of a request that XC accepted or, if sendErr is
// set, that it may or may not have. Only the object itself can say.
func (a *attempt) verify(ctx context.Context, before object.Form, sendErr error) (outcome, error) {
	after, err := a.readBack(ctx)
	settled, mismatch := diff.Settle(a.step.Changes, after.Doc)
	if after.Exists() && mismatch == nil {
		a.complete(ctx, settled)
		return applied, nil
	}
	if a.step.Creates && after.Exists() && sendErr == nil {
		a.warnings = append(a.warnings, fmt.Sprintf("XC created %s, but did not keep %s as sent, as it does for a feature that the tenant lacks; see get_object.",
			a.step.Target, prose.List(diff.NotKept(a.step.Changes, after.Doc))))
		a.complete(ctx, a.step.Changes)
		return applied, nil
	}
	sent := "XC accepted the request"
	if sendErr != nil {
		sent = "the request was sent and failed (" + fault.From(sendErr).What + ")"
	}
	const look = "do not send it again blindly: read the object with get_object"
	switch target := a.step.Target; {
	case err != nil:
		return unknown, fault.New(fault.OutcomeUnknown, "%s, and %s could not be read back (%s)", sent, target, fault.From(err).Code).
			Then("%s; if the change is there, plan_revert can undo it", look).Because(err)
	case len(diff.Compute(before.Doc, after.Doc)) == 0:
		next := "check it with get_object, then plan again"
		if a.mayLand {
			next = "XC could still finish it, so read the object in a minute; if the change is there, plan_revert can undo it"
		}
		return notApplied, fault.New(fault.NotApplied, "%s, and %s is as it was", sent, target).Then("%s", next)
	case !after.Exists():
		return unknown, fault.New(fault.OutcomeUnknown, "%s, and %s has been deleted since", sent, target).Then("see query_audit_logs for who did that")
	case sendErr != nil:
		return unknown, fault.New(fault.OutcomeUnknown, "%s, and %s has changed, but %v", sent, target, mismatch).Then("%s", look)
	default:
		next := look
		if a.keepPart(ctx, after.Doc) {
			next += "; plan_revert can undo the part that is there"
		}
		return notApplied, fault.New(fault.NotApplied, "%s, and %s has changed, but %v", sent, target, mismatch).Then("%s", next)
	}
}

// keepPart leaves in the record those of the step's changes that XC kept, and reports
// whether there are any. The step stays pending, so its revert is high risk.
func (a *attempt) keepPart(ctx context.Context, stored object.Doc) bool {
	kept := diff.Kept(a.step.Changes, stored)
	if a.partly = len(kept) > 0; a.partly {
		a.record.Step(a.step.Target).Changes = kept
		_ = a.saveRecord(ctx) // the audit trail has the diff too
	}
	return a.partly
}

func (a *attempt) readBack(ctx context.Context) (object.Form, error) {
	ctx, cancel := context.WithTimeout(ctx, a.config.Timeout)
	defer cancel()
	for try := 1; ; try++ {
		after, err := a.caller.XC.Form(ctx, a.step.Target)
		if fault.Is(err, fault.NotFound) {
			err = nil
		}
		_, mismatch := diff.Settle(a.step.Changes, after.Doc)
		if (after.Exists() && mismatch == nil) || try == readBacks || ctx.Err() != nil {
			return after, err
		}
		time.Sleep(readBackPause)
	}
}

// complete marks the step as read back. If that cannot be stored, the pending one still serves.
func (a *attempt) complete(ctx context.Context, settled []diff.Change) {
	sent := a.record.Step(a.step.Target)
	sent.Pending, sent.Changes = false, settled
	_ = a.saveRecord(ctx)
}
