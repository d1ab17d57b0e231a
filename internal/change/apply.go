package change

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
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

// MaxApplyTime bounds an apply: two timeouts to get the lock and check the plan,
// one to send it, one to read it back, and some room for the store.
func MaxApplyTime(c config.Config) time.Duration { return 4*c.Timeout + 10*time.Second }

// A Receipt is the result of a plan that was applied and read back.
type Receipt struct {
	Status string `json:"status"`
	PlanID string `json:"plan_id"`
	object.Ref
	BodySHA256 string      `json:"body_sha256"`
	Changes    []diff.View `json:"changes"`
	Revert     string      `json:"revert"`
}

// Apply spends p on the answer that await returns and, if that approves it,
// sends it. Once there is an answer, the caller's leaving interrupts nothing.
func (e *Engine) Apply(ctx context.Context, c Caller, p *plan.Plan, await func(context.Context) plan.Answer) (_ *Receipt, err error) {
	approval, err := e.confirm(ctx, c, p, await)
	if err != nil {
		return nil, err
	}
	ctx, span := startSpan(context.WithoutCancel(ctx), "apply", p)
	defer func() { telemetry.End(span, err) }()

	w := write{Engine: e, caller: c, plan: p}
	result, err := w.run(ctx, approval)
	if result == notSent || result == rejected {
		err = unwritten(err)
	}
	line := c.line(audit.PlanApplied, p)
	line.Outcome, line.Method, line.Path = string(result), p.Op().Method(), p.Path()
	line.BodySHA256 = p.BodySHA256
	if err != nil {
		line.ErrorCode = fault.From(err).Code
	}
	if auditErr := e.audit.Write(line); auditErr != nil {
		return nil, Unaudited(auditErr, err)
	}
	if err != nil {
		return nil, err
	}
	return &Receipt{
		Status: string(applied), PlanID: p.ID, Ref: p.Target, BodySHA256: p.BodySHA256,
		Changes: diff.Views(p.Changes), Revert: w.revertAdvice(),
	}, nil
}

// Unaudited is the failure to audit an apply that ended with applyErr. It says
// how that ended, or a write that took would look like one that did not.
func Unaudited(auditErr, applyErr error) error {
	failure := *fault.From(auditErr)
	if applyErr == nil {
		failure.What = "the change WAS applied and read back, but " + failure.What
	} else {
		failure.What += ", and the apply ended with " + fault.From(applyErr).Brief()
	}
	return &failure
}

func (e *Engine) confirm(ctx context.Context, c Caller, p *plan.Plan, await func(context.Context) plan.Answer) (_ plan.Approval, err error) {
	ctx, span := startSpan(ctx, "confirm", p)
	defer func() { telemetry.End(span, err) }()
	answer := await(ctx)
	return plan.Confirm(context.WithoutCancel(ctx), e.store, p, answer, func(o plan.Outcome) error { return e.recordOutcome(c, p, o) })
}

// recordOutcome puts an approval on disk with all that identifies its request:
// after a crash, that line is what tells what may have been sent.
func (e *Engine) recordOutcome(c Caller, p *plan.Plan, o plan.Outcome) error {
	line := c.line(audit.PlanConfirmation, p)
	line.Outcome = string(o)
	if o != plan.Approved {
		return e.audit.Write(line)
	}
	line.Method, line.Path, line.BodySHA256 = p.Op().Method(), p.Path(), p.BodySHA256
	//guard:audit-first e.audit.Commit(line); err != nil => e.audit.Commit(line); false
	if err := e.audit.Commit(line); err != nil {
		return unwritten(err)
	}
	return nil
}

// unwritten adds to err that nothing was written.
func unwritten(err error) error {
	const nothing = "nothing was written"
	failure := fault.From(err)
	if strings.HasPrefix(failure.Next, nothing) {
		return failure
	}
	return failure.Then("%s and the plan is spent; %s", nothing, failure.Next)
}

// A write is one approved plan on its way to XC.
type write struct {
	*Engine
	caller Caller
	plan   *plan.Plan
	record plan.Record
	// mayLand is set when no answer came, or only a gateway's: XC could still be at work.
	mayLand bool
}

func (w *write) run(ctx context.Context, approval plan.Approval) (outcome, error) {
	p := w.plan
	before, cancel := context.WithTimeout(ctx, 2*w.config.Timeout)
	defer cancel()
	unlock, err := w.store.Lock(before, p.Target, MaxApplyTime(w.config))
	if err != nil {
		return notSent, err
	}
	//guard:lock defer unlock() => unlock()
	defer unlock()
	current, err := w.reread(before, w.caller, p)
	if err != nil {
		return notSent, err
	}
	w.record = plan.Record{
		Version: plan.RecordVersion, PlanID: p.ID, Time: time.Now().UTC(), Pending: true,
		Tenant: w.caller.User.Tenant, Owner: p.Owner, User: w.caller.User.Label(),
		Target: p.Target, UID: current.UID, Creates: p.Creates, Changes: p.Changes,
	}
	result, err := w.send(ctx, approval, current)
	if result != applied && result != unknown && !w.mayLand {
		// A record that stays is pending, and reverting it finds nothing to undo.
		_ = w.store.DeleteRecord(ctx, p.ID)
	}
	return result, err
}

func (w *write) send(ctx context.Context, approval plan.Approval, current object.Form) (outcome, error) {
	//guard:record-first w.store.PutRecord(ctx, &w.record) => error(nil)
	if err := w.store.PutRecord(ctx, &w.record); err != nil {
		return notSent, err
	}
	// Last, so that it also stops a write that was waiting for the lock.
	//guard:kill-switch w.checkSwitch() => error(nil)
	if err := w.checkSwitch(); err != nil {
		return notSent, err
	}
	sent, err := w.writer.Send(ctx, w.caller.XC, approval, current)
	refusal, _ := errors.AsType[*xc.Refusal](err)
	switch {
	case !sent:
		return notSent, err
	case refusal != nil && refusal.Overtaken():
		return rejected, plan.Stale("%s changed just before the request arrived", w.plan.Target).Because(err)
	case refusal != nil && refusal.Final():
		return rejected, err
	}
	const internalError = 500
	w.mayLand = err != nil && (refusal == nil || refusal.Status != internalError)
	//guard:read-back w.verify(ctx, current, err) => applied, nil
	return w.verify(ctx, current, err)
}

func (w *write) revertAdvice() string {
	switch {
	case w.plan.Creates:
		return "A creation cannot be reverted; delete the object in the XC console."
	case w.record.Pending:
		return "plan_revert with this plan_id undoes it, as a high-risk plan, since its record could not be completed."
	}
	return "plan_revert with this plan_id undoes it."
}
