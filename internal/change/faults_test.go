package change_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// onceConfirmed runs do when the person has read the next dialog, just before they approve it.
func onceConfirmed(s *servertest.Server, do func()) {
	s.Seat(func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
		s.Seat(servertest.Approve)
		do()
		return servertest.Approve(ctx, form)
	})
}

func TestABlockOnManySitesTakesFewRequests(t *testing.T) {
	t.Parallel()
	const sites = 50
	s := serve(t, fleet(sites))
	planned := s.OK("plan_block_client", args{"load_balancer": "*", "client": attacker, "ttl": "1h"})
	toPlan := len(s.Tenant.Requests())
	s.OK("apply_plan", servertest.PlanID(planned))
	toApply := len(s.Tenant.Requests()) - toPlan
	t.Logf("%d requests to plan, and %d to apply", toPlan, toApply)
	if toPlan > sites+30 || toApply > 3*sites+20 {
		t.Fail()
	}
	wantBlocking(t, s.Tenant, sites, upTo(sites)...)
}

func TestAWriteThatGetsA429IsSentAgain(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fleet(5), servertest.InProcess)
		s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Skip: 2, Times: 1, Status: 429})
		s.OK("apply_plan", servertest.PlanID(planBlock(s, upTo(5))))
		wantBlocking(t, s.Tenant, 5, upTo(5)...)
		if writes := s.Tenant.Writes(); len(writes) != 6 || !slices.Equal(writes[2].Body, writes[3].Body) {
			t.Errorf("it wrote %v", written(s.Tenant))
		}
	})
}

func TestAWriteIsCheckedAgainAfterA429(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		tenant := fleet(1)
		tenant.Set(sim.Options{NoResourceVersion: true})
		s := serve(t, tenant, servertest.InProcess)
		tenant.Inject(sim.Fault{Op: lb.Replace(), Times: 1, Status: 429, Before: func() { describe(tenant, 0) }})
		s.Fail("apply_plan", servertest.PlanID(planBlock(s, upTo(1))), fault.PlanStale)
		wantBlocking(t, tenant, 1)
	})
}

func TestAWriteThatMayStillLandHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fleet(4), servertest.InProcess)
		id := servertest.PlanID(planBlock(s, upTo(4)))
		s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Status: 504})
		const want = "XC may have changed 1 more. unknown: http_loadbalancer prod/storefront-eu-00. not_sent: "
		wantIn(t, s.Fail("apply_plan", id, fault.PartlyApplied), want)
		wantIn(t, s.Fail("apply_plan", id, fault.PlanUnknownOrExpired), want)
	})
}

//proves:no-version overwrite: A write that XC cannot make conditional is high risk
func TestAnObjectWithoutAVersionMakesAPlanHighRisk(t *testing.T) {
	t.Parallel()
	tenant := fleet(1)
	s := serve(t, tenant)
	if codes := planBlock(s, upTo(1)).Get("risk_codes").Raw; strings.Contains(codes, "no_resource_version") {
		t.Errorf("with a version, the risks are %s", codes)
	}
	tenant.Set(sim.Options{NoResourceVersion: true})
	planned := planBlock(s, upTo(1))
	wantIn(t, planned.Raw, `"risk":"high"`, "no_resource_version", "would be overwritten")
}

func TestATemporaryFaultBeforeTheFirstWriteKeepsTheApproval(t *testing.T) {
	t.Parallel()
	for name, op := range map[string]catalog.Op{"the object": lb.Get(), "what a risk depends on": waf.Get()} {
		t.Run(name, func(t *testing.T) {
			tenant := fleet(1)
			tenant.Put(waf, "prod", "other", `{"monitoring": {}}`)
			s := serve(t, tenant)
			id := servertest.PlanID(s.OK("plan_set_lb_waf", args{"load_balancer": siteName(0), "app_firewall": "other"}))
			mend := make(chan func(), 1)
			onceConfirmed(s, func() { mend <- tenant.Inject(sim.Fault{Op: op, Status: 500}) })
			wantIn(t, s.Fail("apply_plan", id, fault.UpstreamError), "nothing was written", "the approval still holds")
			(<-mend)()
			s.OK("apply_plan", id)
			s.Fail("apply_plan", id, fault.PlanUnknownOrExpired)
			if len(s.Dialogs()) != 1 || len(tenant.Writes()) != 1 {
				t.Errorf("%d dialogs and %d writes", len(s.Dialogs()), len(tenant.Writes()))
			}
		})
	}
}

