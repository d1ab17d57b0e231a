package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/pagetest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const loadBalancer = catalog.HTTPLoadBalancer

// fleet has some sites that share one firewall, which blocks.
func fleet(sites int) *sim.Tenant {
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	for i := range sites {
		tenant.Put(loadBalancer, "prod", siteName(i), fmt.Sprintf(`{"domains":["%s.example.com"],"app_firewall":{"namespace":"prod","name":"waf"}}`, siteName(i)))
	}
	return tenant
}

func siteName(i int) string { return fmt.Sprintf("site-%02d", i) }

// onFleet starts a server on a fleet, with its user at the page.
func onFleet(t *testing.T, sites int, options ...servertest.Option) (lab, *pagetest.Browser) {
	t.Helper()
	l := shared(t, fleet(sites), append(options, servertest.Namespaces("prod"))...)
	return l, l.enrol(sim.Token)
}

func (l lab) plan(tool string, arguments args) string {
	l.t.Helper()
	return l.OK(tool, arguments).Get("plan_id").Str
}

func (l lab) blockEverywhere() string {
	l.t.Helper()
	return l.plan("plan_block_client", args{"load_balancer": "*", "client": "203.0.113.77", "ttl": "1d"})
}

func (l lab) editInConsole(site int) {
	l.Tenant.Edit(loadBalancer, "prod", siteName(site), func(form sim.Doc) { form["metadata"].(sim.Doc)["description"] = "edited" })
}

var tag = regexp.MustCompile(`<[^>]*>`)

// words returns a page without its markup.
func words(page string) string {
	return strings.Join(strings.Fields(tag.ReplaceAllString(page, " ")), " ")
}

// between returns what a text has after one part and before the next.
func between(text, from, to string) string {
	_, rest, _ := strings.Cut(text, from)
	middle, _, _ := strings.Cut(rest, to)
	return middle
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in: %s", part, text)
		}
	}
}

func TestAFirewallsPageNamesEverySiteThatUsesIt(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 11)
	l.Tenant.AddRecords(sim.Events, "prod", sim.Visit{LoadBalancer: siteName(3)}.WAFEvent())
	page := person.Read(l.submit(l.plan("plan_set_waf_mode", args{"name": "waf", "mode": "monitoring"})))
	contains(t, between(page, "<h1", "</h1>"), "11 load balancers")
	for i := range 11 {
		contains(t, page, "<li>prod/"+siteName(i)+"</li>")
	}
}

func TestTheHeadlineIsTheRiskiestEffect(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1)
	id := l.submit(l.plan("plan_set_lb_waf", args{"load_balancer": siteName(0), "disable": true, "add_to": l.blockEverywhere()}))
	for _, headline := range []string{between(person.Read(id), "<h1", "</h1>"), between(person.Read(""), "<strong>", "</strong>")} {
		contains(t, headline, "WAF")
		lacks(t, headline, "203.0.113.77")
	}
}

func TestAManyPrefixPlanHasAShortHeadlineAndItsWholeDiff(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 0)
	l.Tenant.Put(catalog.IPPrefixSet, "prod", "feed", `{"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.1/32"}]}`)
	var prefixes []string
	for i := range 8 {
		prefixes = append(prefixes, fmt.Sprintf("203.0.113.%d/32", 10*i+1))
	}
	page := person.Read(l.submit(l.plan("plan_update_ip_prefix_set", args{"name": "feed", "add": prefixes})))
	if listed := strings.Count(between(page, "<h1", "</h1>"), "203.0.113."); listed > 4 {
		t.Errorf("the headline lists %d prefixes", listed)
	}
	contains(t, between(page, "The complete change", "SHA-256"), append(prefixes, "Add 8 items")...)
}

func TestAccentsAreReadableAndLookAlikesAreNot(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1)
	id := l.plan("plan_block_client", args{"load_balancer": "*", "client": "203.0.113.77", "ttl": "1d", "reason": "München, \u0430dmin"})
	contains(t, between(person.Read(l.submit(id)), "The complete change", "SHA-256"), `München, \u0430dmin`)
}

