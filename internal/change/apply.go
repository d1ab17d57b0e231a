package change

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// MaxApplyTime is the longest that an apply goes on after [Engine.Stop]: one timeout in which
// it may still start a request, one to send it, two to read it back, and some room for the store.
func MaxApplyTime(c config.Config) time.Duration { return 4*c.Timeout + 10*time.Second }

// Stop lets the plans in flight start further requests for one more timeout.
func (e *Engine) Stop() { e.stop() }

var errStopping = fault.New(fault.ServerStopped, "the server is stopping").Then("wait until it is back")

// untilStopped returns a context that ends once the server has been stopping for grace.
func (e *Engine) untilStopped(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, interrupt := context.WithCancelCause(ctx)
	forget := context.AfterFunc(e.stopping, func() {
		select {
		case <-time.After(grace):
			interrupt(errStopping)
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		forget()
		interrupt(nil)
	}
}

// Apply waits for the person's answer by calling await. If that completes the approval, it sends
// the plan. Once there is an answer, cancelling ctx interrupts nothing. If p
// needs an approval on the page, it stays open and the error is [plan.ErrWaiting].
func (e *Engine) Apply(ctx context.Context, c Caller, p *plan.Plan, await func(context.Context) plan.Answer) (*Receipt, error) {
	if err := e.confirm(ctx, c, p, await); err != nil {
		return nil, err
	}
	return e.apply(ctx, c, p)
}

func (e *Engine) confirm(ctx context.Context, c Caller, p *plan.Plan, await func(context.Context) plan.Answer) (err error) {
	ctx, span := startSpan(ctx, "confirm", p)
	defer func() {
		if errors.Is(err, plan.ErrWaiting) {
			span.End()
		} else {
			tracing.End(span, err)
		}
	}()
	answer := await(ctx)
	writeAudit := func(o plan.Outcome) error { return e.auditOutcome(c, p, o) }
	return e.approvals.Answer(context.WithoutCancel(ctx), p, plan.PersonOf(c.User), answer, writeAudit)
}

// apply sends a plan that has all its approvals. Otherwise the error is [plan.ErrWaiting].
func (e *Engine) apply(ctx context.Context, c Caller, p *plan.Plan) (_ *Receipt, err error) {
	ctx = xc.Urgent(context.WithoutCancel(ctx))
	attempt, err := e.approvals.Begin(ctx, p, plan.PersonOf(c.User), func(status plan.ApprovalStatus) error {
		c.Line.Passkey = status.Owner.Passkey
		if status.Second != nil {
			c.Line.Approver = status.Second.By.Label
			c.Line.ApproverPasskey = status.Second.Passkey
		}
		return e.auditOutcome(c, p, plan.Approved)
	})
	if err != nil {
		return nil, err
	}
	defer attempt.Release()
	ctx, span := startSpan(ctx, "apply", p)
	defer func() { tracing.End(span, err) }()

	w := &write{Engine: e, caller: c, plan: p, attempt: attempt, record: plan.Record{
		Version: plan.RecordVersion, Revision: attempt.RecordRevision(), PlanID: p.ID, Planned: len(p.Steps),
		Tenant: c.User.Tenant, Owner: p.Owner, User: c.User.Label(),
	}}
	failure, auditErr := w.run(ctx)
	state := attempt.End(ctx, failure)
	if failure != nil {
		failure = explain(state, failure)
	}
	if auditErr != nil {
		return nil, Unaudited(auditErr, failure)
	}
	if failure != nil {
		return nil, failure
	}
	return w.receipt(), nil
}

// A write is one approved plan on its way to XC.
type write struct {
	*Engine
	caller  Caller
	plan    *plan.Plan
	attempt *plan.Attempt
	record  plan.Record
	// recordBehind is set while the store lacks the record's last revision.
	recordBehind bool
	warnings     []string
}

// run checks every object, then sends the steps one by one until one fails. Every step
// gets an audit line, whether or not it was sent.
func (w *write) run(ctx context.Context) (failure, auditErr error) {
	// beforeSending is the context for the waits and reads before each request, which a stopping
	// server ends. The request and its read-back use ctx, which is never cancelled.
	beforeSending, cancel := w.untilStopped(ctx, w.config.Timeout)
	defer cancel()
	checked, failure := w.prepare(beforeSending)
	w.record.Time = time.Now().UTC()

	advance := progress.Start(ctx, "changing objects", len(w.plan.Steps))
	for i := range w.plan.Steps {
		if failure == nil {
			//guard:step-audited failure = auditErr => _ = auditErr
			failure = auditErr
		}
		result := plan.ResultNotSent
		//guard:stop-at-failure failure == nil => checked != nil
		if failure == nil {
			result, failure = w.step(ctx, beforeSending, i, checked[i].Base)
			advance()
		}
		auditErr = cmp.Or(auditErr, w.auditStep(w.caller, w.plan, i, result, failure))
	}
	return failure, auditErr
}

// prepare locks the plan's objects, and checks them and the risks for the last time.
func (w *write) prepare(ctx context.Context) ([]plan.Draft, error) {
	// Wait long enough for the locks of a server that has died to expire.
	waiting, cancel := context.WithTimeout(ctx, 2*max(w.config.Timeout, plan.LockLease))
	defer cancel()
	//guard:lock w.attempt.LockObjects(waiting) => waiting.Err()
	if err := w.attempt.LockObjects(waiting); err != nil {
		return nil, interrupted(ctx, err)
	}
	drafts, err := w.check(ctx, w.caller, w.plan)
	return drafts, interrupted(ctx, err)
}

// step applies step i, to the object that was checked before the first was sent. XC does
// nothing with a request that it answers with 429, so that one is made again, with all its checks.
func (w *write) step(ctx, beforeSending context.Context, i int, checked object.Form) (plan.Result, error) {
	beforeSending, cancel := context.WithTimeout(beforeSending, xc.MaxWait)
	defer cancel()
	for {
		current, err := w.awaitTurn(beforeSending, w.plan.Steps[i], checked)
		if err != nil {
			return plan.ResultNotSent, interrupted(beforeSending, err)
		}
		r := request{write: w, index: i, step: w.plan.Steps[i]}
		result, err := r.run(ctx, current)
		if !r.rateLimited {
			return result, err
		}
	}
}

// awaitTurn waits until XC has room for a step's request, and then reads its object again:
// the earlier steps took time, and XC does not always give a resource_version.
func (w *write) awaitTurn(ctx context.Context, step plan.Step, checked object.Form) (object.Form, error) {
	if err := ctx.Err(); err != nil {
		return object.Form{}, err
	}
	if err := w.writer.AwaitTurn(ctx, w.caller.XC, step.Op()); err != nil {
		return object.Form{}, err
	}
	//guard:step-reread w.caller.XC.Reread(ctx, checked) => checked, error(nil)
	current, err := orAbsent(w.caller.XC.Reread(ctx, checked))
	if err != nil {
		return object.Form{}, err
	}
	if _, _, err := step.Rebuild(current); err != nil {
		return object.Form{}, err
	}
	if len(w.record.Steps) == 0 { // the wait may have been long
		return current, w.plan.CheckFresh()
	}
	return current, nil
}

// interrupted blames an error on the server's stop, if that is what ended ctx.
func interrupted(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), errStopping) {
		return errStopping
	}
	return err
}
