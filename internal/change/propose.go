package change

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/verify"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

// A Proposal is what the AI assistant sees of a plan. It lacks the hash, so that the
// assistant cannot dictate the answer to a high-risk dialog.
type Proposal struct {
	PlanID      string   `json:"plan_id"`
	Summary     []string `json:"summary"`
	Risk        string   `json:"risk"`
	RiskReasons []string `json:"risk_reasons"`
	RiskCodes   []string `json:"risk_codes"`
	Warnings    []string `json:"warnings"`
	Contents
	// Notes explain values in the diff.
	Notes   []string     `json:"notes,omitempty"`
	Impact  *plan.Impact `json:"impact"`
	Reverts string       `json:"reverts,omitempty"`
	// Terraform is the change as HCL, line by line, if Terraform may manage an object.
	Terraform []string `json:"terraform,omitempty"`
	// Replaces is the plan that this one was added to, which has ended.
	Replaces string    `json:"replaces,omitempty"`
	Expires  time.Time `json:"expires"`
	Next     string    `json:"next"`
}

// Propose makes a plan of what drafter returns. view is the tenant as it is.
func (e *Engine) Propose(ctx context.Context, c Caller, view *tenant.View, drafter func(context.Context) (plan.Batch, error)) (_ *Proposal, err error) {
	ctx, span := tracing.Start(ctx, "plan")
	defer func() { tracing.End(span, err) }()

	if err := e.CheckGuarantees(); err != nil {
		return nil, err
	}
	batch, err := drafter(ctx)
	if err != nil {
		return nil, err
	}
	batch.Arrange = func(drafts []plan.Draft) { rules.Arrange(drafts, view.Now) }
	p, err := plan.New(batch, c.User, e.config.PlanTTL)
	if err != nil {
		return nil, err
	}
	drafts := batch.Merged()
	p.LimitByExpiry(rules.FirstExpiry(drafts, view.Now))
	p.AddAssessment(e.assess(ctx, c, view, drafts))
	warnIfManaged(ctx, view, p, drafts)
	p.Verify = verify.Call(ctx, view, drafts, e.config.Topics)
	// The reads above can take minutes on a busy tenant, so the plan's lifetime starts only now.
	p.Expires = time.Now().Add(e.approvals.Policy.Lifetime(p, e.config.PlanTTL))
	p.Traceparent = tracing.Traceparent(ctx)
	span.SetAttributes(attributes(p)...)
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err() // nobody would learn the new id, so a plan that this one adds to must stay open
	}

	replaces := ""
	if batch.Extends != nil {
		replaces = batch.Extends.ID
	}
	writeAudit := func() error { return e.auditCreation(c, p, replaces) }
	if err := e.approvals.Add(context.WithoutCancel(ctx), p, plan.PersonOf(c.User), batch.Extends, writeAudit); err != nil {
		return nil, err
	}
	return e.proposal(p, replaces), nil
}

func (e *Engine) proposal(p *plan.Plan, replaces string) *Proposal {
	next := "Nothing has changed yet. Tell the person the risk, warnings and impact, then call apply_plan, which asks them to confirm."
	if p.PageOnly {
		next += " It is too large for a form, so they can only approve it on the page."
	}
	if e.KillSwitchOn() {
		next = "Nothing has changed, and apply_plan will be refused while the write kill switch is on."
	}
	return &Proposal{
		PlanID: p.ID, Summary: p.Summary, Contents: contentsOf(p), Notes: p.Notes(), Impact: p.Impact, Terraform: p.Terraform,
		Risk: p.Risk(), RiskReasons: p.Reasons(), RiskCodes: p.RiskCodes(), Warnings: append([]string{}, p.Warnings...),
		Reverts: strings.Join(p.Reverts(), ","), Replaces: replaces,
		//guard:hash-hidden Next: next => Next: next + p.SHA256()
		Expires: p.Deadline().UTC().Truncate(time.Second), Next: next,
	}
}
