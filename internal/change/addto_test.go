package change_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type request struct {
	tool string
	args args
}

func block(site int, client string) request {
	return request{"plan_block_client", args{"load_balancer": siteName(site), "client": client, "ttl": "1h"}}
}

func mode(name, mode string) request {
	return request{"plan_set_waf_mode", args{"name": name, "mode": mode}}
}

func attach(site int, name string) request {
	return request{"plan_set_lb_waf", args{"load_balancer": siteName(site), "app_firewall": name}}
}

func create(name string) request {
	return request{"plan_create_object", args{"kind": "app_firewall", "namespace": "prod", "name": name, "spec": args{"blocking": args{}}}}
}

func exclude() request {
	return request{"plan_add_waf_exclusion_rule", args{"load_balancer": siteName(0), "rule": args{
		"exact_value": "s0.example.com", "path_prefix": "/cart", "app_firewall_detection_control": args{
			"exclude_signature_contexts": []args{{"signature_id": 200000001, "context": "CONTEXT_PARAMETER", "context_name": "note"}},
		},
	}}}
}

// combine adds each request to the plan of those before it.
func combine(s *servertest.Server, requests ...request) (planned gjson.Result) {
	for _, r := range requests {
		r.args["add_to"] = planned.Get("plan_id").Str
		planned = s.OK(r.tool, r.args)
	}
	return planned
}

func TestEveryPlanToolTakesAddTo(t *testing.T) {
	for _, each := range tools.All() {
		if has := each.Schema().Properties["add_to"] != nil; has != strings.HasPrefix(each.Name, "plan_") {
			t.Errorf("%s has add_to: %t", each.Name, has)
		}
	}
}

//proves:draft-on-top overwrite: Two changes to one object are one request, with both
//proves:old-id-ends confirmation: A plan that was added to can no longer be applied
func TestTwoChangesToOneObjectAreOneRequestAndTheOldIDEnds(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(1))
	first := combine(s, block(0, "203.0.113.1"))
	second := block(0, attacker)
	second.args["add_to"] = " " + strings.ToUpper(first.Get("plan_id").Str)
	both := s.OK(second.tool, second.args)
	if both.Get("replaces").Str != first.Get("plan_id").Str || both.Get("name").Str != siteName(0) {
		t.Errorf("got %s", both)
	}
	wantIn(t, both.Get("summary.0").Str, "Blocks 203.0.113.1 and 203.0.113.66 on load balancer prod/"+siteName(0))
	s.Fail("apply_plan", servertest.PlanID(first), fault.PlanUnknownOrExpired)
	s.Fail(second.tool, second.args, fault.PlanUnknownOrExpired)

	s.OK("apply_plan", servertest.PlanID(both))
	writes := s.Tenant.Writes()
	if len(writes) != 1 || servertest.Hash(s.Dialogs()[0]) != object.Digest(writes[0].Body) {
		t.Fatalf("got %d writes", len(writes))
	}
	wantIn(t, string(writes[0].Body), "203.0.113.1/32", attacker+"/32")
}

func TestAFailedAdditionLeavesThePlanOpen(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(2), servertest.Over(servertest.HTTPModern))
	s.Tenant.AddUser("another-persons-token", sim.User{Email: "bob@example.com", Name: "bob@example.com", UUID: "bob"})
	planned := combine(s, mode("waf", "blocking"))
	adding := func(r request) (string, args) {
		r.args["add_to"] = planned.Get("plan_id").Str
		return r.tool, r.args
	}
	for code, r := range map[fault.Code]request{
		fault.InvalidArgument: block(0, "nonsense"), fault.NoChange: mode("waf", "monitoring"), fault.NotFound: block(7, attacker),
	} {
		name, in := adding(r)
		s.Fail(name, in, code)
	}
	name, in := adding(block(0, attacker))
	s.Connect("another-persons-token").Fail(name, in, fault.PlanUserMismatch)
	s.OK("apply_plan", servertest.PlanID(planned))
}

//proves:unsafe-order lowering: High risk: a plan that would deny or free more if it stopped midway
func TestRequestsGoInASafeOrderOrElseTheRiskIsHigh(t *testing.T) {
	t.Parallel()
	site := siteName(0)
	unblock := request{"plan_unblock_client", args{"load_balancer": siteName(2), "rule_name": "old"}}
	for name, c := range map[string]struct {
		requests []request
		order    []string
		unsafe   bool
	}{
		"an exclusion before blocking mode": {[]request{mode("waf", "blocking"), exclude()}, []string{site, "waf"}, false},
		"a block before monitoring mode":    {[]request{mode("spare", "monitoring"), block(1, attacker)}, []string{siteName(1), "spare"}, false},
		"an unblock last":                   {[]request{unblock, mode("waf", "blocking")}, []string{"waf", siteName(2)}, false},
		"a firewall is made, then attached": {[]request{block(0, attacker), create("new"), attach(0, "new")}, []string{"new", site}, false},
		"a firewall is set, then attached":  {[]request{attach(0, "spare"), mode("spare", "monitoring")}, []string{"spare", site}, false},
		"a firewall is left, then set":      {[]request{mode("waf", "blocking"), attach(0, "spare")}, []string{site, "waf"}, false},
		"no order will do": {[]request{
			block(2, attacker), {"plan_unblock_client", args{"load_balancer": siteName(2), "rule_name": "old"}}, mode("waf", "blocking"),
		}, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tenant := fleet(3)
			tenant.Put(waf, "prod", "spare", `{"blocking": {}}`)
			s := serve(t, tenant)
			planned := combine(s, c.requests...)
			if strings.Contains(planned.Get("risk_codes").Raw, "unsafe_order") != c.unsafe {
				t.Errorf("got %s", planned)
			}
			s.OK("apply_plan", servertest.PlanID(planned))
			if got := written(tenant); c.order != nil && !slices.Equal(got, c.order) {
				t.Errorf("sent %v, want %v", got, c.order)
			}
		})
	}
}

