package plan_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func newApprovals() plan.Approvals {
	return plan.Approvals{Store: store.NewMemory(), Passkeys: passkey.NewRegistry(new(passkey.Memory), new(passkey.Memory), nil)}
}

// open returns a store with one high-risk plan, and the right answer to it.
func open(t *testing.T) (plan.Approvals, *plan.Plan, plan.Answer) {
	t.Helper()
	s := newApprovals()
	p := mustPlan(t, modeChange(t, "the WAF stops blocking"))
	if err := s.Add(t.Context(), p, plan.PersonOf(ann), nil, created); err != nil {
		t.Fatal(err)
	}
	return s, p, plan.Answer{Nonce: p.Challenge(), Action: "accept", ObjectName: "shop", HashPrefix: p.SHA256()[:8]}
}

// confirm gives an answer, and begins an attempt if that approves the plan.
func confirm(ctx context.Context, s plan.Approvals, p *plan.Plan, a plan.Answer, record func(plan.Outcome) error) (plan.Approval, error) {
	if err := s.Answer(ctx, p, plan.PersonOf(ann), a, record); err != nil {
		return plan.Approval{}, err
	}
	attempt, err := s.Begin(ctx, p, plan.PersonOf(ann), func(plan.ApprovalStatus) error { return record(plan.Approved) })
	if err != nil {
		return plan.Approval{}, err
	}
	attempt.Release()
	return attempt.Approval, nil
}

func recorded(plan.Outcome) error { return nil }

func created() error { return nil }

func redeem(a plan.Approval, current object.Form) (sent []byte, err error) {
	err = a.Redeem(current, func(_ plan.Step, body []byte) bool {
		sent = body
		return false
	})
	return sent, err
}

func redeems(t *testing.T, a plan.Approval) bool {
	t.Helper()
	body, err := redeem(a, modeChange(t).Base)
	return err == nil && body != nil
}

//proves:nonce confirmation: An answer counts only with the nonce that came with the question
//proves:expiry confirmation: A late answer writes nothing
//proves:typed-name confirmation: The person types the object's name
//proves:typed-hash confirmation: For high risk, they also type the start of the hash
func TestOnlyTheRightAnswerApproves(t *testing.T) {
	type answer = plan.Answer
	for _, tt := range []struct {
		name string
		edit func(*answer)
		want plan.Outcome
		says string
	}{
		{"right", func(*answer) {}, plan.Approved, ""},
		{"spaces and capitals", func(a *answer) { a.ObjectName, a.HashPrefix = " Shop\n", strings.ToUpper(a.HashPrefix) }, plan.Approved, ""},
		{"with its namespace", func(a *answer) { a.ObjectName = "prod/shop" }, plan.Approved, ""},
		{"with another namespace", func(a *answer) { a.ObjectName = "dev/shop" }, plan.WrongAnswer, "did not match"},
		{"declined", func(a *answer) { a.Action = "decline" }, plan.Declined, "may not have been shown"},
		{"cancelled", func(a *answer) { a.Action = "cancel" }, plan.Cancelled, "Cursor"},
		{"an unknown action", func(a *answer) { a.Action = "banana" }, plan.WrongAnswer, "did not match"},
		{"a hook's empty accept", func(a *answer) { a.ObjectName, a.HashPrefix = "", "" }, plan.WrongAnswer, "empty"},
		{"another name", func(a *answer) { a.ObjectName = "shop2" }, plan.WrongAnswer, "did not match"},
		{"no hash", func(a *answer) { a.HashPrefix = "" }, plan.WrongAnswer, "did not match"},
		{"a short hash", func(a *answer) { a.HashPrefix = a.HashPrefix[:7] }, plan.WrongAnswer, "did not match"},
		{"silence", func(a *answer) { a.Action = "" }, plan.Unanswered, "no answer"},
		{"late", func(*answer) { time.Sleep(ttl + time.Second) }, plan.Unanswered, "expired"},
		{"nobody asked", func(a *answer) { a.Nonce = "" }, plan.Unsolicited, "had not asked"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, p, a := open(t)
				tt.edit(&a)
				var got plan.Outcome
				approval, err := confirm(t.Context(), s, p, a, func(o plan.Outcome) error { got = o; return nil })
				approved := tt.want == plan.Approved
				if got != tt.want || redeems(t, approval) != approved || (err == nil) != approved {
					t.Fatalf("got %s, %v", got, err)
				}
				if !approved && (codeOf(err) != fault.ConfirmationRequired || !strings.Contains(err.Error(), tt.says) || strings.Contains(err.Error(), p.SHA256()[:8])) {
					t.Errorf("the error is %v", err)
				}
				if _, err := plan.Load(t.Context(), s.Store, p.ID, ann); (err == nil) != (tt.want == plan.Unsolicited) {
					t.Errorf("only an answer to the question spends the plan, but loading it gave %v", err)
				}
			})
		})
	}
}

