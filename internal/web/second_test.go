package web_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

//proves:form-is-not-enough confirmation: Where a second person is required, the requester's form alone writes nothing
//proves:second-needed confirmation: A plan that needs a second person waits for one
func TestARequesterAnswersTheFormOnceAndASecondPersonApproves(t *testing.T) {
	t.Parallel()
	for _, pairing := range []servertest.Pairing{servertest.HTTPModern, servertest.HTTPOlder} {
		l := shared(t, sample(), servertest.Over(pairing), second("high", " OnCall@example.com"))
		approver, id := l.enrol(sim.OtherToken), l.risky()
		contains(t, l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.ApprovalPending), "a second person ("+oncall+")")
		l.unapplied(id, fault.ApprovalPending)
		approver.Approve(id)
		l.applied(id)
		if len(l.Dialogs()) != 1 {
			t.Errorf("the requester saw %d forms", len(l.Dialogs()))
		}
		contains(t, l.Audit("plan_approval")[0].Raw, `"email":"`+secops, `"outcome":"first"`)
		contains(t, l.Audit("plan_approval")[1].Raw, `"email":"`+oncall, `"requester":"`+secops, `"outcome":"second"`)
		contains(t, l.Audit("plan_applied")[0].Raw, `"email":"`+secops, `"approver":"`+oncall)
		l.OK(tools.ApplyPlan, args{"plan_id": l.routine("by form alone")})
	}
}

func TestAPlanForTwoLivesAnHour(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("all", oncall))
	expires := l.OK("plan_set_waf_mode", args{"load_balancer": "shop.example.com", "mode": "monitoring"}).Get("expires").Time()
	if left := time.Until(expires); left < 55*time.Minute || left > time.Hour {
		t.Errorf("it lives %s", left)
	}
}

//proves:not-the-requester confirmation: The requester is never the second approver
//proves:same-address confirmation: Nor under a token for which XC gives another user id
func TestTheRequesterIsNeverTheSecondPerson(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("all", secops, oncall))
	id := l.submit(l.risky())
	ballot := l.enrol(sim.OtherToken).Ballot(id)
	refused(t, l.enrol(l.spareToken()).Use("approve", ballot), fault.PlanUserMismatch)
	l.unapplied(id, fault.ApprovalPending)

	l = shared(t, sample(), second("all", secops, oncall))
	person, id := l.enrol(sim.Token), l.submit(l.risky())
	ballot = person.Ballot(id)
	person.OK(person.Use("approve", ballot))
	person.OK(person.Use("approve", ballot))
	l.unapplied(id, fault.ApprovalPending)
}

// spareToken is secops's too, but XC gives another user id for it.
func (l lab) spareToken() string {
	const token = "simulated-spare-token"
	l.Tenant.AddUser(token, sim.User{Email: "SecOps@example.com", UUID: "another"})
	return token
}

//proves:passkey-under-any-id confirmation: A token for which XC gives another user id does not bring back the form
//proves:one-account-each confirmation: Nor does it enrol a first passkey again
func TestAPasskeyCoversEveryTokenOfItsUser(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	spare := l.spareToken()
	l.enrol(spare)
	l.unapplied(l.submit(l.risky()), fault.ApprovalPending)
	again := l.browser()
	again.OK(again.Open(l.link(sim.Token, service.KeyChange{})))
	refused(t, again.Use("enrol", nil), fault.Conflict)
}

func TestEveryReasonReachesTheTrailAndThePage(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.enrol(sim.Token)
	id := l.OK("plan_set_rate_limit", args{
		"load_balancer": "shop.example.com", "limit": 90, "per": "minute", "add_to": l.routine("A scanner"),
		"reason": "Floods\n/reset/5f4dcc3b5aa765d61d8327deb882cf99",
	}).Get("plan_id").Str
	l.Fail(tools.ApplyPlan, args{"plan_id": id, "reason": "INC-7"}, fault.ApprovalPending)
	const reasons = "A scanner; Floods /reset/[masked]"
	contains(t, l.Audit("plan_created")[1].Get("reason").Str, reasons)
	contains(t, person.Read(id), reasons+"; INC-7")
	calls := l.Audit("tool_call")
	contains(t, calls[len(calls)-1].Get("reason").Str, "INC-7")
}

