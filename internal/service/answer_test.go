package service_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestANoDoesNotJoinTheWorkOfAYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess)
		id := servertest.PlanID(s.OK("plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"}))
		apply := request(s, "apply_plan", string(object.Encode(id)))
		apply.Confirmation.CanAsk = true
		question := expect(t.Context(), t, s, apply, "").Question
		answer := plan.Answer{
			Nonce: question.Challenge, Action: "accept", ObjectName: "waf", HashPrefix: servertest.Hash(question.Dialog)[:plan.HashPrefixLength],
		}

		// The yes outlives its call, and then meets a fault that leaves the approval usable.
		read := catalog.AppFirewall.Get()
		s.Tenant.Inject(sim.Fault{Op: read, Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"50"}}})
		apply.Confirmation.Answer = &answer
		expect(t.Context(), t, s, apply, fault.StillWorking)
		mend := s.Tenant.Inject(sim.Fault{Op: read, Status: http.StatusInternalServerError})
		time.Sleep(time.Minute)
		mend()

		no := answer
		no.Action = "decline"
		apply.Confirmation.Answer = &no
		expect(t.Context(), t, s, apply, fault.ConfirmationRequired)
		s.NoWrites()
	})
}
