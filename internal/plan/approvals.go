package plan

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/notes"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Approvals is where a plan gathers the approvals that it needs: its owner's, by form or
// by passkey, and perhaps a second person's. Each is judged again whenever it is
// counted, so one ends with its passkey, its approver or its plan.
type Approvals struct {
	Store    Store
	Notes    notes.Store
	Passkeys *passkey.Registry
	Policy   Policy
}

// A Person is one party to a plan.
type Person struct {
	// User is the [identity.User.Key].
	User  string `json:"user"`
	Label string `json:"label"`
	Email string `json:"email,omitempty"`
}

// PersonOf returns a user as a party.
func PersonOf(u identity.User) Person { return Person{u.Key(), u.Label(), u.Email} }

// Is goes by the address too: XC need not describe a user alike for each of their tokens.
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

const (
	ownerVotes  notes.Kind[Vote] = "owner-vote"
	secondVotes notes.Kind[Vote] = "second-vote"
)

// Subject is what a passkey signs to approve the plan: its id, its hash, and a seal on
// where each request goes.
func (p *Plan) Subject() string {
	return strings.Join([]string{"approve", p.ID, p.SHA256(), object.Digest([]byte(p.Challenge()))}, " ")
}

// An ApprovalStatus is what a plan needs, and what it has of that.
type ApprovalStatus struct {
	// ByPasskey is set if the owner has a passkey, so that no form counts.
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
func (d Approvals) Status(ctx context.Context, p *Plan, owner Person) (ApprovalStatus, error) {
	accounts, err := d.Passkeys.Accounts(ctx)
	if err != nil {
		return ApprovalStatus{}, err
	}
	s := ApprovalStatus{ByPasskey: accounts[p.Owner].Enrolled(), NeedsSecond: d.Policy.NeedsSecond(p)}
	for _, a := range accounts {
		//guard:passkey-under-any-id owner.Is(a) => false
		s.ByPasskey = s.ByPasskey || (owner.Is(a) && SameTenant(p.Owner, a.User))
	}
	if !s.OnPage() {
		return s, nil
	}
	first, firstErr := ownerVotes.Get(ctx, d.Notes, p.ID)
	second, secondErr := secondVotes.Get(ctx, d.Notes, p.ID)
	//guard:vote-for-hash v.Subject == p.Subject() => true
	forPlan := func(v *Vote) bool { return v != nil && v.Subject == p.Subject() }
	//guard:vote-ends-with-passkey accounts[v.By.User].Has(v.Passkey) => true
	signed := func(v *Vote) bool { return forPlan(v) && accounts[v.By.User].Has(v.Passkey) }

	byForm := forPlan(first) && first.Passkey == "" && !s.ByPasskey
	if byForm || signed(first) {
		s.Owner = first
	}
	if signed(second) && d.MaySecond(p, owner, accounts[second.By.User]) {
		s.Second = second
	}
	return s, errors.Join(firstErr, secondErr)
}

// MaySecond reports whether a may give the second approval to a plan of owner's.
func (d Approvals) MaySecond(p *Plan, owner Person, a passkey.Account) bool {
	//guard:not-the-requester p.Owner != a.User && !owner.Is(a) => true
	another := p.Owner != a.User && !owner.Is(a)
	return another && d.Policy.NeedsSecond(p) && d.Policy.Admits(a) && SameTenant(p.Owner, a.User)
}

// SameTenant reports whether two [identity.User.Key] values are of one tenant.
func SameTenant(a, b string) bool {
	tenant, _, _ := strings.Cut(a, "/")
	return strings.HasPrefix(b, tenant+"/")
}

// ErrWaiting says that a plan is still open, and lacks an approval on the page.
var ErrWaiting = errors.New("the plan lacks an approval")

// Answer takes the owner's answer to the form. Where that is all it takes, it is
// [Confirm]. Otherwise a yes is kept as their vote, and the error is [ErrWaiting].
func (d Approvals) Answer(ctx context.Context, p *Plan, owner Person, answer Answer, record func(Outcome) error) (Approval, error) {
	s, err := d.Status(ctx, p, owner)
	switch {
	case err != nil:
		return Approval{}, err
	//guard:only-the-page s.ByPasskey => false
	case s.ByPasskey:
		return Approval{}, ErrWaiting
	//guard:form-is-not-enough !s.NeedsSecond => true
	case !s.NeedsSecond, !p.Asked(answer), p.judge(answer) != Approved:
		return Confirm(ctx, d.Store, p, answer, record)
	}
	if err := record(Seconding); err != nil {
		return Approval{}, err
	}
	if err := ownerVotes.Put(ctx, d.Notes, p.ID, Vote{By: owner, At: time.Now(), Subject: p.Subject()}, p.Expires); err != nil {
		return Approval{}, err
	}
	return Approval{}, ErrWaiting
}

// Approve keeps a signature as the vote of the plan's owner or of a second person, once
// record has been told which.
func (d Approvals) Approve(ctx context.Context, c *ApprovalRequest, proof passkey.Proof, record func(second bool) error) error {
	p, by := c.Plan, proof.Account()
	//guard:signed-for-this-plan proof.Purpose() != p.Subject() => false
	if proof.Purpose() != p.Subject() {
		return fault.New(fault.Unauthenticated, "the passkey signed for something other than this plan").Then("reload the page, and read it again")
	}
	votes, second := ownerVotes, by.User != p.Owner
	if second {
		if votes = secondVotes; !d.MaySecond(p, c.Requester, by) {
			return fault.New(fault.PlanUserMismatch, "you are not one who may approve this plan").Then("ask an approver")
		}
	}
	if err := record(second); err != nil {
		return err
	}
	vote := Vote{By: Person{by.User, by.Label, by.Email}, At: time.Now(), Passkey: proof.Key(), Subject: p.Subject()}
	return votes.Put(ctx, d.Notes, p.ID, vote, p.Expires)
}

// Release spends a plan that everyone has approved, and returns an Approval once record
// has been told of the votes. Until then the error is [ErrWaiting].
func (d Approvals) Release(ctx context.Context, p *Plan, owner Person, record func(ApprovalStatus) error) (Approval, error) {
	s, err := d.Status(ctx, p, owner)
	if err != nil {
		return Approval{}, err
	}
	if !s.Complete() {
		return Approval{}, ErrWaiting
	}
	if time.Now().After(p.Expires) {
		return Approval{}, errUnknown
	}
	//guard:released-once Retire(ctx, d.Store, p) => error(nil)
	if err := Retire(ctx, d.Store, p); err != nil {
		return Approval{}, err
	}
	if err := record(s); err != nil {
		return Approval{}, err
	}
	return Approval{&grant{steps: slices.Clone(p.Steps)}}, nil
}