//proves:requester-is-a-person confirmation: A service credential, which hides who asks, cannot ask for a second approval
func TestAServiceCredentialIsNoRequester(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("all", oncall), func(s *servertest.Setup) { s.AllowServiceCreds = "true" })
	l.Client = l.Connect(sim.ServiceToken)
	l.Fail(tools.ApplyPlan, args{"plan_id": l.risky()}, fault.ConfirmationRequired)
	l.NoWrites()
}

//proves:vote-ends-with-passkey confirmation: An approval ends when its passkey is removed
//proves:session-ends-with-passkey identity: So does a sign-in
func TestARemovedPasskeyTakesItsApprovalAlong(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("all", oncall))
	person, approver, id := l.enrol(sim.Token), l.enrol(sim.OtherToken), l.submit(l.risky())
	person.Approve(id)
	approver.Approve(id)
	approver.OK(approver.Open(l.link(sim.OtherToken, service.KeyChange{Remove: true})))
	approver.OK(approver.Use("prove", nil))
	l.enrol(sim.OtherToken)
	l.unapplied(id, fault.ApprovalPending)
	contains(t, approver.Read(id), `data-screen="sign-in"`)
	refused(t, approver.Use("sign-in", nil), fault.Unauthenticated)
}

func on(valkey *valkeytest.Server) servertest.Option {
	return func(s *servertest.Setup) { s.ValkeyURL = valkey.URL }
}

func TestThreeReplicasShareEveryStep(t *testing.T) {
	t.Parallel()
	tenant, valkey := sample(), valkeytest.Start(t)
	replica := func(approver string) lab { return shared(t, tenant, on(valkey), second("all", approver)) }
	a, b, c := replica(oncall), replica(oncall), replica(oncall)
	person, approver := b.browser().Enrol(a.link(sim.Token, service.KeyChange{})), c.enrol(sim.OtherToken)
	id := b.submit(a.risky())
	answer := person.Sign("approve", person.Ballot(id))
	person.Via = c.URL
	person.OK(person.Post("approve", fields{"plan": id, "answer": answer}))
	contains(t, approver.Read(""), id)
	approver.Approve(id)

	replica("lead@example.com").unapplied(id, fault.ApprovalPending) // the approver is off its list
	a.applied(id)
	contains(t, approver.Read(id), `data-screen="applied"`)
}

func TestAValkeyThatComesBackEmptyRefusesWritesUntilItIsRestored(t *testing.T) {
	t.Parallel()
	tenant, valkey := sample(), valkeytest.Start(t)
	l := shared(t, tenant, on(valkey))
	person := l.enrol(sim.Token)
	valkey.Restart()
	for range 3 { // the first may meet the broken connection
		if _, err := l.Service.PasskeyLink(t.Context(), caller(sim.Token), service.KeyChange{}); !fault.Is(err, fault.StateUnavailable) {
			t.Fatalf("enrolment gave %v", err)
		}
	}
	newcomer := shared(t, tenant, on(valkey))
	for _, replica := range []lab{l, newcomer} {
		contains(t, replica.Fail(tools.ApplyPlan, args{"plan_id": replica.risky()}, fault.StateUnavailable), "passkey restore")
	}
	_, err := l.Service.RestorePasskeys(t.Context(), false)
	must(t, err)
	id := newcomer.submit(newcomer.risky())
	person.OK(person.Use("sign-in", nil))
	person.Approve(id)
	newcomer.applied(id)
	contains(t, l.Audit("passkeys_restored")[0].Raw, "from_copy")
}
