// Package revert drafts the plan that undoes an applied one, from its revert record. It
// decides which objects can be undone, and what makes that high risk. How one change is
// taken back out of one object is [edit.Draft.Revert].
package revert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Tenant is where a revert finds the objects.
type Tenant interface {
	edit.Tenant
	// EditEach starts a draft of each object. Even with an error, a draft names its object.
	EditEach(context.Context, []object.Ref) ([]edit.Started, error)
	SetTarget(object.Ref)
}

// A Request asks for one plan to be undone.
type Request struct {
	PlanID string
	User   identity.User
	// Namespaces are those that may be changed.
	Namespaces []string
	Plans      plan.Reader
	Tenant     Tenant
}

var errNoRecord = fault.New(fault.RollbackUnavailable, "there is no record of an applied plan with this id").
	Then("check the id, and that this server has the state folder of the one that applied it")

// Drafts undoes a plan's steps, last first. It leaves those that cannot be undone, and says why.
func Drafts(ctx context.Context, request Request) ([]*edit.Draft, error) {
	record, err := request.record(ctx)
	if err != nil {
		return nil, err
	}
	var targets []object.Ref
	for _, step := range slices.Backward(record.Steps) {
		if slices.Contains(request.Namespaces, step.Target.Namespace) {
			targets = append(targets, step.Target)
		}
	}
	if len(targets) == 0 {
		return nil, errNoRecord
	}
	if len(targets) == 1 {
		request.Tenant.SetTarget(targets[0])
	}
	started, err := request.Tenant.EditEach(ctx, targets)
	if err != nil {
		return nil, err
	}

	r := reversal{Request: request, applied: record, records: plan.CachedRecords(ctx, request.Plans)}
	var drafts []*edit.Draft
	var skipped skippedObjects
	for _, s := range started {
		err := r.undo(ctx, record.Step(s.Item), s.Value, s.Err)
		switch {
		case err == nil:
			drafts = append(drafts, s.Value)
		case fault.Is(err, fault.RevertConflict), fault.Is(err, fault.RollbackUnavailable):
			skipped.add(record.Step(s.Item), err)
		default: // it is not known whether this object could be undone
			return nil, err
		}
	}
	drafts = edit.KeepCustomRulesInForce(ctx, request.Tenant, drafts)
	if len(drafts) == 0 {
		return nil, skipped.refusal()
	}
	skipped.warn(drafts)
	hidden := len(record.Steps) - len(targets)
	if hidden > 0 {
		edit.WarnAll(drafts, "It leaves %d of the plan's objects, which are outside the allowed namespaces.", hidden)
	}
	return drafts, nil
}

// record returns the plan's revert record, once that has stopped growing.
func (r Request) record(ctx context.Context) (*plan.Record, error) {
	if !plan.ValidID(r.PlanID) {
		return nil, errNoRecord
	}
	if err := r.awaitEnd(ctx); err != nil {
		return nil, err
	}
	record, err := r.Plans.Record(ctx, r.PlanID)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, r.whyNoRecord(ctx)
	}
	//guard:revert-tenant record.Tenant != r.User.Tenant => false
	if record.Tenant != r.User.Tenant {
		return nil, errNoRecord
	}
	return record, nil
}

// whyNoRecord tells the user who made a plan that it never changed anything, if that is known.
func (r Request) whyNoRecord(ctx context.Context) error {
	state, _ := r.Plans.State(ctx, r.PlanID) // it only makes the refusal clearer
	if state == nil || state.Requester.User != r.User.Key() {
		return errNoRecord
	}
	unsent := []plan.Phase{plan.PhaseWaiting, plan.PhaseApproved, plan.PhaseRefused, plan.PhaseExpired, plan.PhaseReplaced}
	if !slices.Contains(unsent, state.Phase) {
		return errNoRecord
	}
	return fault.New(fault.RollbackUnavailable, "that plan %s", state.Describe()).Then("it has changed nothing, so there is nothing to revert")
}

