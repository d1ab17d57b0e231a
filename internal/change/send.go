package change

import (
	"context"
	"errors"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A request is one try at sending one step.
type request struct {
	*write
	index int
	step  plan.Step
	// rateLimited is set when XC answered 429, and so did nothing.
	rateLimited bool
	// partial is set when the object shows only some of the step's changes.
	partial bool
}

// run sends the step, and leaves it in the revert record unless it is known to have had
// no effect. current is a fresh read of its object.
func (r *request) run(ctx context.Context, current object.Form) (plan.Result, error) {
	if err := r.attempt.CheckCurrent(ctx); err != nil {
		// The record is left alone, since another server may have taken over the plan and its record.
		return plan.ResultNotSent, err
	}
	earlier := r.record.Steps
	sent := plan.SentStep{Pending: true, Target: r.step.Target, UID: current.UID, Creates: r.step.Creates, Changes: r.step.Changes}
	r.record.Steps = append(earlier, sent) //nolint:gocritic // earlier is kept, to go back to
	result, err := r.send(ctx, current)

	if result != plan.ResultApplied && result != plan.ResultUnknown && !r.partial {
		r.record.Steps = earlier
		// If this fails the step stays pending, and reverting it finds nothing to undo.
		if len(earlier) == 0 {
			_ = r.store.DeleteRecord(ctx, r.plan.ID)
		} else {
			_ = r.saveRecord(ctx)
		}
	}
	r.attempt.Done(ctx, r.index, result, r.partial)
	return result, err
}

func (r *request) send(ctx context.Context, current object.Form) (plan.Result, error) {
	//guard:record-first r.saveRecord(ctx) => error(nil)
	if err := r.saveRecord(ctx); err != nil {
		return plan.ResultNotSent, err
	}
	//guard:revert-remembered r.markReverted(ctx) => error(nil)
	if err := r.markReverted(ctx); err != nil {
		return plan.ResultNotSent, err
	}
	// After the record, so that an object whose result is unknown can always be reverted.
	//guard:state-first r.attempt.Sending(ctx, r.index) => error(nil)
	if err := r.attempt.Sending(ctx, r.index); err != nil {
		return plan.ResultNotSent, err
	}
	// Last, so that it also stops a write that was waiting for a lock or for its turn.
	//guard:kill-switch r.CheckKillSwitch() => error(nil)
	if err := r.CheckKillSwitch(); err != nil {
		return plan.ResultNotSent, err
	}
	sent, err := r.writer.Send(ctx, r.caller.XC, r.attempt.Approval, current)
	refusal, refused := errors.AsType[*xc.Refusal](err)
	switch {
	case !sent:
		return plan.ResultNotSent, err
	case refused && refusal.RateLimited():
		r.rateLimited = true
		return plan.ResultNotSent, err
	case refused && refusal.VersionConflict():
		return plan.ResultRejected, plan.Stale("%s changed just before the request arrived", r.step.Target).Because(err)
	case refused && refusal.Final():
		return plan.ResultRejected, err
	}
	//guard:read-back r.verify(ctx, current, err) => plan.ResultApplied, nil
	return r.verify(ctx, current, err)
}

func (w *write) saveRecord(ctx context.Context) error {
	w.record.Revision++
	err := w.store.PutRecord(ctx, &w.record)
	w.recordBehind = err != nil
	return err
}

// markReverted adds this plan's id to the record of each plan that the step undoes. Whether
// the undoing took effect is in this plan's own record.
func (r *request) markReverted(ctx context.Context) error {
	for _, id := range r.step.Reverts {
		record, err := r.store.Record(ctx, id)
		if err != nil {
			return err
		}
		undone := record.Step(r.step.Target)
		if undone == nil || slices.Contains(undone.RevertedBy, r.plan.ID) {
			continue
		}
		undone.RevertedBy = append(undone.RevertedBy, r.plan.ID)
		record.Revision++
		if err := r.store.PutRecord(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
