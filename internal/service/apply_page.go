package service

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// approvalPoll is how soon a call that waits learns of an approval, which another replica
// may have received.
const approvalPoll = 200 * time.Millisecond

// linkChallenge is the Challenge of a [Question] that offers the link. It proves nothing.
const linkChallenge = "approval-page"

// applyByPage applies a plan that has its approvals, and otherwise sends people to the page.
func (s *Service) applyByPage(ctx context.Context, c *call, p *plan.Plan) (any, error) {
	receipt, err := s.changes.ApplyApproved(ctx, c.author, p)
	if !errors.Is(err, plan.ErrWaiting) {
		return receipt, err
	}
	server, err := s.serverURL()
	if err != nil {
		return nil, err
	}
	link := server.String() + PlanPath(p.ID)
	first, err := runReadOnly(ctx, maxReadTime, func(ctx context.Context) (bool, error) { return s.changes.Submit(ctx, c.author, p) })
	if err != nil {
		return nil, err
	}
	s.requesters.keep(p, c.Caller)
	status, err := s.changes.ApprovalStatus(ctx, c.author, p)
	if err != nil {
		return nil, err
	}

	// There is no point in waiting for an approval until somebody has been given the link.
	answer := c.Confirmation.Answer
	hasLink := !first && (answer == nil || answer.Action == "accept")
	if first && status.Owner == nil && c.Confirmation.CanOpen {
		offer := &Question{Link: link, Challenge: linkChallenge, Dialog: "Open the approval page to review this change and approve it with your passkey."}
		if c.Confirmation.Ask == nil {
			return offer, nil
		}
		hasLink = s.ask(ctx, c, p, offer).Action == "accept"
	}
	if hasLink {
		status, err = s.awaitApprovals(ctx, c, p)
		if err != nil {
			return nil, err
		}
	}
	if status.Complete() {
		receipt, err := s.changes.ApplyApproved(ctx, c.author, p)
		if !errors.Is(err, plan.ErrWaiting) {
			return receipt, err
		}
	}
	return nil, s.pending(c, p, status, link)
}

// awaitApprovals waits for one timeout at most, which leaves time to apply the plan before
// the usual client gives up.
func (s *Service) awaitApprovals(ctx context.Context, c *call, p *plan.Plan) (plan.ApprovalStatus, error) {
	timeout := time.After(s.config.Timeout)
	tick := time.Tick(approvalPoll)
	for {
		_, err := s.changes.Plan(ctx, c.author, p.ID)
		var status plan.ApprovalStatus
		if err == nil {
			status, err = s.changes.ApprovalStatus(ctx, c.author, p)
		}
		if ctx.Err() != nil {
			return status, interruption(ctx)
		}
		if err != nil || status.Complete() {
			return status, err
		}
		select {
		case <-tick:
		case <-ctx.Done():
		case <-timeout:
			return status, nil
		case <-s.calls.stopping.Done():
			return status, nil
		}
	}
}

func (s *Service) pending(c *call, p *plan.Plan, status plan.ApprovalStatus, link string) error {
	var missing []string
	if status.Owner == nil {
		missing = append(missing, c.author.User.Label())
	}
	if status.NeedsSecond && status.Second == nil {
		const maxNamed = 5
		others := s.approversBesides(c.author.User.Email)
		if len(others) == 0 {
			return errNoApprover
		}
		if len(others) > maxNamed {
			others = append(others[:maxNamed], "another approver")
		}
		missing = append(missing, "a second person ("+strings.Join(others, " or ")+")")
	}
	return fault.New(fault.ApprovalPending, "the plan waits at %s for approval by %s", link, strings.Join(missing, " and by ")).
		Then("nothing was written; show the person this link, then call apply_plan again with the same plan_id, before %s", p.Deadline().UTC().Format(time.RFC3339))
}

func (s *Service) approversBesides(requester string) []string {
	return slices.DeleteFunc(slices.Clone(s.config.Approvers), func(email string) bool { return strings.EqualFold(email, requester) })
}
