package web_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

func TestEveryKindOfClientWritesOnceThePageHasApproved(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	for name, elicitation := range map[string]*mcp.ElicitationCapabilities{
		"links": {URL: &mcp.URLElicitationCapabilities{}, Form: &mcp.FormElicitationCapabilities{}}, "forms": {Form: &mcp.FormElicitationCapabilities{}}, "neither": nil,
	} {
		t.Run(name, func(t *testing.T) {
			servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
				l := shared(t, sample(), servertest.Over(pairing))
				person := l.enrol(sim.Token)
				id := l.risky()
				l.Client = l.Connect(sim.Token, func(o *mcp.ClientOptions) {
					if o.Capabilities = (&mcp.ClientCapabilities{Elicitation: elicitation}); elicitation == nil {
						o.ElicitationHandler = nil
					}
				})
				link := person.Origin + person.Prefix + service.PlanPath(id)
				l.Seat(func(_ context.Context, offer *mcp.ElicitParams) *mcp.ElicitResult {
					if older := pairing.Protocol < "2026"; offer.Mode != "url" || offer.URL != link || older != (offer.ElicitationID != "") {
						t.Errorf("the client was asked %+v", offer)
					}
					person.Approve(id)
					return &mcp.ElicitResult{Action: "accept"}
				})
				if name != "links" {
					contains(t, l.Fail(tools.ApplyPlan, args{"plan_id": id, "reason": " Checkout\nis down "}, fault.ApprovalPending), " "+link+" ")
					contains(t, person.Read(id), "High risk", secops, "Checkout is down", "<del>", "<ins>")
					person.Approve(id)
				}
				l.applied(id)

				approval, confirmation := l.Audit("plan_approval")[0], l.Audit("plan_confirmation")[0]
				sent := object.Digest(l.Tenant.Writes()[0].Body)
				if approval.Get("body_sha256").Str != sent || approval.Get("passkey").Str == "" || confirmation.Get("passkey").Str != approval.Get("passkey").Str {
					t.Errorf("%s was sent after\n%s\n%s", sent, approval, confirmation)
				}
				contains(t, person.Read(id), `data-screen="applied"`)
				contains(t, person.Read(""), "Nothing is waiting", id)
			})
		})
	}
}

func TestTheLinkSurvivesMasking(t *testing.T) {
	link := origin + service.PlanPath("plan_4xkq7zw2vbn6rtj3hfy5mgd2pc")
	for _, text := range []string{link, "the plan waits at " + link + " for approval"} {
		if got := sanitize.Prose(text, sanitize.MaxText); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestAPasskeyEndsTheForm(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), servertest.Over(servertest.HTTPOlder))
	l.Seat(func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
		l.enrol(sim.Token)
		return servertest.Approve(ctx, form)
	})
	l.unapplied(l.submit(l.risky()), fault.ApprovalPending)
}