func TestAnEndedPlanSaysHowItEnded(t *testing.T) {
	t.Parallel()
	apply := func(l lab, id string) { l.Call(tools.ApplyPlan, args{"plan_id": id}) }
	failing := func(skip, status int) func(lab, string) {
		return func(l lab, id string) {
			l.Tenant.Inject(sim.Fault{Op: loadBalancer.Replace(), Skip: skip, Status: status})
			apply(l, id)
		}
	}
	for name, c := range map[string]struct {
		end         func(l lab, id string)
		screen      string
		says, never []string
		// changed is how many sites stand under "What changed".
		changed int
	}{
		"applied": {apply, "applied", []string{"Changed 12 objects", "ask your assistant to revert"}, []string{"Not sent"}, 12},
		"the fifth is refused": {
			failing(4, http.StatusForbidden), "partly_applied",
			[]string{"4 of 12 objects changed", "Rejected 1 object", "Changed 4 objects", "Not sent 7 objects", "XC answered 403", "for http_loadbalancer prod/site-04"},
			nil, 4,
		},
		"a gateway timeout": {
			failing(0, http.StatusGatewayTimeout), "partly_applied",
			[]string{"Outcome unknown", "0 of 12 objects changed for certain", "Unknown 1 object", "What may have changed", "Not sent 11 objects"},
			nil, 0,
		},
		"forbidden": {failing(0, http.StatusForbidden), "failed", []string{"Nothing was changed", "Rejected 1 object", "403"}, []string{"revert"}, 0},
		"stale": {
			func(l lab, id string) {
				l.editInConsole(7)
				apply(l, id)
			},
			"stale",
			[]string{"prod/site-07 changed after the plan was made", "Nothing was written"},
			[]string{"revert"},
			0,
		},
		"replaced": {
			func(l lab, id string) {
				l.plan("plan_block_client", args{"load_balancer": siteName(0), "client": "203.0.113.78", "ttl": "1d", "add_to": id})
			},
			"replaced",
			[]string{"The larger plan, plan_", "needs its own approval once the assistant asks to apply it"},
			[]string{"revert"},
			0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A write that never shows is read back for half of the timeout.
			l, person := onFleet(t, 12, func(s *servertest.Setup) { s.Timeout = "4" })
			id := l.submit(l.blockEverywhere())
			person.Approve(id)
			c.end(l, id)
			page := person.Read(id)
			contains(t, page, `data-screen="`+c.screen+`"`)
			contains(t, words(page), c.says...)
			lacks(t, words(page), c.never...)
			if got := strings.Count(between(page, "What changed", "Who asked"), "site-"); got != c.changed {
				t.Errorf("%d sites stand under what changed, want %d", got, c.changed)
			}
		})
	}
}

func TestAnExpiredPlanSaysSo(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1, func(s *servertest.Setup) { s.PlanTTL = "1" })
	planned := l.OK("plan_set_waf_mode", args{"name": "waf", "mode": "monitoring"})
	time.Sleep(time.Until(planned.Get("expires").Time().Add(time.Second)))
	contains(t, person.Read(planned.Get("plan_id").Str), `data-screen="expired"`, "Its time ran out")
}

func TestThePageFollowsAPlanWhileItIsApplied(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 3)
	id := l.submit(l.blockEverywhere())
	person.Approve(id)
	pages := make(chan string, 1)
	l.Tenant.Inject(sim.Fault{Op: loadBalancer.Replace(), Skip: 1, Times: 1, Before: func() { pages <- person.Read(id) }})
	l.OK(tools.ApplyPlan, args{"plan_id": id})
	contains(t, words(<-pages), "Being applied", "1 of 3 objects changed so far", "Being sent 1 object", "Not sent 1 object")
}

func TestAPlanThatATemporaryFaultStoppedSaysThatItsApprovalHolds(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1)
	id := l.submit(l.blockEverywhere())
	person.Approve(id)
	mend := l.Tenant.Inject(sim.Fault{Op: loadBalancer.Get(), Status: http.StatusInternalServerError})
	l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.UpstreamError)
	mend()
	contains(t, person.Read(id), `data-screen="review"`, "The approval still holds")
}

func TestAPlanWhoseObjectChangedWhileItWaitedTakesNoPasskey(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 2)
	opened, read := l.submit(l.blockEverywhere()), l.submit(l.blockEverywhere())
	form := person.Ballot(read)
	l.editInConsole(1)
	refused(t, person.Post("approve/begin", form), fault.PlanUnknownOrExpired)
	for _, id := range []string{opened, read} {
		contains(t, person.Read(id), `data-screen="stale"`, "prod/site-01 changed")
	}
}

func TestAnotherReplicaHasAWaitingPlanChecked(t *testing.T) {
	t.Parallel()
	valkey := valkeytest.Start(t)
	l, person := onFleet(t, 1, on(valkey))
	person.Via = shared(t, l.Tenant, on(valkey)).URL
	id := l.submit(l.blockEverywhere())
	l.editInConsole(0)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(person.Read(id), `data-screen="stale"`); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the page still offers the plan")
		}
	}
}