func TestStandardRiskNeedsNoHash(t *testing.T) {
	s, p, a := open(t)
	p.Risks, a.HashPrefix = nil, ""
	if _, err := confirm(t.Context(), s, p, a, recorded); err != nil {
		t.Error(err)
	}
}

func TestAnApprovalThatCannotBeRecordedIsNone(t *testing.T) {
	s, p, a := open(t)
	full := errors.New("disk full")
	approval, err := confirm(t.Context(), s, p, a, func(plan.Outcome) error { return full })
	if !errors.Is(err, full) || redeems(t, approval) {
		t.Errorf("got %v", err)
	}
}

//proves:single-answer confirmation: One answer spends the plan, however many race
func TestRacingAnswersAndCopiesReleaseOneRequest(t *testing.T) {
	s, p, a := open(t)
	var requests atomic.Int32
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			approval, err := confirm(t.Context(), s, p, a, recorded)
			if err != nil && codeOf(err) != fault.StillWorking {
				t.Error(err)
			}
			for range 20 {
				wg.Go(func() {
					if redeems(t, approval) {
						requests.Add(1)
					}
				})
			}
		})
	}
	if wg.Wait(); requests.Load() != 1 {
		t.Errorf("%d requests were released", requests.Load())
	}
}

func TestAnApprovalIsOnlyForTheObjectAsShown(t *testing.T) {
	if _, err := redeem(plan.Approval{}, object.Form{}); codeOf(err) != fault.ConfirmationRequired {
		t.Errorf("the zero value gave %v", err)
	}
	s, p, a := open(t)
	approval, _ := confirm(t.Context(), s, p, a, recorded)
	moved := modeChange(t).Base
	moved.Version = "8"
	if body, err := redeem(approval, moved); codeOf(err) != fault.PlanStale || body != nil || redeems(t, approval) {
		t.Errorf("got %s, %v", body, err)
	}
}

//proves:owner confirmation: Only its owner can open a plan
func TestAPlanOpensOnlyForItsOwner(t *testing.T) {
	s, p, _ := open(t)
	odd := *p
	odd.ID = "../" + p.ID
	if err := s.Add(t.Context(), &odd, plan.PersonOf(ann), nil, created); err != nil {
		t.Fatal(err)
	}
	empty := &plan.Plan{ID: "plan_" + strings.Repeat("b", 26), Owner: p.Owner, Expires: p.Expires}
	if err := s.Add(t.Context(), empty, plan.PersonOf(ann), nil, created); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		id   string
		user identity.User
		want fault.Code
	}{
		{p.ID, ann, ""},
		{p.ID, identity.User{Tenant: ann.Tenant, UUID: "bob"}, fault.PlanUserMismatch},
		{p.ID, identity.User{Tenant: "other", UUID: ann.UUID}, fault.PlanUserMismatch},
		{"plan_" + strings.Repeat("a", 26), ann, fault.PlanUnknownOrExpired},
		{empty.ID, ann, fault.PlanUnknownOrExpired},
		{odd.ID, ann, fault.PlanUnknownOrExpired},
	} {
		if _, err := plan.Load(t.Context(), s.Store, tt.id, tt.user); codeOf(err) != tt.want {
			t.Errorf("%+v gave %v", tt, err)
		}
	}
}

//proves:swapped-plan confirmation: An answer fits only the request that was shown, even if the store is tampered with
func TestAnAnswerDoesNotFitASwappedPlan(t *testing.T) {
	shown := plan.Plan{Nonce: "same", Steps: []plan.Step{{}, {BodySHA256: "shown"}}}
	answer := plan.Answer{Nonce: shown.Challenge()}
	otherBody, otherTarget := shown, shown
	otherBody.Steps = []plan.Step{{}, {BodySHA256: "swapped"}}
	otherTarget.Steps = []plan.Step{{}, {BodySHA256: "shown", Target: object.Ref{Namespace: "swapped"}}}
	if !shown.Asked(answer) || otherBody.Asked(answer) || otherTarget.Asked(answer) {
		t.Error("the answer is not tied to the request that was shown")
	}
}

//proves:only-the-page confirmation: Once a user has a passkey, no answer to a form counts, not even to one that was already open
//proves:page-only confirmation: No form approves a plan that is too large for one, even once its owner's passkey is gone
func TestAFormDoesNotApproveAPageOnlyPlan(t *testing.T) {
	s, p, a := open(t)
	p.PageOnly = true
	if err := s.Answer(t.Context(), p, plan.PersonOf(ann), a, recorded); !errors.Is(err, plan.ErrWaiting) {
		t.Errorf("got %v", err)
	}
}
