package service

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	// MaxReason is the most characters in the reason for a request or a refusal.
	MaxReason = 500
	// lately and maxApplied bound the list of what was applied.
	lately, maxApplied = 7 * 24 * time.Hour, 20
)

// A Viewer is a person who has signed in at the page.
type Viewer struct {
	Label string
	// ID names the user in the page's forms. See [Browser.ShownViewer].
	ID string
	// Approver is set for one who may give second approvals, and Lapsed for one who could
	// again, once XC has accepted a token of theirs.
	Approver, Lapsed bool
}

// An Overview is all that concerns a viewer.
type Overview struct {
	Viewer
	// Waiting has the soonest deadline first, and Applied the newest.
	Waiting []CaseView
	Applied []*plan.Record
}

// A CaseView is a case as one viewer sees it. It holds no plan, only its review.
type CaseView struct {
	Viewer
	ID string
	plan.State
	// Review is nil once the plan has ended, and then Refusal or Record may say how.
	Review *plan.Review
	Status plan.ApprovalStatus
	Record *plan.Record
	// Subject names exactly what is shown, for [Service.BeginApproval].
	Subject string
	// Mine is set for the requester. MayApprove is set while the viewer's approval is missing.
	Mine, MayApprove bool
	// Approvers may give the second approval.
	Approvers   []string
	SwitchedOff bool
}

// A Ballot is a person's yes to what they were shown.
type Ballot struct {
	PlanID  string `json:"plan"`
	Subject string `json:"subject"`
	// Typed is the object's name, which a high-risk plan takes.
	Typed string `json:"typed"`
}

func (s *Service) viewer(a passkey.Account) Viewer {
	admitted := s.approvals.Policy.Admits(a)
	return Viewer{Label: a.Label, ID: viewerID(a), Approver: admitted, Lapsed: s.approvals.Policy.Lists(a) && !admitted}
}

// readableBy lets people see their own plans, and approvers those that need one of them.
func (s *Service) readableBy(a passkey.Account) func(*plan.State) bool {
	return func(state *plan.State) bool {
		forApprovers := state.NeedsSecond && plan.SameTenant(state.Requester.User, a.User)
		//guard:plan-readers s.approvals.Policy.Admits(a) => true
		return state.Submission != nil && (state.Requester.User == a.User || (forApprovers && s.approvals.Policy.Admits(a)))
	}
}

func (s *Service) view(c *plan.ApprovalRequest, a passkey.Account) CaseView {
	v := CaseView{
		Viewer: s.viewer(a), ID: c.PlanID, State: *c.State, Status: c.Status,
		Mine: c.Requester.User == a.User, SwitchedOff: s.changes.SwitchedOff(),
		Approvers: s.approversBesides(c.Requester.Email),
	}
	if p := c.Plan; p != nil {
		v.Review, v.Subject = new(p.Review(s.config.BaseURL.Host)), p.Subject()
		v.MayApprove = (v.Mine && c.Status.Owner == nil) || (c.Status.Second == nil && s.approvals.MaySecond(p, c.Requester, a))
	}
	return v
}

// Overview lists what is waiting, and what was applied lately.
func (s *Service) Overview(ctx context.Context, b Browser) (Overview, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (Overview, error) {
		account, err := s.signedIn(ctx, b)
		if err != nil {
			return Overview{}, err
		}
		o := Overview{Viewer: s.viewer(account)}
		ids, err := s.store.StatesChangedSince(ctx, time.Now().Add(-max(s.config.PlanTTL, plan.SecondApprovalLife)))
		if err != nil {
			return Overview{}, err
		}
		for _, id := range ids {
			c, err := s.approvals.Request(ctx, id, s.readableBy(account))
			if err != nil {
				return Overview{}, err
			}
			if c != nil && c.Plan != nil {
				o.Waiting = append(o.Waiting, s.view(c, account))
			}
		}
		slices.SortFunc(o.Waiting, func(a, b CaseView) int { return a.Review.Deadline.Compare(b.Review.Deadline) })

		for r, err := range s.store.Records(ctx, plan.RecordQuery{Since: time.Now().Add(-lately)}) {
			if err != nil { // one damaged record must not hide what is waiting
				s.log.Warn("not every revert record could be listed", "error", err)
				continue
			}
			allowed := !slices.ContainsFunc(r.Steps, func(step plan.SentStep) bool { return !slices.Contains(s.config.Namespaces, step.Target.Namespace) })
			readable := r.Owner == account.User || (o.Approver && plan.SameTenant(r.Owner, account.User))
			if allowed && readable {
				o.Applied = append(o.Applied, r)
			}
			if len(o.Applied) == maxApplied {
				break
			}
		}
		return o, nil
	})
}

