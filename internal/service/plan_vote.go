package service

import (
	"context"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// MaxReason is the most characters in the reason for a request or a refusal.
const MaxReason = 500

// An ApprovalForm is a person's yes to what they were shown.
type ApprovalForm struct {
	PlanID string
	// Subject is the [OpenPlan.Subject] that the page showed.
	Subject string
	// Typed is the object's name, which a high-risk plan requires.
	Typed string
}

var (
	errNotOpen    = fault.New(fault.PlanUnknownOrExpired, "this plan has ended, or is not yours to see").Then("reload the page")
	errNoApprover = fault.New(fault.ConfirmationRequired, "this plan needs a second person, and the requester is the only approver").
			Then("nothing was written; someone else must request it, or the operator must add to F5XC_MCP_APPROVERS")
)

// openRequest returns who is signed in, and an open plan that they may read.
func (s *Service) openRequest(ctx context.Context, b Browser, id string, maxAge time.Duration) (*plan.ApprovalRequest, passkey.Account, error) {
	account, err := s.signedIn(ctx, b)
	if err != nil {
		return nil, account, err
	}
	request, err := s.checkedRequest(ctx, account, id, maxAge)
	if err == nil && (request == nil || request.Plan == nil) {
		err = errNotOpen
	}
	return request, account, err
}

// BeginApproval returns a challenge that is bound to the plan's hash. It asks nobody for a
// passkey if the plan is known to be stale or cannot be approved.
func (s *Service) BeginApproval(ctx context.Context, b Browser, form ApprovalForm) (json.RawMessage, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (json.RawMessage, error) {
		request, account, err := s.openRequest(ctx, b, form.PlanID, CheckNow)
		if err != nil {
			return nil, err
		}
		p := request.Plan
		switch {
		//guard:approves-what-was-shown form.Subject != p.Subject() => false
		case form.Subject != p.Subject():
			return nil, fault.New(fault.PlanStale, "the plan is not the one that this page shows").Then("reload the page, and read it again")
		//guard:page-typed-name !p.NamedBy(form.Typed) => false
		case p.HighRisk() && !p.NamedBy(form.Typed):
			return nil, fault.Invalid("that is not the name").Then("type %s", p.ObjectName())
		case s.lacksApprover(request):
			return nil, errNoApprover
		}
		party, err := s.relyingParty()
		if err != nil {
			return nil, err
		}
		return party.Challenge(ctx, account, p.Subject())
	})
}

// Approve checks the answer to the challenge from [Service.BeginApproval], and counts it. The write waits for the requester's
// next call.
func (s *Service) Approve(ctx context.Context, b Browser, id string, answer []byte) error {
	return pageAction(ctx, s, b.From, func(ctx context.Context) error {
		request, account, err := s.openRequest(ctx, b, id, CheckPeriodically)
		if err != nil {
			return err
		}
		proof, err := s.verify(ctx, account, answer)
		if err != nil {
			return err
		}
		return s.changes.Approve(ctx, pageLine(b.From, account), request, proof)
	})
}

// RefusePlan ends a plan, with a reason for the assistant.
func (s *Service) RefusePlan(ctx context.Context, b Browser, id, reason string) error {
	return pageAction(ctx, s, b.From, func(ctx context.Context) error {
		request, account, err := s.openRequest(ctx, b, id, CheckPeriodically)
		if err != nil {
			return err
		}
		reason, err = oneLine("the reason", reason, MaxReason)
		if err != nil {
			return err
		}
		by := plan.Person{User: account.User, Label: account.Label, Email: account.Email}
		return s.changes.Refuse(context.WithoutCancel(ctx), pageLine(b.From, account), request, by, reason)
	})
}

// oneLine makes typed text fit to be kept and shown.
func oneLine(what, text string, limit int) (string, error) {
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) > limit {
		return "", fault.Invalid("%s is over %d characters", what, limit).Then("shorten it")
	}
	return sanitize.Prose(text, sanitize.MaxText), nil
}
