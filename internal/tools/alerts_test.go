package tools_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAlertsComeGravestFirstWithSilencedOnes(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.SetAlerts("staging", sim.Doc{
		"labels": sim.Doc{"alertname": "Muted", "severity": "critical"},
		"status": sim.Doc{"state": "suppressed", "silencedBy": []any{"maintenance"}},
	})
	holds(t, s.OK("list_alerts", nil),
		"items.#.severity", `["critical","major","minor"]`, "items.0.state", "suppressed", "items.0.namespace", "staging", "items.1.ended", "",
	)
	holds(t, s.OK("list_alerts", servertest.Args{"filters": filtered("severity", "", "Minor")}), "items.#.name", `["TLSCustomCertificateExpiring"]`)

	s.Tenant.Inject(sim.Fault{Op: catalog.Alerts, Body: `{"data":"[{"}`})
	s.Fail("list_alerts", nil, fault.ResponseInvalid)
}

func TestAlertHistoryIsReadPastXCsFirstPage(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK("query_alerts_history", servertest.Args{"filters": filtered("name", "contains", "Waf")}), "items.#.state", `["resolved"]`)

	mentions(t, s.OK("query_alerts_history", servertest.Args{"namespace": "staging"}).Raw, `"items":[]`, "notifications that XC sent")

	s.Tenant.AddRecords(sim.AlertHistory, "staging", visits(600, func(v sim.Visit) sim.Doc { return sim.Doc{"alertname": v.ID} }, func(int, *sim.Visit) {})...)
	seen := map[string]bool{}
	for args := (servertest.Args{"namespace": "staging"}); args["cursor"] != ""; {
		page := s.OK("query_alerts_history", args)
		for _, name := range page.Get("items.#.name").Array() {
			seen[name.Str] = true
		}
		args["cursor"] = page.Get("next_cursor").Str
	}
	if len(seen) != 600 {
		t.Errorf("got %d alerts, want 600", len(seen))
	}
}

func TestAlertHistorysCursorKeepsItsWindowAndItsQuestion(t *testing.T) {
	t.Parallel()
	tenant, started := quietShop(), time.Now().AddDate(0, 0, -3).UTC().Format(time.RFC3339)
	tenant.AddRecords(sim.AlertHistory, "prod", sim.Doc{"alertname": "a", "startsAt": started}, sim.Doc{"alertname": "b", "startsAt": started})
	s := serve(t, tenant)
	cursor := s.OK("query_alerts_history", servertest.Args{"start": "7d", "limit": 1}).Get("next_cursor").Str
	holds(t, s.OK("query_alerts_history", servertest.Args{"cursor": cursor}), "total", "2", "items.#", "1")
	s.Fail("query_alerts_history", servertest.Args{"cursor": cursor, "namespace": "prod"}, fault.InvalidArgument)
}
