package briefing_test

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/briefing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestACDNLoadBalancerDoesNotGetTheTrafficOfItsHTTPNamesake(t *testing.T) {
	company := sim.New()
	company.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"http":{}}`)
	company.Put(catalog.CDNLoadBalancer, "prod", "shop", `{"domains":["static.example.com"],"http":{}}`)
	anHourAgo := time.Now().Add(-time.Hour)
	failed := sim.Visit{Time: anHourAgo, LoadBalancer: "shop", Status: 503, SampleRate: 0.01}
	attack := sim.Visit{Time: anHourAgo, LoadBalancer: "shop", Path: "/.env"}
	company.AddRecords(sim.AccessLogs, "prod", failed.AccessLog(), attack.AccessLog())

	for name, wantFindings := range map[string]bool{"shop": true, "cdn:shop": false} {
		view := viewtest.New(t, company, "prod")
		fleet, err := view.Select(t.Context(), "", []string{name})
		if err != nil {
			t.Fatal(err)
		}
		got, err := briefing.Make(t.Context(), view, fleet, view.Recent(logs.Day), "", history.Plans{Store: store.NewMemory()})
		if err != nil || (len(got.Findings) > 0) != wantFindings {
			t.Errorf("%s: got %+v and %v", name, got.Findings, err)
		}
	}
}
