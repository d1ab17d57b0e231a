package service

import (
	"context"
	"errors"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

// A Confirmation is how a front end reaches the person. With the zero value nobody can
// be asked, and nothing is applied.
type Confirmation struct {
	// Answer is one that came with the call, solicited or not.
	Answer *plan.Answer
	// CanAsk is whether the person can be shown a form, and CanOpen a link.
	CanAsk, CanOpen bool
	// Ask asks the person, and waits for the answer or for ctx to end. If it is nil, the
	// question is returned as the call's result.
	Ask func(context.Context, *Question) plan.Answer
}

// A Question asks the person to confirm one plan, or to open the page that does.
type Question struct {
	// Link is empty for a form. Agreeing to open a link approves nothing.
	Link string
	// Dialog has a form's complete diff.
	Dialog string
	// Challenge must come back as the answer's Nonce.
	Challenge string
	// ObjectName is what the person must type. For a HighRisk plan they must also type
	// the start of the hash.
	ObjectName string
	HighRisk   bool
}

// MaxCallTime is the longest that a call can take: an apply whose dialog is answered
// as its plan expires, and which then waits for the page.
func (s *Service) MaxCallTime() time.Duration {
	return s.config.PlanTTL + s.config.Timeout + change.MaxApplyTime(s.config)
}

// applyPlan asks the person to confirm a plan, or acts on their answer.
func (s *Service) applyPlan(ctx context.Context, c *call) (any, error) {
	p, err := s.planOf(ctx, c)
	if err != nil {
		return nil, err
	}
	status, err := s.changes.ApprovalStatus(ctx, c.author, p)
	if err != nil {
		return nil, err
	}
	// A no counts even after a yes in another dialog, which a temporary fault may have left standing.
	answer := c.Confirmation.Answer
	//guard:later-no answer.Action != "accept" => false
	saysNo := answer != nil && p.Asked(*answer) && answer.Action != "accept"
	if status.NeedsForm() || saysNo {
		result, err := s.applyByForm(ctx, c, p)
		if !errors.Is(err, plan.ErrWaiting) {
			return result, err
		}
	}
	return s.applyByPage(ctx, c, p)
}

func (s *Service) applyByForm(ctx context.Context, c *call, p *plan.Plan) (any, error) {
	if answer := c.Confirmation.Answer; answer != nil {
		return s.changes.Apply(ctx, c.author, p, func(context.Context) plan.Answer { return *answer })
	}
	review, err := runReadOnly(ctx, maxReadTime, func(ctx context.Context) (plan.Review, error) {
		//guard:capability c.Confirmation.CanAsk => true
		return s.changes.Review(ctx, c.author, p, c.Confirmation.CanAsk)
	})
	if err != nil {
		return nil, err
	}
	q := &Question{Dialog: review.Dialog(), Challenge: p.Challenge(), ObjectName: review.ObjectName, HighRisk: p.HighRisk()}
	if c.Confirmation.Ask == nil {
		return q, nil
	}
	return s.askAndApply(ctx, c, p, q)
}

var errStoppedInDialog = fault.New(fault.ConfirmationRequired, "the server stopped before the confirmation was answered").
	Then("nothing was written and the plan has ended; plan again once the server is back")

// ask waits for the answer until the plan expires or the server stops, and at most for F5XC_MCP_PLAN_TTL_S.
func (s *Service) ask(ctx context.Context, c *call, p *plan.Plan, q *Question) plan.Answer {
	ctx, cancel := context.WithTimeout(ctx, min(time.Until(p.Expires), s.config.PlanTTL))
	defer cancel()
	forget := context.AfterFunc(s.calls.stopping, cancel)
	defer forget()
	return c.Confirmation.Ask(ctx, q)
}

func (s *Service) askAndApply(ctx context.Context, c *call, p *plan.Plan, q *Question) (*change.Receipt, error) {
	cutShort := false
	receipt, err := s.changes.Apply(ctx, c.author, p, func(ctx context.Context) plan.Answer {
		answer := s.ask(ctx, c, p, q)
		cutShort = answer.Action == "" && s.calls.stopping.Err() != nil
		return answer
	})
	if cutShort && fault.Is(err, fault.ConfirmationRequired) {
		err = errStoppedInDialog
	}
	return receipt, err
}

func (s *Service) planOf(ctx context.Context, c *call) (*plan.Plan, error) {
	in, err := tool.Decode[tools.ApplyArgs](c.Arguments)
	if err != nil {
		return nil, err
	}
	c.author.Line.Reason, err = oneLine("reason", in.Reason, MaxReason)
	if err != nil {
		return nil, err
	}
	if plan.ValidID(in.PlanID) {
		c.author.Line.PlanID = in.PlanID
	}
	p, err := s.changes.Plan(ctx, c.author, in.PlanID)
	if err == nil {
		c.env.SetTarget(p.Target())
	}
	return p, err
}

// answersQuestion reports whether the call is the second round of a confirmation.
// That is not charged, since a person's answer must not be lost to a quota.
func (s *Service) answersQuestion(ctx context.Context, c *call) bool {
	if c.Confirmation.Answer == nil || c.tool.Name != tools.ApplyPlan {
		return false
	}
	p, err := s.planOf(ctx, c)
	return err == nil && p.Asked(*c.Confirmation.Answer)
}
