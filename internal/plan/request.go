package plan

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/notes"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// caseMemory is how long after its plan's end a case can still be looked up.
const caseMemory = time.Hour

// A Submission is an owner's request that a plan be approved on the page.
type Submission struct {
	Requester Person    `json:"requester"`
	At        time.Time `json:"at"`
	// Reason and Client are as the assistant gave them. [Approvals.Submit] adds the plan's own reasons.
	Reason string `json:"reason,omitempty"`
	Client string `json:"client,omitempty"`

	// These outlast the plan.
	Summary     []string `json:"summary"`
	NeedsSecond bool     `json:"needs_second,omitempty"`
}

// A Refusal is one person's no, which ends a plan.
type Refusal struct {
	By     Person    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

const (
	submissions notes.Kind[Submission] = "submission"
	refusals    notes.Kind[Refusal]    = "refusal"
)

// An ApprovalRequest is a submitted plan, and what has become of it.
type ApprovalRequest struct {
	ID string
	Submission
	// Plan is nil once it has ended, and then Refusal or Record may say how.
	Plan    *Plan
	Status  ApprovalStatus
	Refusal *Refusal
	Record  *Record
}

// Submit puts a plan on the page, and reports whether it was not there before.
func (d Approvals) Submit(ctx context.Context, p *Plan, s Submission) (first bool, err error) {
	if earlier, err := submissions.Get(ctx, d.Notes, p.ID); err != nil || earlier != nil {
		return false, err
	}
	s.At, s.Summary, s.NeedsSecond = time.Now(), p.Review("").Summary, d.Policy.NeedsSecond(p)
	s.Reason = strings.Join(withReason(p.Why, s.Reason), "; ")
	return true, submissions.Put(ctx, d.Notes, p.ID, s, p.Expires.Add(caseMemory))
}

// Request returns nil if no such plan was submitted lately, or if mayRead refuses it.
func (d Approvals) Request(ctx context.Context, id string, mayRead func(Submission) bool) (*ApprovalRequest, error) {
	if !ValidID(id) {
		return nil, nil
	}
	submitted, err := submissions.Get(ctx, d.Notes, id)
	if err != nil || submitted == nil || !mayRead(*submitted) {
		return nil, err
	}
	c := &ApprovalRequest{ID: id, Submission: *submitted}
	p, err := d.Store.Plan(ctx, id)
	if err != nil {
		return nil, err
	}
	if p != nil && len(p.Steps) > 0 && time.Now().Before(p.Deadline()) {
		c.Plan = p
		c.Status, err = d.Status(ctx, p, c.Requester)
		return c, err
	}
	if c.Refusal, err = refusals.Get(ctx, d.Notes, id); err == nil {
		c.Record, err = d.Store.Record(ctx, id)
	}
	return c, err
}

// Requests returns each [Approvals.Request] that mayRead accepts.
func (d Approvals) Requests(ctx context.Context, mayRead func(Submission) bool) ([]*ApprovalRequest, error) {
	ids, err := submissions.IDs(ctx, d.Notes)
	var cases []*ApprovalRequest
	for _, id := range ids {
		if c, err := d.Request(ctx, id, mayRead); err != nil {
			return nil, err
		} else if c != nil {
			cases = append(cases, c)
		}
	}
	return cases, err
}

// Refuse spends a plan, and keeps the reason for its owner.
func (d Approvals) Refuse(ctx context.Context, p *Plan, r Refusal) error {
	// The reason first, so that whoever finds the plan gone finds why.
	if err := refusals.Put(ctx, d.Notes, p.ID, r, p.Expires.Add(caseMemory)); err != nil {
		return err
	}
	//guard:refusal-spends Retire(ctx, d.Store, p) => error(nil)
	err := Retire(ctx, d.Store, p)
	if err != nil {
		_, _ = refusals.Take(ctx, d.Notes, p.ID) // it came too late to be the cause
	}
	return err
}

// Load is [Load], which also tells an owner who refused their plan, and why.
func (d Approvals) Load(ctx context.Context, id string, owner identity.User) (*Plan, error) {
	p, err := Load(ctx, d.Store, id, owner)
	if !fault.Is(err, fault.PlanUnknownOrExpired) {
		return p, err
	}
	c, _ := d.Request(ctx, id, func(s Submission) bool { return s.Requester.User == owner.Key() }) // without it, there is nothing more to say
	if c == nil || c.Refusal == nil || c.Record != nil {
		return nil, err
	}
	why := "and gave no reason"
	if c.Refusal.Reason != "" {
		why = "saying " + strconv.Quote(c.Refusal.Reason)
	}
	return nil, fault.New(fault.ApprovalRefused, "%s refused the plan, %s", c.Refusal.By.Label, why).
		Then("nothing was written and the plan is spent; tell the person, and plan again only if they ask")
}
