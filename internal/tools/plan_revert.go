package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type revertArgs struct {
	PlanArgs
	tool.AddTo
}

// planRevertChange undoes a plan's steps, last first. It leaves those that cannot be
// undone, and says why.
func planRevertChange(ctx context.Context, call *tool.Call, in revertArgs) ([]*edit.Draft, error) {
	record, err := revertRecord(ctx, call, in.PlanID)
	if err != nil {
		return nil, err
	}
	var targets []object.Ref
	for _, step := range slices.Backward(record.Steps) {
		if call.XC.Allows(step.Target.Namespace) {
			targets = append(targets, step.Target)
		}
	}
	if len(targets) == 0 {
		return nil, errNoRecord
	} else if len(targets) == 1 {
		call.SetTarget(targets[0])
	}
	started, err := call.EditEach(ctx, targets)
	if err != nil {
		return nil, err
	}
	r := reversal{call: call, record: record, reverts: map[string]*plan.Record{}}
	var drafts []*edit.Draft
	var left leftovers
	for _, s := range started {
		if err := r.undo(ctx, s.Value, s.Err); err == nil {
			drafts = append(drafts, s.Value)
		} else if !left.add(record.Step(s.Item), err) {
			return nil, err
		}
	}
	if len(drafts) == 0 {
		return nil, left.refusal()
	}
	left.warn(drafts)
	if hidden := len(record.Steps) - len(targets); hidden > 0 {
		edit.WarnAll(drafts, "It leaves %d of the plan's objects, which are outside the allowed namespaces.", hidden)
	}
	return drafts, warnOfOtherDenials(ctx, call, drafts)
}

var errNoRecord = fault.New(fault.RollbackUnavailable, "there is no record of an applied plan with this id").
	Then("check the id, and that this server has the state folder of the one that applied it")

func revertRecord(ctx context.Context, call *tool.Call, id string) (record *plan.Record, err error) {
	if plan.ValidID(id) {
		record, err = call.Plans.Record(ctx, id)
	}
	//guard:revert-tenant record.Tenant != call.User.Tenant => false
	if err == nil && (record == nil || record.Tenant != call.User.Tenant) {
		err = errNoRecord
	}
	return record, err
}

// A reversal undoes the steps of one record.
type reversal struct {
	call   *tool.Call
	record *plan.Record
	// reverts holds the records of earlier reverts, read once.
	reverts map[string]*plan.Record
}

// undo takes the record's change out of d, whose object was read with readErr.
func (r reversal) undo(ctx context.Context, d *edit.Draft, readErr error) error {
	if d == nil {
		return readErr
	}
	step := r.record.Step(d.Base.Ref)
	if step.Creates {
		return fault.New(fault.RollbackUnavailable, "that plan created %s, and this server never deletes an object", step.Target).
			Then("delete it in the XC console")
	}
	if readErr != nil && !fault.Is(readErr, fault.NotFound) {
		return readErr
	}
	if err := r.checkNotReverted(ctx, d, step); err != nil {
		return err
	}
	if err := d.Revert(r.record.PlanID, step); err != nil {
		return err
	}
	//guard:others-revert r.record.Owner != r.call.User.Key() => false
	if r.record.Owner != r.call.User.Key() {
		d.Escalate("reverts_other_user", "It reverts a change that another user made: %s.", r.record.User)
	}
	//guard:pending-revert if step.Pending => if false
	if step.Pending {
		d.Escalate("reverts_unverified", "The change was sent and never read back, so what it did is not certain.")
	}
	d.WarnOfPolicyUsers(ctx, r.call)
	return nil
}

// checkNotReverted refuses a step that was undone before: if its change is there
// again, that is someone's later decision.
func (r reversal) checkNotReverted(ctx context.Context, d *edit.Draft, step *plan.SentStep) (err error) {
	for _, id := range step.RevertedBy {
		if _, known := r.reverts[id]; !known {
			if r.reverts[id], err = r.call.Plans.Record(ctx, id); err != nil {
				return err
			}
		}
		switch undoing := r.reverts[id].Step(step.Target); {
		case undoing == nil: // it was never sent
		case undoing.Pending:
			d.Escalate("reverted_before", "A revert of this change was sent before and never read back, so this one may undo someone's later change.")
		default:
			return fault.New(fault.RevertConflict, "the change to %s was already reverted, by %s at %s", step.Target, id, r.reverts[id].Time.Format(time.RFC3339)).
				Then("what is there now is a later change; look at the object, and plan what is needed")
		}
	}
	return nil
}

// leftovers are the objects that a revert leaves as they are.
type leftovers struct {
	first   error
	created []object.Ref
	others  []object.Ref
}

// add reports whether err is a reason to leave an object, and not a failure to find out.
func (l *leftovers) add(step *plan.SentStep, err error) bool {
	failure := fault.From(err)
	if failure.Code != fault.RevertConflict && failure.Code != fault.RollbackUnavailable {
		return false
	}
	l.first = cmp.Or(l.first, err)
	if step.Creates {
		l.created = append(l.created, step.Target)
	} else {
		l.others = append(l.others, step.Target)
	}
	return true
}

func (l *leftovers) warn(drafts []*edit.Draft) {
	if len(l.created) > 0 {
		edit.WarnAll(drafts, "It leaves what the plan created, which only the XC console can delete: %s.", plan.Names(l.created))
	}
	if len(l.others) > 0 {
		edit.WarnAll(drafts, "It leaves what has changed since, was reverted already or never took: %s.", plan.Names(l.others))
	}
}

func (l *leftovers) refusal() error {
	failure := *fault.From(l.first)
	if more := len(l.created) + len(l.others) - 1; more > 0 {
		failure.What += fmt.Sprintf(", and nothing can be undone in the plan's other objects either (%d)", more)
	}
	return &failure
}
