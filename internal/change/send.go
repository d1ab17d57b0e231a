package change

import (
	"context"
	"errors"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An outcome is what became of an approved request.
type outcome string

const (
	applied    outcome = "applied"
	notSent    outcome = "not_sent"
	rejected   outcome = "rejected"
	notApplied outcome = "not_applied"
	unknown    outcome = "unknown"
)

// An attempt is one step's request.
type attempt struct {
	*write
	step plan.Step
	// mayLand is set when no answer came, or only a gateway's: XC could still be at work.
	mayLand bool
	// partly is set when the object shows some of the step's changes.
	partly bool
}

// send sends a step, and leaves it in the record unless it is known not to have taken.
func (w *write) send(ctx context.Context, step plan.Step, current object.Form) (outcome, error) {
	earlier := w.record.Steps
	w.record.Steps = append(w.record.Steps, plan.SentStep{Pending: true, Target: step.Target, UID: current.UID, Creates: step.Creates, Changes: step.Changes})
	a := attempt{write: w, step: step}
	result, err := a.send(ctx, current)
	if result == applied || result == unknown || a.mayLand || a.partly {
		return result, err
	}
	// If this fails the step stays pending, and reverting it finds nothing to undo.
	if w.record.Steps = earlier; len(earlier) == 0 {
		_ = w.store.DeleteRecord(ctx, w.plan.ID)
	} else {
		_ = w.saveRecord(ctx)
	}
	return result, err
}

func (a *attempt) send(ctx context.Context, current object.Form) (outcome, error) {
	//guard:record-first a.saveRecord(ctx) => error(nil)
	if err := a.saveRecord(ctx); err != nil {
		return notSent, err
	}
	//guard:revert-remembered a.markReverted(ctx) => error(nil)
	if err := a.markReverted(ctx); err != nil {
		return notSent, err
	}
	// Last, so that it also stops a write that was waiting for the lock.
	//guard:kill-switch a.checkSwitch() => error(nil)
	if err := a.checkSwitch(); err != nil {
		return notSent, err
	}
	sent, err := a.writer.Send(ctx, a.caller.XC, a.approval, current)
	refusal, _ := errors.AsType[*xc.Refusal](err)
	switch {
	case !sent:
		return notSent, err
	case refusal != nil && refusal.Overtaken():
		return rejected, plan.Stale("%s changed just before the request arrived", a.step.Target).Because(err)
	case refusal != nil && refusal.Final():
		return rejected, err
	}
	const internalError = 500
	a.mayLand = err != nil && (refusal == nil || refusal.Status != internalError)
	//guard:read-back a.verify(ctx, current, err) => applied, nil
	return a.verify(ctx, current, err)
}

func (w *write) saveRecord(ctx context.Context) error {
	w.record.Revision++
	err := w.store.PutRecord(ctx, &w.record)
	w.recordBehind = err != nil
	return err
}

// markReverted tells each record that the step undoes where to look for whether it did.
func (a *attempt) markReverted(ctx context.Context) error {
	for _, id := range a.step.Reverts {
		record, err := a.store.Record(ctx, id)
		if undone := record.Step(a.step.Target); err == nil && undone != nil {
			undone.RevertedBy = append(undone.RevertedBy, a.plan.ID)
			record.Revision++
			err = a.store.PutRecord(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
