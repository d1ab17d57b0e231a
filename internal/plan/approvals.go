package plan

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Approvals takes each plan through the phases of its [State]. It gathers the votes that
// the plan needs: its owner's, by form or by passkey, and perhaps a second person's. A vote
// is checked again whenever it is counted. It stops counting if its passkey is removed, if its
// voter is no longer an approver, or if it was for other contents of the plan.
type Approvals struct {
	Store    Store
	Passkeys *passkey.Registry
	Policy   Policy
	// Observers are told of each change of a stored state, on the one server that made it.
	// They must not block.
	Observers []func(before, after *State)
}

// A Person is a plan's owner, or someone who approves or refuses it.
type Person struct {
	// User is the [identity.User.Key].
	User  string `json:"user"`
	Label string `json:"label"`
	Email string `json:"email,omitempty"`
}

// PersonOf returns the Person for an XC user.
func PersonOf(u identity.User) Person { return Person{User: u.Key(), Label: u.Label(), Email: u.Email} }

// Is reports whether an account is this person's. It compares the e-mail address as well as
// the key, since XC may give one user different keys for different tokens.
func (p Person) Is(a passkey.Account) bool {
	//guard:same-address strings.EqualFold(p.Email, a.Email) => strings.EqualFold(p.Email, "")
	return p.User == a.User || (p.Email != "" && strings.EqualFold(p.Email, a.Email))
}

// A Vote is one person's approval of one plan.
type Vote struct {
	By Person    `json:"by"`
	At time.Time `json:"at"`
	// Passkey is the id of the one that signed, and empty for an answer to the form.
	Passkey string `json:"passkey,omitempty"`
	// Subject is the plan's [Plan.Subject].
	Subject string `json:"subject"`
}

// Subject is what a passkey signs to approve the plan: its id, its hash, and a digest
// of where each request goes.
func (p *Plan) Subject() string {
	return strings.Join([]string{"approve", p.ID, p.SHA256(), object.Digest([]byte(p.Challenge()))}, " ")
}

// An ApprovalStatus says which approvals a plan needs, and which of them it has.
type ApprovalStatus struct {
	// ByPasskey is set if the owner must approve with a passkey, and not in a form. That is so
	// if they have a passkey, or if the plan is too large for a form.
	ByPasskey   bool
	NeedsSecond bool
	// Owner and Second are nil until there is a vote that counts.
	Owner, Second *Vote
}

// OnPage reports whether anyone has to approve on the page.
func (s ApprovalStatus) OnPage() bool { return s.ByPasskey || s.NeedsSecond }

// NeedsForm reports whether the owner has yet to answer the form.
func (s ApprovalStatus) NeedsForm() bool { return !s.ByPasskey && s.Owner == nil }

// Complete reports whether everyone has approved.
//
//guard:second-needed !s.NeedsSecond || s.Second != nil => true
func (s ApprovalStatus) Complete() bool { return s.Owner != nil && (!s.NeedsSecond || s.Second != nil) }

// Status counts the votes for a plan of owner's.
func (a Approvals) Status(ctx context.Context, p *Plan, owner Person) (ApprovalStatus, error) {
	state, err := a.Store.State(ctx, p.ID)
	if err != nil {
		return ApprovalStatus{}, err
	}
	if state == nil {
		return ApprovalStatus{}, errUnknown
	}
	return a.status(ctx, p, owner, state)
}

func (a Approvals) status(ctx context.Context, p *Plan, owner Person, state *State) (ApprovalStatus, error) {
	accounts, err := a.Passkeys.Accounts(ctx)
	if err != nil {
		return ApprovalStatus{}, err
	}
	//guard:form-is-not-enough a.Policy.NeedsSecond(p) => false
	status := ApprovalStatus{NeedsSecond: a.Policy.NeedsSecond(p)}
	//guard:page-only p.PageOnly || => false ||
	status.ByPasskey = p.PageOnly || enrolled(accounts, p.Owner, owner)
	//guard:vote-for-hash v.Subject == p.Subject() => true
	forPlan := func(v *Vote) bool { return v != nil && v.Subject == p.Subject() }
	//guard:vote-ends-with-passkey accounts[v.By.User].Has(v.Passkey) => true
	signed := func(v *Vote) bool { return forPlan(v) && accounts[v.By.User].Has(v.Passkey) }

	byForm := forPlan(state.OwnerVote) && state.OwnerVote.Passkey == "" && !status.ByPasskey
	if byForm || signed(state.OwnerVote) {
		status.Owner = state.OwnerVote
	}
	if signed(state.SecondVote) && a.MaySecond(p, owner, accounts[state.SecondVote.By.User]) {
		status.Second = state.SecondVote
	}
	return status, nil
}