//proves:user-verification confirmation: A passkey counts only with a fingerprint, face or PIN
//proves:signed-for-this-plan confirmation: A signature for another plan approves nothing
//proves:approves-what-was-shown confirmation: The page approves only the hash that it shows
//proves:page-typed-name lowering: On the page, a high-risk plan takes the object's name too
//proves:cloned-passkey confirmation: A passkey whose counter goes back is refused
func TestOnlyAVerifiedSignatureForThePlanApprovesIt(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person, colleague := l.enrol(sim.Token), l.enrol(sim.OtherToken)
	id, other := l.submit(l.risky()), l.submit(l.routine("probing"))
	ballot := person.Ballot(id)
	send := func(answer any) {
		t.Helper()
		refused(t, person.Post("approve", fields{"plan": id, "subject": ballot["subject"], "typed": ballot["typed"], "answer": answer}), fault.Unauthenticated)
		l.unapplied(id, fault.ApprovalPending)
	}
	challenge := person.OK(person.Post("approve/begin", ballot))
	signed, _ := base64.RawURLEncoding.DecodeString(challenge.Get("challenge").Str)
	hash := strings.Fields(ballot["subject"].(string))[2]
	contains(t, string(signed), id, hash)
	contains(t, person.Read(id), "<dd>"+hash+"</dd>")

	send(nil)
	refused(t, l.browser().Post("approve", ballot), fault.Unauthenticated)
	send(colleague.Device.Get(origin, challenge))
	send(person.Sign("approve", person.Ballot(other)))
	send(person.Sign("sign-in", nil))
	send(person.Device.Get("https://waap.example.com:8443", person.Post("approve/begin", ballot)))
	person.Device.Unverified = true
	send(person.Sign("approve", ballot))
	person.Device.Unverified, person.Device.Counter = false, 0
	send(person.Sign("approve", ballot))
	person.Device.Counter = 100

	refused(t, person.Post("approve/begin", fields{"plan": id, "subject": ballot["subject"], "typed": "yes"}), fault.InvalidArgument)
	refused(t, person.Post("approve/begin", fields{"plan": id, "subject": person.Ballot(other)["subject"], "typed": ballot["typed"]}), fault.PlanStale)
	ballot["typed"] = " " + strings.ToUpper(ballot["typed"].(string))
	person.OK(person.Use("approve", ballot))
	l.unapplied(other, fault.ApprovalPending)
	l.applied(id)
	if got := l.Audit("auth_refused"); len(got) != 7 || got[0].Get("refusal").Str != "passkey_refused" {
		t.Errorf("the trail has %v", got)
	}
}

//proves:challenge-once confirmation: A signature cannot be replayed
func TestAnAnswerCountsOnce(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.browser()
	person.Device.Counter-- // it stays at zero, as a synced passkey's does
	person.Enrol(l.link(sim.Token, service.KeyChange{}))
	id := l.submit(l.risky())
	for action, form := range map[string]fields{"sign-in": {}, "approve": person.Ballot(id)} {
		person.Device.Counter--
		form["answer"] = person.Sign(action, form)
		person.OK(person.Post(action, form))
		refused(t, person.Post(action, form), fault.Unauthenticated)
	}
	l.NoWrites()
}

//proves:released-once confirmation: An approval from the page is used once
func TestAnApprovalIsSpentByItsWrite(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person, id := l.enrol(sim.Token), l.submit(l.risky())
	person.Approve(id)
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { l.Call(tools.ApplyPlan, args{"plan_id": id}) })
	}
	calls.Wait()
	if writes, approvals := len(l.Tenant.Writes()), len(l.Audit("plan_confirmation")); writes != 1 || approvals != 1 {
		t.Errorf("%d writes after %d approvals", writes, approvals)
	}
}

//proves:refusal-spends confirmation: One refusal ends a plan, whoever has approved it
func TestARefusalReachesTheAssistant(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("all", oncall))
	person, approver, id := l.enrol(sim.Token), l.enrol(sim.OtherToken), l.submit(l.risky())
	person.Approve(id)
	approver.Approve(id)
	refused(t, approver.Post("refuse", fields{"plan": id, "reason": strings.Repeat("no ", 200)}), fault.InvalidArgument)
	approver.OK(approver.Post("refuse", fields{"plan": id, "reason": "Not during\nthe sale"}))
	contains(t, l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.ApprovalRefused), oncall, `"Not during the sale"`)
	contains(t, person.Read(id), `data-screen="refused"`, "Not during the sale")
	contains(t, l.Audit("plan_confirmation")[0].Raw, `"outcome":"refused"`, `"email":"`+oncall, `"requester":"`+secops, `"reason":"Not during the sale"`)
	l.NoWrites()
}