var errNoCase = fault.New(fault.PlanUnknownOrExpired, "this plan has ended, or is not yours to see").Then("reload the page")

// Case shows one plan. If there is none for this viewer, the view has no ID.
func (s *Service) Case(ctx context.Context, b Browser, id string) (CaseView, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (CaseView, error) {
		c, account, err := s.caseFor(ctx, b, id)
		if err != nil || c == nil {
			return CaseView{Viewer: s.viewer(account)}, err
		}
		view := s.view(c, account)
		if c.Plan == nil {
			view.Record, err = s.store.Record(ctx, id)
		}
		return view, err
	})
}

func (s *Service) caseFor(ctx context.Context, b Browser, id string) (*plan.ApprovalRequest, passkey.Account, error) {
	account, err := s.signedIn(ctx, b)
	if err != nil {
		return nil, account, err
	}
	c, err := s.approvals.Request(ctx, id, s.readableBy(account))
	return c, account, err
}

func (s *Service) openCase(ctx context.Context, b Browser, id string) (*plan.ApprovalRequest, passkey.Account, error) {
	c, account, err := s.caseFor(ctx, b, id)
	if err == nil && (c == nil || c.Plan == nil) {
		err = errNoCase
	}
	return c, account, err
}

// BeginApproval returns a challenge that is bound to the plan's hash.
func (s *Service) BeginApproval(ctx context.Context, b Browser, ballot Ballot) (json.RawMessage, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (json.RawMessage, error) {
		c, account, err := s.openCase(ctx, b, ballot.PlanID)
		switch {
		case err != nil:
			return nil, err
		//guard:approves-what-was-shown ballot.Subject != c.Plan.Subject() => false
		case ballot.Subject != c.Plan.Subject():
			return nil, fault.New(fault.PlanStale, "the plan is not the one that this page shows").Then("reload the page, and read it again")
		//guard:page-typed-name !c.Plan.NamedBy(ballot.Typed) => false
		case c.Plan.HighRisk() && !c.Plan.NamedBy(ballot.Typed):
			return nil, fault.Invalid("that is not the name").Then("type %s", c.Plan.ObjectName())
		}
		site, err := s.relyingParty()
		if err != nil {
			return nil, err
		}
		return site.Challenge(ctx, account, c.Plan.Subject())
	})
}

// Approve checks the answer to that, and counts it. The write waits for the requester's
// next call, which brings their token.
func (s *Service) Approve(ctx context.Context, b Browser, id string, answer []byte) error {
	_, err := pageRequest(ctx, s, b.From, func(ctx context.Context) (any, error) {
		c, account, err := s.openCase(ctx, b, id)
		if err != nil {
			return nil, err
		}
		proof, err := s.verify(ctx, account, answer)
		if err != nil {
			return nil, err
		}
		return nil, s.changes.Approve(ctx, pageLine(b.From, account), c, proof)
	})
	return err
}

// RefusePlan ends a plan, with a reason for the assistant.
func (s *Service) RefusePlan(ctx context.Context, b Browser, id, reason string) error {
	_, err := pageRequest(ctx, s, b.From, func(ctx context.Context) (any, error) {
		c, account, err := s.openCase(ctx, b, id)
		if err != nil {
			return nil, err
		}
		if reason, err = oneLine("the reason", reason, MaxReason); err != nil {
			return nil, err
		}
		by := plan.Person{User: account.User, Label: account.Label, Email: account.Email}
		return nil, s.changes.Refuse(context.WithoutCancel(ctx), pageLine(b.From, account), c, by, reason)
	})
	return err
}

// oneLine makes typed text fit to be kept and shown.
func oneLine(what, text string, limit int) (string, error) {
	if text = strings.Join(strings.Fields(text), " "); utf8.RuneCountInString(text) > limit {
		return "", fault.Invalid("%s is over %d characters", what, limit).Then("shorten it")
	}
	return sanitize.Prose(text, sanitize.MaxText), nil
}