// awaitEnd refuses a plan that is being applied: its revert would miss the objects that are
// still to come. It first waits for long enough to tell that a server has died.
func (r Request) awaitEnd(ctx context.Context) error {
	const poll = plan.LockLease / 20
	timeout := time.After(plan.LockLease + 2*poll)
	for {
		// A state that cannot be read must not stand in the way of a revert, which needs only the record.
		state, _ := r.Plans.State(ctx, r.PlanID)
		if state == nil || state.Phase != plan.PhaseApplying || !plan.SameTenant(state.Requester.User, r.User.Key()) {
			return nil
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return fault.New(fault.StillWorking, "that plan %s", state.Describe()).Then("call plan_revert again in a minute")
		}
	}
}

// A reversal undoes the steps of one record.
type reversal struct {
	Request
	applied *plan.Record
	records plan.RecordLookup
}

// undo takes a step's change out of d, whose object was read with readErr.
func (r reversal) undo(ctx context.Context, step *plan.SentStep, d *edit.Draft, readErr error) error {
	if step.Creates && !edit.CanUndoCreation(step.Target) {
		return fault.New(fault.RollbackUnavailable, "that plan created %s, and this server never deletes an object", step.Target).
			Then("delete it in the XC console")
	}
	if readErr != nil && !fault.Is(readErr, fault.NotFound) {
		return readErr
	}
	if err := r.checkNotReverted(d, step); err != nil {
		return err
	}
	if err := d.Revert(r.PlanID, step); err != nil {
		return err
	}
	//guard:others-revert r.applied.Owner != r.User.Key() => false
	if r.applied.Owner != r.User.Key() {
		d.Escalate("reverts_other_user", "It reverts a change that another user made: %s.", r.applied.User)
	}
	//guard:pending-revert if step.Pending => if false
	if step.Pending {
		d.Escalate("reverts_unverified", "The change was sent and never read back, so what it did is not certain.")
	}
	d.WarnOfPolicyUsers(ctx, r.Tenant)
	return nil
}

// checkNotReverted refuses a step that was undone before: if its change is there
// again, that is someone's later decision.
func (r reversal) checkNotReverted(d *edit.Draft, step *plan.SentStep) error {
	earlier, err := step.RevertInForce(r.records)
	if err != nil || earlier == nil {
		return err
	}
	if !earlier.Certain {
		d.Escalate("reverted_before", "A revert of this change was sent before and never read back, so this one may undo someone's later change.")
		return nil
	}
	when := earlier.Record.Time.Format(time.RFC3339)
	return fault.New(fault.RevertConflict, "the change to %s was already reverted, by %s at %s", step.Target, earlier.Record.PlanID, when).
		Then("what is there now is a later change; look at the object, and plan what is needed")
}

// skippedObjects are the objects that a revert leaves as they are.
type skippedObjects struct {
	// first says why the first of them is skipped.
	first   error
	created []object.Ref
	others  []object.Ref
}

func (s *skippedObjects) add(step *plan.SentStep, why error) {
	if s.first == nil {
		s.first = why
	}
	if step.Creates && fault.Is(why, fault.RollbackUnavailable) {
		s.created = append(s.created, step.Target)
	} else {
		s.others = append(s.others, step.Target)
	}
}

func (s *skippedObjects) warn(drafts []*edit.Draft) {
	if len(s.created) > 0 {
		edit.WarnAll(drafts, "It leaves what the plan created, which only the XC console can delete: %s.", plan.Names(s.created))
	}
	if len(s.others) > 0 {
		edit.WarnAll(drafts, "It leaves what has changed since, was reverted already or never took effect: %s.", plan.Names(s.others))
	}
}

func (s *skippedObjects) refusal() error {
	if s.first == nil {
		return fault.New(fault.RevertConflict, "undoing that plan would take custom rules out of force").Then("remove those first, with plan_remove_rules")
	}
	failure := *fault.From(s.first)
	more := len(s.created) + len(s.others) - 1
	if more > 0 {
		failure.What += fmt.Sprintf(", and nothing can be undone in the plan's other objects either (%d)", more)
	}
	return &failure
}