func TestAnApprovalDoesNotPassToThePlanThatReplacesIt(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person, id := l.enrol(sim.Token), l.submit(l.routine("probing"))
	person.Approve(id)
	larger := l.OK("plan_block_client", args{"load_balancer": "shop.example.com", "client": "203.0.113.78", "ttl": "1d", "add_to": id})
	l.unapplied(id, fault.PlanUnknownOrExpired)
	l.unapplied(larger.Get("plan_id").Str, fault.ApprovalPending)
	contains(t, person.Read(id), `data-screen="replaced"`)
}

//proves:stale-ends-votes overwrite: A plan that has gone stale ends, with its approvals
func TestAStalePlanEndsWithItsApprovals(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.enrol(sim.Token)
	approved, waiting := l.submit(l.risky()), l.submit(l.risky())
	person.Approve(approved)
	l.Connect(sim.OtherToken).Change("plan_set_waf_mode", args{"load_balancer": "shop.example.com", "mode": "monitoring"})
	for _, id := range []string{approved, waiting} {
		l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.PlanStale)
		contains(t, person.Read(id), `data-screen="stale"`)
	}
	if writes := len(l.Tenant.Writes()); writes != 1 {
		t.Errorf("%d writes besides the colleague's", writes-1)
	}
}

//proves:plan-readers secrets: The page shows a plan only to its owner and the approvers, after a sign-in
func TestWhoSeesAPlan(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("high", oncall))
	l.Tenant.AddUser("simulated-intern-token", sim.User{Email: "intern@example.com"})
	person, approver, bystander := l.enrol(sim.Token), l.enrol(sim.OtherToken), l.enrol("simulated-intern-token")
	risky, routine := l.submit(l.risky()), l.submit(l.routine("probing"))
	person.OK(person.Post("sign-out", nil))
	for _, page := range []string{person.Read(risky), person.Read(""), bystander.Read(risky), bystander.Read(""), approver.Read(routine)} {
		if strings.Contains(page, "shop") || strings.Contains(page, secops) {
			t.Errorf("the page shows the plan: %s", page)
		}
	}
	refused(t, bystander.Post("refuse", fields{"plan": risky}), fault.PlanUnknownOrExpired)
	contains(t, approver.Read(""), risky, "Needs you")
	person.OK(person.Use("sign-in", nil))
	contains(t, person.Read(""), risky, routine)
	contains(t, person.Read(strings.ToUpper(risky)+")."), `data-screen="review"`)
}

//proves:page-text injection: A tenant's text stays text on the page
func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	const markup = "<img src=x onerror=alert(1)>\u202e"
	l := shared(t, sample())
	person, id := l.enrol(sim.Token), l.routine(markup)
	l.Fail(tools.ApplyPlan, args{"plan_id": id, "reason": markup}, fault.ApprovalPending)
	open := person.Read(id)
	person.OK(person.Post("refuse", fields{"plan": id, "reason": markup}))
	for _, page := range []string{open, person.Read(id)} {
		if strings.Count(page, "&lt;img src=x") < 2 || strings.Contains(page, "<img src=x") || strings.Contains(page, "\u202e") {
			t.Errorf("the page has %s", page)
		}
	}
}

//proves:page-host transport: The page answers only under its own host name
//proves:page-origin transport: The page takes actions only from its own origin
//proves:page-policy transport: The page cannot be framed, and runs no script but its own
func TestThePageKeepsToItsOrigin(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		l := shared(t, sample(), servertest.Over(pairing))
		person, id := l.enrol(sim.Token), l.submit(l.risky())
		contains(t, person.Do(http.MethodGet, person.Prefix+service.PagePath, nil).Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
		for _, header := range []http.Header{{"Host": {"rebound.example.net"}}, {"Origin": {"http://localhost:1"}}, {"Origin": {"null"}}, {"Origin": nil}} {
			person.Header = header
			if reply := person.Do(http.MethodPost, person.Prefix+service.PagePath+"/refuse", object.Encode(fields{"plan": id})); reply.Status != http.StatusForbidden {
				t.Errorf("%v: %d %s", header, reply.Status, reply.Body)
			}
		}
		l.unapplied(id, fault.ApprovalPending)
	})
}
