package change

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// MaxApplyTime bounds the apply of one object: two timeouts to get the lock and check
// the plan, one to send it, one to read it back, and some room for the store. After
// [Engine.Stop] it bounds any apply.
func MaxApplyTime(c config.Config) time.Duration { return 4*c.Timeout + 10*time.Second }

// Stop lets the plans in flight start further steps for one more timeout.
func (e *Engine) Stop() { e.lastStart.CompareAndSwap(nil, new(time.Now().Add(e.config.Timeout))) }

// Apply spends p on the answer that await returns and, if that approves it,
// sends it. Once there is an answer, the caller's leaving interrupts nothing. If p
// needs an approval on the page, it stays open and the error is [plan.ErrWaiting].
func (e *Engine) Apply(ctx context.Context, c Caller, p *plan.Plan, await func(context.Context) plan.Answer) (*Receipt, error) {
	approval, err := e.confirm(ctx, c, p, await)
	if err != nil {
		return nil, err
	}
	return e.write(ctx, c, p, approval)
}

func (e *Engine) write(ctx context.Context, c Caller, p *plan.Plan, approval plan.Approval) (_ *Receipt, err error) {
	ctx, span := startSpan(context.WithoutCancel(ctx), "apply", p)
	defer func() { telemetry.End(span, err) }()

	w := &write{Engine: e, caller: c, plan: p, approval: approval, record: plan.Record{
		Version: plan.RecordVersion, PlanID: p.ID, Planned: len(p.Steps),
		Tenant: c.User.Tenant, Owner: p.Owner, User: c.User.Label(),
	}}
	if err := w.run(ctx); err != nil {
		return nil, err
	}
	return w.receipt(), nil
}

func (e *Engine) confirm(ctx context.Context, c Caller, p *plan.Plan, await func(context.Context) plan.Answer) (_ plan.Approval, err error) {
	ctx, span := startSpan(ctx, "confirm", p)
	defer func() {
		if errors.Is(err, plan.ErrWaiting) {
			span.End()
		} else {
			telemetry.End(span, err)
		}
	}()
	answer := await(ctx)
	return e.approvals.Answer(context.WithoutCancel(ctx), p, plan.PersonOf(c.User), answer, func(o plan.Outcome) error { return e.recordOutcome(c, p, o) })
}

// A write is one approved plan on its way to XC.
type write struct {
	*Engine
	caller   Caller
	plan     *plan.Plan
	approval plan.Approval
	record   plan.Record
	// recordBehind is set while the store lacks the record's last revision.
	recordBehind bool
	// outcomes has one for each step that is over.
	outcomes []outcome
	warnings []string
}

// run checks every object, then sends the steps one by one until one fails.
func (w *write) run(ctx context.Context) error {
	before, cancel := context.WithTimeout(ctx, 2*w.config.Timeout)
	defer cancel()
	unlock, failure := w.lock(before)
	//guard:lock defer unlock() => unlock()
	defer unlock()
	var drafts []plan.Draft
	if failure == nil {
		drafts, failure = w.check(before)
	}
	w.record.Time = time.Now().UTC()

	var auditErr error
	for i := range w.plan.Steps {
		result := notSent
		//guard:stop-at-failure failure == nil => drafts != nil
		if failure == nil {
			//guard:step-audited auditErr == nil => true
			if failure = auditErr; auditErr == nil {
				result, failure = w.step(ctx, i, drafts[i].Base)
			}
		}
		w.outcomes = append(w.outcomes, result)
		auditErr = cmp.Or(auditErr, w.recordStep(w.caller, w.plan, i, result, failure))
	}
	if failure != nil {
		failure = w.explain(failure)
	}
	if auditErr != nil {
		return Unaudited(auditErr, failure)
	}
	return failure
}

// lock takes every object's lock, in an order that all replicas share, so that plans
// which overlap never wait for each other in a ring.
func (w *write) lock(ctx context.Context) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	targets := w.plan.Targets()
	//guard:lock-order cmp.Compare(a.String(), b.String()) => 0
	slices.SortStableFunc(targets, func(a, b object.Ref) int { return cmp.Compare(a.String(), b.String()) })
	for _, target := range targets {
		release, err := w.store.Lock(ctx, target, MaxApplyTime(w.config))
		if err != nil {
			return unlock, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

// check is the last look at every object and at the risks. Those take reads of their own,
// so the first object is read once more unless XC itself will refuse to overwrite it.
func (w *write) check(ctx context.Context) ([]plan.Draft, error) {
	drafts, err := w.reread(ctx, w.caller, w.plan)
	//guard:first-reread drafts[0].Base.Version == "" => false
	if err == nil && drafts[0].Base.Exists() && drafts[0].Base.Version == "" {
		drafts[0].Base, err = w.read(ctx, w.plan.Steps[0])
	}
	return drafts, err
}

func (w *write) read(ctx context.Context, step plan.Step) (object.Form, error) {
	return step.Read(func(ref object.Ref) (object.Form, error) { return w.caller.XC.Form(ctx, ref) })
}

// step applies step i, whose object was checked before the first was sent.
func (w *write) step(ctx context.Context, i int, checked object.Form) (outcome, error) {
	step := w.plan.Steps[i]
	if i == 0 {
		return w.send(ctx, step, checked)
	}
	if last := w.lastStart.Load(); last != nil && time.Now().After(*last) {
		return notSent, fault.New(fault.Cancelled, "the server is stopping")
	}
	// The earlier steps took time, and XC does not always give a resource_version.
	reading, cancel := context.WithTimeout(ctx, w.config.Timeout)
	defer cancel()
	//guard:step-reread w.read(reading, step) => checked, reading.Err()
	current, err := w.read(reading, step)
	if err != nil {
		return notSent, err
	}
	return w.send(ctx, step, current)
}
