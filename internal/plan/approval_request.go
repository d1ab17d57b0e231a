package plan

import (
	"context"
	"strings"
	"time"
)

// An ApprovalRequest is a plan as the approval page needs it.
type ApprovalRequest struct {
	*State
	// Plan and Status are set only while the plan is open.
	Plan   *Plan
	Status ApprovalStatus
}

// Submit puts an open plan on the page, and reports whether it was not there before. The
// plan's own reasons are added to the submission's.
func (a Approvals) Submit(ctx context.Context, p *Plan, submission Submission) (first bool, err error) {
	submission.At = time.Now().UTC()
	submission.Reason = strings.Join(withReason(p.Why, submission.Reason), "; ")
	_, err = a.updateOpen(ctx, p.ID, func(s *State) error {
		first = s.Submission == nil
		if !first {
			return errNoUpdate
		}
		s.Submission = &submission
		s.NeedsSecond = a.Policy.NeedsSecond(p)
		return nil
	})
	return first, err
}

// Request returns nil if there is no such plan, or if mayRead refuses it. An open plan must
// also have been submitted.
func (a Approvals) Request(ctx context.Context, id string, mayRead func(*State) bool) (*ApprovalRequest, error) {
	state, err := a.State(ctx, id)
	if err != nil || state == nil || !mayRead(state) {
		return nil, err
	}
	request := &ApprovalRequest{State: state}
	if !state.Phase.Open() {
		return request, nil
	}
	p, err := a.Store.Plan(ctx, id)
	if err != nil {
		return nil, err
	}
	if p == nil || len(p.Steps) == 0 || state.Submission == nil {
		return nil, nil
	}
	request.Plan = p
	request.Status, err = a.status(ctx, p, state.Requester, state)
	state.countVotes(request.Status) // a vote no longer counts if its passkey has been removed
	return request, err
}

// Refuse ends an open plan, and keeps the reason for its owner.
func (a Approvals) Refuse(ctx context.Context, p *Plan, refusal Refusal) error {
	refusal.At = time.Now().UTC()
	_, err := a.updateOpen(ctx, p.ID, func(s *State) error {
		s.Refusal = &refusal
		//guard:refusal-spends s.enter(PhaseRefused) =>
		s.enter(PhaseRefused)
		return nil
	})
	return err
}
