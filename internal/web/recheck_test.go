package web_test

import (
	"net/http"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

func TestThePagesReadsWithTheRequestersTokenAreAudited(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("high", oncall))
	l.enrol(sim.Token)
	approver := l.enrol(sim.OtherToken)
	id := l.submit(l.risky())

	approver.Read(id)
	lines := l.Audit("plan_checked")
	if len(lines) != 1 || lines[0].Get("email").Str != secops || lines[0].Get("plan_id").Str != id || lines[0].Get("status").Str != "ok" {
		t.Fatalf("the trail has %v", lines)
	}

	// A token that XC has refused is not sent again.
	l.Tenant.Inject(sim.Fault{Status: http.StatusUnauthorized})
	approver.Read(id)
	approver.Read(id)
	lines = l.Audit("plan_checked")
	if len(lines) != 2 || lines[1].Get("error_code").Str != "unauthenticated" {
		t.Errorf("the trail has %v", lines)
	}
}
