package change_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// lagBehindWrite has XC answer the next write with status, and show it in reads only after lag.
func lagBehindWrite(tenant *sim.Tenant, status int, lag time.Duration) {
	old := object.Encode(object.Doc{"replace_form": tenant.Form(lb, "prod", siteName(0))})
	startLag := func() {
		endLag := tenant.Inject(sim.Fault{Op: lb.Get(), Body: string(old)})
		time.AfterFunc(lag, endLag)
	}
	tenant.Inject(sim.Fault{Op: lb.Replace(), Times: 1, Status: status, Body: "{}", Apply: true, Before: startLag})
}

// auditedStates returns the states that the audit trail gives for a plan, in order.
func auditedStates(s *servertest.Server, plan args) []string {
	var states []string
	for _, line := range s.Audit("plan_state") {
		if line.Get("plan_id").Str == plan["plan_id"] {
			states = append(states, line.Get("state").Str)
		}
	}
	return states
}

func wantState(t *testing.T, s *servertest.Server, plan args, want string) {
	t.Helper()
	if states := auditedStates(s, plan); states[len(states)-1] != want {
		t.Errorf("the plan went through %v, and should be %s", states, want)
	}
}

func TestAWriteThatShowsLateIsReadBackInFewRequests(t *testing.T) {
	t.Parallel()
	for _, lag := range []time.Duration{400 * time.Millisecond, 3 * time.Second, 9 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, fleet(1), servertest.InProcess)
			id := servertest.PlanID(planBlock(s, upTo(1)))
			lagBehindWrite(s.Tenant, http.StatusOK, lag)
			s.OK("apply_plan", id)

			requests := s.Tenant.Requests()
			write := slices.IndexFunc(requests, func(r sim.Request) bool { return r.Method == http.MethodPut })
			if reads := len(requests) - write - 1; reads > 7 {
				t.Errorf("a lag of %v took %d reads", lag, reads)
			}
		})
	}
}

func TestAWriteThatShowsOnlyAfterTheReadBackCanBeReverted(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusInternalServerError, http.StatusGatewayTimeout} {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, fleet(1), servertest.InProcess)
			id := servertest.PlanID(planBlock(s, upTo(1)))
			lagBehindWrite(s.Tenant, status, time.Minute)
			wantIn(t, s.Fail("apply_plan", id, fault.OutcomeUnknown), "XC may still")

			time.Sleep(time.Minute)
			wantBlocking(t, s.Tenant, 1, 0)
			s.Change("plan_revert", id)
			wantBlocking(t, s.Tenant, 1)
		})
	}
}

func TestARuleThatXCRewroteCanBeReverted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fleet(1), servertest.InProcess)
		id := servertest.PlanID(planBlock(s, upTo(1)))
		dropExpiry := func() {
			s.Tenant.Edit(lb, "prod", siteName(0), func(form sim.Doc) {
				rules := object.At[[]any](form, "spec", "blocked_clients")
				delete(rules[0].(sim.Doc), "expiration_timestamp")
			})
		}
		beforeReadBack := func() { s.Tenant.Inject(sim.Fault{Op: lb.Get(), Times: 1, Before: dropExpiry}) }
		s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Times: 1, Before: beforeReadBack})

		wantIn(t, s.Fail("apply_plan", id, fault.NotApplied), "can undo the part")
		s.Change("plan_revert", id)
		wantBlocking(t, s.Tenant, 1)
	})
}

func TestA429DoesNotCostTheApproval(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name      string
		reply     sim.Fault
		quotaFull bool
	}{
		{name: "code 8 alone", reply: sim.Fault{Body: `{"code":8}`}},
		{name: "gRPC's own words", reply: sim.Fault{Body: `{"code":8,"message":"Resource exhausted"}`}},
		{name: "a quota that comes back", reply: sim.Fault{Body: `{"code":8,"message":"API quota exceeded"}`, Header: http.Header{"Retry-After": {"2"}}}},
		{name: "a quota of objects", reply: sim.Fault{Body: `{"code":8,"message":"Object kind x has exhausted limits(5)"}`}, quotaFull: true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := serve(t, fleet(2), servertest.InProcess)
				id := servertest.PlanID(planBlock(s, upTo(2)))
				tt.reply.Op = lb.Replace()
				tt.reply.Status = http.StatusTooManyRequests
				tt.reply.Times = 1
				s.Tenant.Inject(tt.reply)
				if tt.quotaFull {
					wantIn(t, s.Fail("apply_plan", id, fault.UpstreamQuotaFull), "the approval still holds", "delete what is unused")
					wantState(t, s, id, "approved")
				}

				s.OK("apply_plan", id)
				wantBlocking(t, s.Tenant, 2, 0, 1)
				if asked := len(s.Dialogs()); asked != 1 {
					t.Errorf("the person was asked %d times", asked)
				}
			})
		})
	}
}

func TestAPlanIsRevertedOnlyWhileItsRevertStands(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fleet(2), servertest.InProcess)
		block := servertest.PlanID(planBlock(s, upTo(2)))
		s.OK("apply_plan", block)
		revert := func(plan args) args {
			id := servertest.PlanID(s.OK("plan_revert", plan))
			s.OK("apply_plan", id)
			return id
		}

		unblock := revert(block)
		blockAgain := revert(unblock)
		wantBlocking(t, s.Tenant, 2, 0, 1)
		wantState(t, s, block, "applied")
		wantState(t, s, unblock, "reverted")
		wantIn(t, s.Fail("apply_plan", block, fault.PlanUnknownOrExpired), "was applied at")

		unblockAgain := revert(blockAgain)
		wantState(t, s, block, "reverted")
		wantState(t, s, unblock, "applied")

		revert(unblockAgain)
		last := revert(block)
		wantBlocking(t, s.Tenant, 2)
		wantIn(t, s.Fail("apply_plan", block, fault.PlanUnknownOrExpired), "reverted by "+last["plan_id"].(string))
	})
}

func TestTheErrorIsPartlyAppliedOnlyIfTheStateIs(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{
		http.StatusOK: "partly_applied", http.StatusInternalServerError: "partly_applied", http.StatusGatewayTimeout: "partly_applied",
		http.StatusBadRequest: "failed", http.StatusConflict: "stale",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, fleet(2), servertest.InProcess)
			id := servertest.PlanID(planBlock(s, upTo(2)))
			s.Tenant.Inject(sim.Fault{Op: lb.Replace(), Status: status, Body: "{}"})
			said, _ := s.Call("apply_plan", id)
			wantState(t, s, id, want)
			if strings.HasPrefix(said, "partly_applied: ") != (want == "partly_applied") {
				t.Errorf("after a %d the plan is %s, and the error is %s", status, want, said)
			}
		})
	}
}