func TestAPlanThatWaitsForASecondPersonSurvivesARestart(t *testing.T) {
	t.Parallel()
	tenant := fleet(1)
	dir := t.TempDir()
	settings := func(s *setup) {
		s.Pairing = servertest.HTTPModern
		s.StateDir = dir
		s.SecondApproval = "all"
		s.Approvers = "lead@example.com"
		s.PublicURL = "https://mcp.example.com"
		s.Timeout = "1"
	}
	before := serve(t, tenant, settings)
	id := servertest.PlanID(planBlock(before, upTo(1)))
	before.Fail("apply_plan", id, fault.ApprovalPending)
	before.Stop()

	after := serve(t, tenant, settings)
	wantIn(t, after.Fail("apply_plan", id, fault.ApprovalPending), "for approval by a second person")
	if len(after.Dialogs()) > 0 {
		t.Error("the requester was asked again")
	}
}

//proves:kill-switch-folder confirmation: A kill switch whose folder is missing counts as on
func TestAKillSwitchWithoutAFolderRefusesWrites(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "unmounted")
	s := serve(t, fleet(1), func(s *setup) { s.KillSwitch = filepath.Join(folder, "stop") })
	id := servertest.PlanID(planBlock(s, upTo(1)))
	wantIn(t, s.Fail("apply_plan", id, fault.WritesDisabled), "its folder does not exist")
	checked, _ := s.Service.Check(t.Context(), service.Caller{})
	wantIn(t, fmt.Sprint(checked.Findings[0]), "its folder does not exist", folder)

	must(t, os.Mkdir(folder, 0o700))
	s.OK("apply_plan", id)
}

//proves:state-first trail: A plan's state says that a request may have left before it does
func TestAnotherServerSaysHowFarAnApplyIs(t *testing.T) {
	t.Parallel()
	tenant := fleet(3)
	dir := t.TempDir()
	sameFolder := func(s *setup) { s.StateDir = dir }
	s, other := serve(t, tenant, sameFolder), serve(t, tenant, sameFolder)
	id := planBlock(s, upTo(3)).Get("plan_id").Str
	tenant.Inject(sim.Fault{Op: lb.Replace(), Skip: 2, Before: func() {
		said, _ := other.Call("apply_plan", args{"plan_id": id})
		wantIn(t, said, "still_working: ", "2 of 3 objects")
		paths, _ := filepath.Glob(filepath.Join(dir, "rollback", "plans", "*", "states", id+".json"))
		stored, _ := os.ReadFile(paths[0])
		wantIn(t, string(stored), `"format_version":1`, `"result":"sending"`)
	}})
	s.OK("apply_plan", args{"plan_id": id})

	var states []string
	for _, line := range s.Audit("plan_state") {
		states = append(states, line.Get("state").Str)
	}
	if !slices.Equal(states, []string{"approved", "applying", "applied"}) {
		t.Errorf("the audit trail has the states %v", states)
	}
}

//proves:later-no confirmation: A no ends a plan whose earlier yes is still usable
func TestANoAfterATemporaryFaultEndsThePlan(t *testing.T) {
	t.Parallel()
	s := serve(t, fleet(1))
	request := service.Request{Caller: s.Service.Local(), Tool: "apply_plan", Arguments: object.Encode(servertest.PlanID(planBlock(s, upTo(1))))}
	request.Confirmation.CanAsk = true
	asked, err := s.Service.Call(t.Context(), request)
	must(t, err)
	answer := func(action string) error {
		request.Confirmation.Answer = &plan.Answer{
			Nonce: asked.Question.Challenge, Action: action, ObjectName: siteName(0), HashPrefix: servertest.Hash(asked.Question.Dialog)[:plan.HashPrefixLength],
		}
		_, err := s.Service.Call(t.Context(), request)
		return err
	}
	mend := s.Tenant.Inject(sim.Fault{Op: lb.Get(), Status: 500})
	wantIn(t, fmt.Sprint(answer("accept")), "the approval still holds")
	mend()
	wantIn(t, fmt.Sprint(answer("decline")), "declined")
	s.NoWrites()
}

func TestAPlanIsNotRevertedWhileItIsBeingApplied(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fleet(3), servertest.InProcess)
		id := servertest.PlanID(planBlock(s, upTo(3)))
		s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Skip: 1, Times: 1, Before: func() {
			said, _ := s.Call("plan_revert", id)
			wantIn(t, said, "still_working: ", "1 of 3 objects")
		}})
		s.OK("apply_plan", id)
	})
}

func TestAnApplyGoesOnWhenValkeyLosesItsData(t *testing.T) {
	t.Parallel()
	valkey := valkeytest.Start(t)
	s := serve(t, fleet(3), func(s *setup) { s.ValkeyURL = valkey.URL })
	id := servertest.PlanID(planBlock(s, upTo(3)))
	s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Skip: 1, Times: 1, Before: valkey.Restart})
	s.OK("apply_plan", id)
	wantIn(t, s.Fail("apply_plan", id, fault.PlanUnknownOrExpired), "was applied at")
	s.Change("plan_revert", id)
	wantBlocking(t, s.Tenant, 3)
}
