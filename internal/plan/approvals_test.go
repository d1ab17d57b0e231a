package plan_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/passkey"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

//proves:approver-listed confirmation: An approver who is taken off the list no longer counts
//proves:approver-lapses confirmation: Nor does one whose token XC has not accepted for 30 days
func TestWhoIsAnApprover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		user, registry := identity.User{Tenant: "acme", Email: "Lead@example.com"}, passkey.NewRegistry(new(passkey.Memory), new(passkey.Memory), nil)
		policy := plan.Policy{SecondApproval: "all", Approvers: []string{"lead@example.com"}}
		check := func(when string, err error, want bool) {
			t.Helper()
			if accounts, _ := registry.Accounts(t.Context()); err != nil || policy.IsCurrentApprover(accounts[user.Key()]) != want {
				t.Errorf("%s: admitted is not %t (%v)", when, want, err)
			}
		}
		check("enrolled", registry.Add(t.Context(), passkey.AccountOf(user), passkey.Key{ID: "k"}, "", nil), true)
		time.Sleep(29 * 24 * time.Hour)
		check("after 29 days", nil, true)
		time.Sleep(24 * time.Hour)
		check("after 30 days", nil, false)
		check("seen again", registry.NoteTokenAccepted(t.Context(), user), true)
		user.Disabled = true
		check("disabled", registry.NoteTokenAccepted(t.Context(), user), false)
		user.Disabled, policy.Approvers = false, []string{"other@example.com"}
		check("off the list", registry.NoteTokenAccepted(t.Context(), user), false)
	})
}

//proves:vote-for-hash overwrite: An approval counts for one hash, even if the plan is swapped in a shared store
func TestAVoteCountsForOneHash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		approvals := newApprovals()
		approvals.Policy.SecondApproval = "all"
		p := &plan.Plan{ID: "plan", Owner: "acme/a", Expires: time.Now().Add(time.Hour), Steps: []plan.Step{{BodySHA256: "shown"}}}
		p.Steps[0].Target.Name = "shop"
		owner, yes := plan.Person{User: p.Owner}, plan.Answer{Nonce: p.Challenge(), Action: "accept", ObjectName: "shop"}
		if err := errors.Join(approvals.Add(t.Context(), p, owner, nil, created), approvals.Answer(t.Context(), p, owner, yes, recorded)); err != nil {
			t.Fatal(err)
		}
		counts := func(p *plan.Plan) bool {
			status, err := approvals.Status(t.Context(), p, owner)
			return err == nil && status.Owner != nil
		}
		swapped := *p
		swapped.Steps = slices.Clone(p.Steps)
		swapped.Steps[0].BodySHA256 = "other"
		if !counts(p) || counts(&swapped) {
			t.Errorf("the vote counts for its plan: %t, and for another: %t", counts(p), counts(&swapped))
		}
	})
}