// HasPasskey reports whether a person approves their plans on the page.
func (a Approvals) HasPasskey(ctx context.Context, person Person) (bool, error) {
	accounts, err := a.Passkeys.Accounts(ctx)
	return enrolled(accounts, person.User, person), err
}

// enrolled reports whether the user with the given key has a passkey, under that key or as the same person.
func enrolled(accounts map[string]passkey.Account, user string, person Person) bool {
	for _, account := range accounts {
		//guard:passkey-under-any-id person.Is(account) => false
		if person.Is(account) && SameTenant(user, account.User) {
			return true
		}
	}
	return accounts[user].Enrolled()
}

// MaySecond reports whether an account may give the second approval to a plan of owner's.
func (a Approvals) MaySecond(p *Plan, owner Person, account passkey.Account) bool {
	//guard:not-the-requester p.Owner != account.User && !owner.Is(account) => true
	another := p.Owner != account.User && !owner.Is(account)
	return another && a.Policy.NeedsSecond(p) && a.Policy.IsCurrentApprover(account) && SameTenant(p.Owner, account.User)
}

// SameTenant reports whether two [identity.User.Key] values are of one tenant.
func SameTenant(a, b string) bool {
	tenant, _, _ := strings.Cut(a, "/")
	return strings.HasPrefix(b, tenant+"/")
}

// ErrWaiting says that a plan is still open, and lacks an approval on the page.
var ErrWaiting = errors.New("the plan lacks an approval")

// Answer takes the owner's answer to the form. A yes becomes their vote, and any other
// answer ends the plan. writeAudit is told the outcome, except for a yes that is all the plan
// needs, which [Approvals.Begin] reports. If the owner has a passkey, the error is [ErrWaiting].
func (a Approvals) Answer(ctx context.Context, p *Plan, owner Person, answer Answer, writeAudit func(Outcome) error) error {
	status, err := a.Status(ctx, p, owner)
	if err != nil {
		return err
	}
	//guard:only-the-page status.ByPasskey => false
	if status.ByPasskey {
		return ErrWaiting
	}
	//guard:nonce !p.Asked(answer) => false
	if !p.Asked(answer) {
		return cmp.Or(writeAudit(Unsolicited), Unsolicited.Refusal())
	}
	outcome := p.judge(answer)
	if outcome != Approved {
		err := a.Refuse(ctx, p, Refusal{By: owner, Outcome: outcome})
		if err != nil && outcome != Unanswered { // a plan often expires while it goes unanswered
			return err
		}
		return cmp.Or(writeAudit(outcome), outcome.Refusal())
	}
	if status.NeedsSecond {
		if err := writeAudit(AwaitingSecond); err != nil {
			return err
		}
	}
	return a.vote(ctx, p, owner, Vote{By: owner})
}

// Approve keeps a signature as the vote of the plan's owner or of a second person, once
// writeAudit has been told which.
func (a Approvals) Approve(ctx context.Context, request *ApprovalRequest, proof passkey.Proof, writeAudit func(second bool) error) error {
	p := request.Plan
	//guard:signed-for-this-plan proof.Purpose() != p.Subject() => false
	if proof.Purpose() != p.Subject() {
		return fault.New(fault.Unauthenticated, "the passkey signed for something other than this plan").Then("reload the page, and read it again")
	}
	by := proof.Account()
	second := by.User != p.Owner
	if second && !a.MaySecond(p, request.Requester, by) {
		return fault.New(fault.PlanUserMismatch, "you are not one who may approve this plan").Then("ask an approver")
	}
	if err := writeAudit(second); err != nil {
		return err
	}
	return a.vote(ctx, p, request.Requester, Vote{By: Person{User: by.User, Label: by.Label, Email: by.Email}, Passkey: proof.Key()})
}

// vote stores a vote for an open plan of owner's.
func (a Approvals) vote(ctx context.Context, p *Plan, owner Person, vote Vote) error {
	vote.At = time.Now().UTC()
	vote.Subject = p.Subject()
	_, err := a.updateOpen(ctx, p.ID, func(s *State) error {
		if vote.By.User == p.Owner {
			s.OwnerVote = &vote
		} else {
			s.SecondVote = &vote
		}
		status, err := a.status(ctx, p, owner, s)
		s.countVotes(status)
		return err
	})
	return err
}
