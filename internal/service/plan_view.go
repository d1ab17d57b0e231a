package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The limits of the list of ended plans.
const (
	// maxListed is how many a viewer sees.
	maxListed = 20
	// maxSearched is how many plans, of all users, are searched for the viewer's.
	maxSearched = 2000
	// listedTime is how far back the list goes.
	listedTime = 7 * 24 * time.Hour
)

// A Viewer is a person who has signed in at the page.
type Viewer struct {
	Label string
	// ID names the user in the page's forms. See [Browser.ShownViewer].
	ID string
	// Lapsed is set for an approver who does not count until XC accepts a token of theirs again.
	Lapsed bool
}

func (s *Service) viewer(a passkey.Account) Viewer {
	policy := s.approvals.Policy
	return Viewer{Label: a.Label, ID: viewerID(a), Lapsed: policy.NamesApprover(a) && !policy.IsCurrentApprover(a)}
}

// A PlanView is a plan as one viewer sees it.
type PlanView struct {
	Viewer Viewer
	// State is nil if there is no such plan for this viewer.
	State *plan.State
	// Open is nil unless the plan can still be approved or refused.
	Open *OpenPlan
	// Changed has the changes that an ended plan made, and MayHaveChanged those that XC may
	// have made, or made in part.
	Changed        []plan.Group
	MayHaveChanged []plan.Group
}

// An OpenPlan is what a viewer needs to decide on a plan.
type OpenPlan struct {
	Review plan.Review
	// Subject identifies exactly what is shown, and is passed to [Service.BeginApproval].
	Subject string
	Status  plan.ApprovalStatus
	// Mine is set for the requester. MayApprove is set while the viewer's approval is missing
	// and could be of use.
	Mine       bool
	MayApprove bool
	// Approvers are listed to give the second approval, and AbleApprovers are those of them
	// who have a passkey and have not lapsed.
	Approvers     []string
	AbleApprovers []string
	// Notified says that approvers get a message.
	Notified bool
	// SwitchedOff says that the kill switch has stopped all writes.
	SwitchedOff bool
}

// readableBy lets people see their own plans, and approvers those that were submitted for a second approval.
func (s *Service) readableBy(a passkey.Account) func(*plan.State) bool {
	return func(state *plan.State) bool {
		forbidden := func(o plan.ObjectState) bool { return !slices.Contains(s.config.Namespaces, o.Target.Namespace) }
		if slices.ContainsFunc(state.Objects, forbidden) {
			return false
		}
		if state.Requester.User == a.User {
			return true
		}
		//guard:approvers-see-theirs state.NeedsSecond && => (true || state.NeedsSecond) &&
		forApprovers := state.NeedsSecond && state.Submission != nil && plan.SameTenant(state.Requester.User, a.User)
		//guard:plan-readers s.approvals.Policy.IsCurrentApprover(a) => true
		return forApprovers && s.approvals.Policy.IsCurrentApprover(a)
	}
}

// Plan shows one plan. If it is open, it is first compared with XC, unless that was done
// within maxAge.
func (s *Service) Plan(ctx context.Context, b Browser, id string, maxAge time.Duration) (PlanView, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (PlanView, error) {
		account, err := s.signedIn(ctx, b)
		if err != nil {
			return PlanView{}, err
		}
		request, err := s.checkedRequest(ctx, account, id, maxAge)
		if err != nil || request == nil {
			return PlanView{Viewer: s.viewer(account)}, err
		}
		view, err := s.viewOf(ctx, request, account)
		if request.Phase.Ended() {
			s.addChanges(ctx, &view)
		}
		return view, err
	})
}

// checkedRequest returns a plan that the account may read, or nil, after [Service.recheck].
func (s *Service) checkedRequest(ctx context.Context, account passkey.Account, id string, maxAge time.Duration) (*plan.ApprovalRequest, error) {
	request, err := s.approvals.Request(ctx, id, s.readableBy(account))
	if err != nil || request == nil || request.Plan == nil {
		return request, err
	}
	stale := s.recheck(ctx, request.Plan, maxAge)
	if !stale {
		return request, nil
	}
	return s.approvals.Request(ctx, id, s.readableBy(account))
}