func TestAnOpenPageCostsXCNoRequestForEachPoll(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1)
	path := service.PlanPath(l.submit(l.blockEverywhere()))
	person.Header = http.Header{"Page-State": person.Do(http.MethodGet, path, nil).Header["Page-State"]}
	l.Tenant.ResetRequests()
	for range 5 {
		if status := person.Do(http.MethodGet, path, nil).Status; status != http.StatusNoContent {
			t.Errorf("an unchanged page answers %d", status)
		}
	}
	if requests := l.Tenant.Requests(); len(requests) > 0 {
		t.Errorf("XC got %d requests", len(requests))
	}
}

func TestAPlanThatNobodyCouldSecondSaysSoFirst(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1, second("all", secops))
	id := l.blockEverywhere()
	l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.ConfirmationRequired)
	page := person.Read(id)
	contains(t, between(page, "<main", "<h1"), "Nobody can approve this plan")
	lacks(t, page, "Approve with passkey")

	l, person = onFleet(t, 1, second("all", oncall))
	id = l.submit(l.blockEverywhere())
	contains(t, between(person.Read(id), "<main", "<h1"), "Nobody can give the second approval yet", oncall)
	l.enrol(sim.OtherToken)
	lacks(t, person.Read(id), "Nobody can")
}

func TestTheListTellsEndedPlansApartAndOffersOnlyAnUndoThatWorks(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1, second("high", oncall))
	approver := l.enrol(sim.OtherToken)
	apply := func(id string) string {
		person.Approve(l.submit(id))
		if strings.Contains(approver.Read(id), "Your decision") {
			approver.Approve(id)
		}
		l.OK(tools.ApplyPlan, args{"plan_id": id})
		return id
	}
	created := apply(l.plan("plan_create_object", args{"kind": "app_firewall", "namespace": "prod", "name": "new", "spec": args{"blocking": args{}}}))
	reverted := apply(l.plan("plan_set_waf_mode", args{"name": "waf", "mode": "monitoring"}))
	revert := apply(l.plan("plan_revert", args{"plan_id": reverted}))
	refusedID := l.submit(l.plan("plan_set_lb_waf", args{"load_balancer": siteName(0), "disable": true}))
	approver.OK(approver.Post("refuse", fields{"plan": refusedID}))
	drafted := l.blockEverywhere()

	list := person.Read("")
	contains(t, words(between(list, reverted, "</a>")), "Reverted", "High risk", "monitoring", "Asked by "+secops, "Second approval by "+oncall)
	contains(t, words(between(list, refusedID, "</a>")), "Refused by "+oncall)
	contains(t, words(between(list, created, "</a>")), "Applied", "Standard risk")
	lacks(t, list, drafted)
	contains(t, person.Read(reverted), `data-screen="reverted"`, revert)
	for _, id := range []string{created, reverted} {
		lacks(t, person.Read(id), "To undo it")
	}
}

//proves:approvers-see-theirs secrets: An approver sees only the plans that needed one, also once they are applied
func TestAnApproverSeesNoStandardPlanOfOthers(t *testing.T) {
	t.Parallel()
	l, person := onFleet(t, 1, second("high", oncall))
	approver := l.enrol(sim.OtherToken)
	l.Tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: siteName(0)}.AccessLog())
	id := l.submit(l.planned("standard", l.OK("plan_block_client", args{"load_balancer": "*", "client": "203.0.113.77", "ttl": "1d"})))
	person.Approve(id)
	l.applied(id)
	contains(t, person.Read(""), id)
	lacks(t, approver.Read("")+approver.Read(id), "203.0.113.77", siteName(0), secops)
}

func TestTheDialogTooLeadsWithTheRiskiestEffectAndNamesEverySite(t *testing.T) {
	t.Parallel()
	l := shared(t, fleet(11), servertest.Namespaces("prod"))
	block := l.plan("plan_block_client", args{"load_balancer": siteName(0), "client": "203.0.113.77", "ttl": "1d"})
	l.OK(tools.ApplyPlan, args{"plan_id": l.plan("plan_set_waf_mode", args{"name": "waf", "mode": "monitoring", "add_to": block})})
	dialog := strings.ReplaceAll(l.Dialogs()[0], "\n |", "")
	contains(t, between(dialog, "Effect:", "\n"), "monitoring", "11 load balancers")
	for i := range 11 {
		contains(t, dialog, siteName(i))
	}
}