func TestARevertLeavesAndNamesWhatWasCreatedOrHasChangedSince(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(4))
	planned := combine(s, create("new"), block(0, attacker), block(1, attacker), block(2, attacker), block(3, attacker))
	wantIn(t, s.OK("apply_plan", servertest.PlanID(planned)).Get("revert").Str, "leaves what it created")
	describe(s.Tenant, 0)
	s.Tenant.Edit(lb, "prod", siteName(1), func(form sim.Doc) {
		delete(object.At[sim.Doc](object.At[[]any](form, "spec", "blocked_clients")[0]), "expiration_timestamp")
	})
	s.Tenant.Delete(lb, "prod", siteName(3))

	revert := s.Change("plan_revert", servertest.PlanID(planned))
	wantIn(t, revert.Get("warnings").Raw, "console can delete: app_firewall prod/new.", "prod/{"+siteName(3)+", "+siteName(1)+"}")
	wantBlocking(t, s.Tenant, 4, 1)
	if s.Tenant.Form(waf, "prod", "new") == nil || object.At[string](s.Tenant.Form(lb, "prod", siteName(0)), "metadata", "description") == "" {
		t.Error("more was undone than the plan's blocks")
	}
	s.Fail("plan_revert", servertest.PlanID(planned), fault.RevertConflict)
}

//proves:revert-remembered overwrite: A plan that was reverted cannot undo someone's later change
func TestARecordRemembersThatItWasReverted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fleet(1), servertest.InProcess)
		toBlocking := mode("waf", "blocking")
		first := servertest.PlanID(s.Change(toBlocking.tool, toBlocking.args))

		mend := s.Tenant.Inject(sim.Fault{Op: waf.Replace(), Status: 403})
		s.Fail("apply_plan", servertest.PlanID(s.OK("plan_revert", first)), fault.UpstreamForbidden)
		mend()
		mend = s.Tenant.Inject(sim.Fault{Op: waf.Replace(), Status: 504})
		refused := s.OK("plan_revert", first)
		s.Fail("apply_plan", servertest.PlanID(refused), fault.OutcomeUnknown)
		mend()
		revert := s.Change("plan_revert", first)
		if strings.Contains(refused.Raw, "reverted_before") || !strings.Contains(revert.Raw, "reverted_before") {
			t.Errorf("after a refused revert: %s\nafter one that may have landed: %s", refused, revert)
		}

		s.Change(toBlocking.tool, toBlocking.args)
		wantIn(t, s.Fail("plan_revert", first, fault.RevertConflict), "already reverted, by "+revert.Get("plan_id").Str)
	})
}

func TestAnObjectThatXCCreatesOtherwiseIsAppliedAndSaysSo(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(0))
	s.Tenant.Set(sim.Options{NoBotDefense: true})
	r := create("new")
	r.args["spec"] = args{"blocking": args{}, "bot_protection_setting": args{"good_bot_action": "REPORT", "malicious_bot_action": "BLOCK", "suspicious_bot_action": "BLOCK"}}
	receipt := s.OK("apply_plan", servertest.PlanID(s.OK(r.tool, r.args)))
	wantIn(t, receipt.Get("warnings.0").Str, "did not keep spec.bot_protection_setting")
}

func TestAStateFolderThatIsRemovedIsMadeAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, fleet(1), func(s *setup) { s.StateDir = dir })
	must(t, os.RemoveAll(dir))
	planned := planBlock(s, upTo(1))
	s.OK("apply_plan", servertest.PlanID(planned))
	trail, err := os.ReadFile(dir + "/audit/audit.log")
	must(t, err)
	wantIn(t, string(trail), "plan_applied")
	serve(t, s.Tenant, func(s *setup) { s.StateDir = dir }).Change("plan_revert", servertest.PlanID(planned))
	wantBlocking(t, s.Tenant, 1)
}

func TestAOneSignatureExclusionFitsATerminal(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, sim.Sample(time.Now()))
	const id = "0b9d6c1e-52f4-4d37-8e61-2f5a90c3d8b4"
	s.Tenant.Send("prod", sim.Visit{ID: id, Method: "POST", Path: "/account/profile", Query: "surname=O'Neill", Rating: 2, Signatures: []sim.Signature{
		{ID: "200002476", Name: "SQL-INJ quote followed by a keyword", Context: "parameter (surname)", Match: "surname=O'Neill"},
	}})
	s.Change("plan_add_waf_exclusion_rule", args{"request_id": id})
	wantIn(t, s.Dialogs()[0], "```\nEffect: Makes the WAF ignore signature ", "permanently.")
	wantFits(t, s.Dialogs()[0], 24)
}
