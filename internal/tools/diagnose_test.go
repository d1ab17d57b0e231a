package tools_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestDiagnosisNamesTheCauseAndTheChangeBeforeIt(t *testing.T) {
	t.Parallel()
	s := company(t)
	args := servertest.Args{"load_balancer": "portal.example.com"}
	holds(t, s.OK("diagnose_errors", args),
		"5xx", "45", "items.0.[status,side,cause]", `[503,"origin","XC could not connect to the origin"]`,
		"items.0.changes_just_before.#.[user,path]", `[["platform@example.com","/api/config/namespaces/prod/origin_pools/portal-pool"]]`,
	)

	deny(s, catalog.AuditLogs, "")
	holds(t, s.OK("diagnose_errors", args), "items.0.status", "503", "incomplete.#.what", `["configuration changes"]`)
}

func TestDiagnosisFindsTheStartOfAFloodOfErrors(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	began := time.Now().UTC().Add(-5 * time.Hour).Truncate(time.Second)
	tenant.AddRecords(sim.AccessLogs, "prod", visits(600, sim.Visit.AccessLog, func(i int, v *sim.Visit) {
		v.Time, v.Status, v.Details = began.Add(time.Duration(i)*time.Second), 503, "no_healthy_upstream"
	})...)
	tenant.AddRecords(sim.AccessLogs, "prod", visits(700, sim.Visit.AccessLog, func(_ int, v *sim.Visit) { v.Status = 404 })...)
	holds(t, serve(t, tenant).OK("diagnose_errors", servertest.Args{"load_balancer": "shop"}),
		"items.#.[status,records]", "[[503,600],[404,700]]", "items.0.since", began.Format(time.RFC3339),
	)
}

func TestNeitherAStrayErrorNorABusyAuditLogHidesTheChange(t *testing.T) {
	t.Parallel()
	for _, errors := range []int{100, 600} {
		tenant, began := quietShop(), time.Now().UTC().Add(-time.Hour).Truncate(time.Second)
		tenant.AddRecords(sim.AccessLogs, "prod", visits(errors, sim.Visit.AccessLog, func(i int, v *sim.Visit) {
			if v.Time, v.Status = began.Add(time.Duration(i-1)*time.Second), 503; i == 0 {
				v.Time = began.Add(-15 * time.Hour)
			}
		})...)
		call := func(before time.Duration, method, path string) sim.Doc {
			return sim.Doc{"time": began.Add(-before).Format(time.RFC3339), "method": method, "req_path": path, "rsp_code": "200"}
		}
		tenant.AddRecords(sim.AuditLogs, "shared", call(time.Hour, "PUT", "/api/config/namespaces/shared/healthchecks/a"))
		for range 450 {
			tenant.AddRecords(sim.AuditLogs, "prod", call(time.Minute, "POST", "/api/data/namespaces/prod/graph/service"))
		}
		got := serve(t, tenant).OK("diagnose_errors", onLB("shop"))
		holds(t, got, "items.0.since", began.Format(time.RFC3339), "items.0.changes_just_before.#.namespace", `["shared"]`, "incomplete", "")
		if !got.Get("items.0.first_seen").Exists() {
			t.Errorf("the stray error is not dated: %s", got.Raw)
		}
	}
}

func TestEveryCauseIsReachedAndNeitherClassHidesTheOther(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.AddRecords(sim.AccessLogs, "prod", visits(50, sim.Visit.AccessLog, func(i int, v *sim.Visit) {
		if v.Status = 403; i < 20 {
			v.Status, v.LoadBalancer = 503, fmt.Sprint("site-", i)
		}
	})...)
	if causes := everyItem(t, serve(t, tenant), "diagnose_errors", servertest.Args{}); len(causes) != 21 || causes[1].Get("status").Int() != 403 {
		t.Errorf("got %v", causes)
	}
}

func TestNoTrafficIsNotACleanBillOfHealth(t *testing.T) {
	t.Parallel()
	got := serve(t, quietShop()).OK("diagnose_errors", servertest.Args{"load_balancer": "shop"})
	holds(t, got, "items", "[]")
	mentions(t, got.Get("caveats").Raw, "no traffic at all")
}

func TestCausesAreRankedByRequestsAndNotByRecords(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.AddRecords(sim.AccessLogs, "prod", visits(15, sim.Visit.AccessLog, func(i int, v *sim.Visit) {
		if v.Status = 502; i < 2 {
			v.Status, v.SampleRate = 503, 0.1
		}
	})...)
	holds(t, serve(t, tenant).OK("diagnose_errors", onLB("shop")), "5xx", "33", "items.#.[status,requests,records]", "[[503,20,2],[502,13,13]]")
}
