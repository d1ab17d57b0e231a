package change

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// ApprovalStatus says which approvals one of the caller's plans needs, and which it has.
func (e *Engine) ApprovalStatus(ctx context.Context, c Caller, p *plan.Plan) (plan.ApprovalStatus, error) {
	//guard:requester-is-a-person c.User.IsService() => false
	if e.approvals.Policy.NeedsSecond(p) && c.User.IsService() {
		return plan.ApprovalStatus{}, fault.New(fault.ConfirmationRequired, "this plan needs two people, and a service credential does not say who the first is").
			Then("nothing was written; plan again with a person's own token")
	}
	return e.approvals.Status(ctx, p, plan.PersonOf(c.User))
}

// Submit puts a plan on the approval page, if it can still be applied, and reports whether it was
// not there before. One that is stale ends here, with its approvals.
func (e *Engine) Submit(ctx context.Context, c Caller, p *plan.Plan) (first bool, err error) {
	const canAsk = true // the page asks, whatever the client can do
	if _, err := e.Review(ctx, c, p, canAsk); err != nil {
		return false, err
	}
	return e.approvals.Submit(ctx, p, plan.Submission{Reason: c.Line.Reason, Client: c.Line.Client})
}

// EndIfStale checks a plan that waits, and ends it if it can no longer be applied. It returns
// what the check found.
func (e *Engine) EndIfStale(ctx context.Context, c Caller, p *plan.Plan) error {
	_, err := e.check(ctx, c, p)
	e.approvals.EndStale(ctx, p, err)
	return err
}

// ApplyApproved is [Engine.Apply] for a plan whose approvals were given beforehand. While
// one is missing, the error is [plan.ErrWaiting].
func (e *Engine) ApplyApproved(ctx context.Context, c Caller, p *plan.Plan) (*Receipt, error) {
	if err := e.CheckKillSwitch(); err != nil {
		return nil, withNothingWritten(err)
	}
	return e.apply(ctx, c, p)
}

// Approve records a passkey's signature on an open plan. line names whoever is at the page.
func (e *Engine) Approve(ctx context.Context, line audit.Line, request *plan.ApprovalRequest, proof passkey.Proof) error {
	return e.approvals.Approve(ctx, request, proof, func(second bool) error {
		role := firstApprover
		if second {
			role = secondApprover
		}
		line.Passkey = proof.Key()
		line.Requester = request.Requester.Label
		return e.auditVote(Caller{Line: line}, request.Plan, role)
	})
}

// Refuse ends an open plan. It takes effect even if the audit trail fails, since it writes nothing.
func (e *Engine) Refuse(ctx context.Context, line audit.Line, request *plan.ApprovalRequest, by plan.Person, reason string) error {
	if err := e.approvals.Refuse(ctx, request.Plan, plan.Refusal{By: by, Outcome: plan.Refused, Reason: reason}); err != nil {
		return err
	}
	line.Requester = request.Requester.Label
	line.Reason = reason
	return e.auditOutcome(Caller{Line: line}, request.Plan, plan.Refused)
}

// HasPasskey reports whether the caller approves on the page. If the passkeys cannot be
// read, a plan keeps to the limits of a form, and applying it says what is wrong.
func (e *Engine) HasPasskey(ctx context.Context, c Caller) bool {
	has, _ := e.approvals.HasPasskey(ctx, plan.PersonOf(c.User))
	return has
}
