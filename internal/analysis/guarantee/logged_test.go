package guarantee_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	webhookSender = "192.0.2.10"
	webhook       = `allowed: url: "http://shop.example.com/hooks/pay", method: POST`
	signedWebhook = webhook + ", ip: " + webhookSender
)

// sendWebhooks logs three days of them, of which every fourth trips a signature.
func (m team) sendWebhooks() {
	var visits []sim.Visit
	for i := range 72 {
		v := sim.Visit{Time: time.Now().Add(-time.Duration(i+1) * time.Hour), ClientIP: webhookSender, Method: http.MethodPost, Path: "/hooks/pay", Rating: 2}
		if i%4 == 0 {
			v.Signatures = []sim.Signature{{ID: "200002147", Context: "parameter (note)", Accuracy: "medium_accuracy", Match: fmt.Sprint("note=Jones' or ", i)}}
		}
		visits = append(visits, v)
	}
	m.Tenant.Send("prod", visits...)
}

func TestAGuaranteeWhoseRequestIsBlockedDoesNotHold(t *testing.T) {
	m := newTeam(t, signedWebhook, webhook+", ip: 192.0.2.11", `allowed: url: "http://shop.example.com/hooks"`)
	m.sendWebhooks()
	m.verify("broken the WAF blocks a request like the one logged", "holds", "holds")

	finding := m.OK("security_briefing", args{}).Get(`findings.#(kind=="guarantee")`)
	explained := m.OK(finding.Get("next.tool").Str, finding.Get("next.arguments").Value())
	if got := explained.Get("outcome").Str; got != "blocked" {
		t.Errorf("the briefing's finding %s leads to a request that was %q", finding, got)
	}

	m.Change("plan_add_waf_exclusion_rule", args{"request_id": finding.Get("request_id").Str})
	m.verify("holds", "holds", "holds")
}

func TestAGuaranteeWithoutAnAddressIsNotBrokenByAttacks(t *testing.T) {
	m := newTeam(t, webhook)
	for i, path := range []string{"/.env", "/.git/config", "/hooks/pay"} {
		m.Tenant.Send("prod", sim.Visit{
			Time: time.Now().Add(-time.Hour), ClientIP: sim.AttackerIP, Method: http.MethodPost, Path: path, Rating: 5,
			Signatures: []sim.Signature{{ID: fmt.Sprint(200000070 + i), Context: "parameter (id)", Match: "id=1 UNION SELECT password FROM users--"}},
		})
	}
	m.verify("holds")
	m.sendWebhooks()
	m.verify("broken")
}

func TestAPlanThatWouldBlockALoggedRequestBreaksItsGuarantee(t *testing.T) {
	m := newTeam(t, signedWebhook)
	m.Tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring":{}}`)
	m.sendWebhooks()
	m.verify("holds")
	planned := m.OK("plan_set_waf_mode", args{"name": "waf", "mode": "blocking"})
	if codes := planned.Get("risk_codes").Raw; !strings.Contains(codes, "breaks_guarantee") {
		t.Errorf("the risks are %s", codes)
	}
}

func TestAGuaranteeIsUnknownWithoutItsEvents(t *testing.T) {
	m := newTeam(t, signedWebhook)
	m.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Status: http.StatusForbidden})
	m.verify("unknown the security events")
}