func (s *Service) viewOf(ctx context.Context, request *plan.ApprovalRequest, account passkey.Account) (PlanView, error) {
	view := PlanView{Viewer: s.viewer(account), State: request.State}
	p := request.Plan
	if p == nil {
		return view, nil
	}
	open := &OpenPlan{
		Review: p.Review(s.config.BaseURL.Host), Subject: p.Subject(), Status: request.Status,
		Mine:      request.Requester.User == account.User,
		Approvers: s.approversBesides(request.Requester.Email),
		Notified:  !s.config.NotifyURL.Empty(), SwitchedOff: s.changes.KillSwitchOn(),
	}
	lacksOwn := open.Mine && request.Status.Owner == nil
	lacksSecond := request.Status.Second == nil && s.approvals.MaySecond(p, request.Requester, account)
	open.MayApprove = (lacksOwn || lacksSecond) && !s.lacksApprover(request)

	accounts, err := s.approvals.Passkeys.Accounts(ctx)
	for _, other := range accounts {
		if s.approvals.MaySecond(p, request.Requester, other) {
			open.AbleApprovers = append(open.AbleApprovers, strings.ToLower(other.Email))
		}
	}
	slices.Sort(open.AbleApprovers)
	view.Open = open
	return view, err
}

// lacksApprover reports whether a plan needs a second person, and nobody is listed to be one.
func (s *Service) lacksApprover(request *plan.ApprovalRequest) bool {
	return request.Status.NeedsSecond && len(s.approversBesides(request.Requester.Email)) == 0
}

// addChanges reads from an ended plan's revert record what it did to each object. Without
// the record, the view still has each object's result.
func (s *Service) addChanges(ctx context.Context, view *PlanView) {
	record, err := s.store.Record(ctx, view.State.PlanID)
	if err != nil {
		s.log.Debug("a plan is shown without its revert record", "error", err)
	}
	groupsOf := func(targets []object.Ref) []plan.Group {
		var sent plan.Plan
		for _, target := range targets {
			if step := record.Step(target); step != nil {
				sent.Steps = append(sent.Steps, plan.Step{Target: target, Changes: step.Changes})
			}
		}
		return sent.Groups()
	}
	uncertain := view.State.ObjectsWith(plan.ResultUnknown)
	for _, o := range view.State.Objects {
		if o.Partial {
			uncertain = append(uncertain, o.Target)
		}
	}
	view.Changed = groupsOf(view.State.ObjectsWith(plan.ResultApplied, plan.ResultReverted))
	view.MayHaveChanged = groupsOf(uncertain)
}

// An Overview is all the plans that concern a viewer.
type Overview struct {
	Viewer Viewer
	// Current are open or being applied, the soonest deadline first.
	Current []PlanView
	// Ended has the latest first.
	Ended []*plan.State
}

// Overview lists the plans that are under way, and those that ended lately.
func (s *Service) Overview(ctx context.Context, b Browser) (Overview, error) {
	return pageRequest(ctx, s, b.From, func(ctx context.Context) (Overview, error) {
		account, err := s.signedIn(ctx, b)
		if err != nil {
			return Overview{}, err
		}
		return s.overviewFor(ctx, account)
	})
}

func (s *Service) overviewFor(ctx context.Context, account passkey.Account) (Overview, error) {
	o := Overview{Viewer: s.viewer(account)}
	mayRead := s.readableBy(account)
	// Every open plan is among these, however many have ended since it was made.
	recent, err := s.store.StatesChangedSince(ctx, time.Now().Add(-plan.MaxLifetime))
	if err != nil {
		return Overview{}, err
	}
	searched := 0
	for state, err := range s.approvals.States(ctx, time.Now().Add(-listedTime)) {
		if err != nil { // one damaged state must not hide what is waiting
			s.log.Debug("not every plan could be listed", "error", err)
			continue
		}
		searched++
		listIsFull := len(o.Ended) == maxListed || searched > maxSearched
		if listIsFull && searched > len(recent) {
			break
		}
		if !mayRead(state) || !wasPutToAPerson(state) {
			continue
		}
		if state.Phase.Ended() {
			if len(o.Ended) < maxListed {
				o.Ended = append(o.Ended, state)
			}
			continue
		}
		request, err := s.approvals.Request(ctx, state.PlanID, mayRead)
		if err != nil {
			return Overview{}, err
		}
		if request == nil {
			continue
		}
		view, err := s.viewOf(ctx, request, account)
		if err != nil {
			return Overview{}, err
		}
		o.Current = append(o.Current, view)
	}
	slices.SortStableFunc(o.Current, func(a, b PlanView) int { return a.State.Deadline().Compare(b.State.Deadline()) })
	slices.SortStableFunc(o.Ended, func(a, b *plan.State) int { return b.Since.Compare(a.Since) })
	return o, nil
}

// wasPutToAPerson tells a plan that somebody was asked to confirm from one that an assistant
// only drafted.
func wasPutToAPerson(state *plan.State) bool {
	return state.Submission != nil || state.OwnerVote != nil || state.Refusal != nil
}
