package activity_test

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var shop = object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}

func newShop() (*sim.Tenant, *tenant.View) {
	simulated := sim.New()
	simulated.Put(shop.Kind, shop.Namespace, shop.Name, `{"domains":["shop.example.com"],"enable_api_discovery":{}}`)
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 1 << 24}
	return simulated, &tenant.View{XC: xc.NewClient(c, simulated.Transport(), "test").Reader(secret.New(sim.Token)), Now: time.Now()}
}

func TestEachRequestCountsOnceWhereverXCKeepsItsMetrics(t *testing.T) {
	for name, options := range map[string]sim.Options{
		"downstream":   {},
		"upstream":     {Quirks: sim.Quirks{UpstreamMetrics: true}},
		"coarse steps": {MinStep: 15 * time.Minute},
	} {
		simulated, view := newShop()
		simulated.Set(options)
		for minutes := 30; minutes < 90; minutes += 10 {
			simulated.AddRecords(sim.AccessLogs, "prod", sim.Visit{Time: view.Now.Add(-time.Duration(minutes) * time.Minute), SampleRate: 0.1}.AccessLog())
		}
		got, err := activity.MeasurePerformance(t.Context(), view.XC, shop, logs.Last(2*time.Hour, view.Now))
		if err != nil || math.Round(got.Overall[activity.Requests]) != 60 {
			t.Errorf("%s: got %v, %v", name, got.Overall, err)
		}
	}
}

func TestAnEndpointWithNoCategoryIsADiscoveredOne(t *testing.T) {
	simulated, view := newShop()
	simulated.Inject(sim.Fault{Op: catalog.APIEndpoints, Body: `{"apiep_list":[
		{"collapsed_url":"/new","category":[]},
		{"collapsed_url":"/risky","category":["APIEP_CATEGORY_DISCOVERED","APIEP_CATEGORY_SHADOW"],"risk_score":{"score":80}},
		{"collapsed_url":"/known","category":["APIEP_CATEGORY_INVENTORY"]}]}`})
	lb, err := view.XC.Get(t.Context(), shop)
	if err != nil {
		t.Fatal(err)
	}
	for category, want := range map[string][]logs.Text{"": {"/risky", "/known", "/new"}, "discovered": {"/risky", "/new"}, "shadow": {"/risky"}} {
		got, err := activity.ListEndpoints(t.Context(), view.XC, lb, category, logs.Last(time.Hour, view.Now))
		if err != nil || !slices.EqualFunc(got.All, want, func(e activity.Endpoint, path logs.Text) bool { return e.Path == path }) {
			t.Errorf("%q: got %v, %v", category, got.All, err)
		}
	}
}

func TestErrorsAreBlamedOnWritesAndNotOnSearches(t *testing.T) {
	simulated, view := newShop()
	simulated.AddRecords(sim.AccessLogs, "prod", sim.Visit{Time: view.Now.Add(-10 * time.Minute), Status: 503, SampleRate: 0.5}.AccessLog())
	for path, isWrite := range map[string]bool{
		"/api/config/namespaces/prod/origin_pools/web": true,
		"/public/namespaces/prod/origin_pools/web":     true,
		"/api/data/namespaces/prod/access_logs":        false,
		"/public/namespaces/prod/app_security/events":  false,
	} {
		record := sim.Doc{"time": logs.Stamp(view.Now.Add(-11 * time.Minute)), "method": "POST", "req_path": path, "rsp_code": "200"}
		if isWrite {
			record["method"] = "PUT"
		}
		simulated.AddRecords(sim.AuditLogs, "prod", record)
	}
	got, err := activity.FindErrors(t.Context(), view, logs.Scope{Namespaces: []string{"prod"}, Window: logs.Last(time.Hour, view.Now)})
	if err != nil || got.ServerErrors != 2 || len(got.Failures) != 1 {
		t.Fatalf("got %+v, %v", got, err)
	}
	got.AddOnsets(t.Context(), view, got.Failures)
	changes := got.Failures[0].Changes
	if len(changes) != 2 || changes[0].Method != http.MethodPut || changes[1].Method != http.MethodPut {
		t.Errorf("got %v", changes)
	}
}
