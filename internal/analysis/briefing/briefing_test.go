package briefing_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/briefing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/history"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// brief reports on the sample company and seven namespaces of that many load balancers
// each, on a clock that only XC's latency moves.
func brief(t *testing.T, perNamespace int) (requests, roundTrips int) {
	t.Helper()
	const latency = 100 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		company, namespaces := sim.Sample(time.Now()), "prod,staging,shared"
		for i := range 7 {
			namespace := fmt.Sprint("team-", i)
			namespaces += "," + namespace
			for j := range perNamespace {
				name := fmt.Sprint("lb-", j)
				company.Put(catalog.AppFirewall, namespace, name, `{"blocking":{}}`)
				company.Put(catalog.HTTPLoadBalancer, namespace, name, fmt.Sprintf(`{"domains":["%[1]s.example.com"],"http":{},"app_firewall":{"name":%[1]q}}`, name))
				company.AddRecords(sim.AccessLogs, namespace, sim.Visit{LoadBalancer: name, Path: "/.env"}.AccessLog())
			}
		}
		company.Set(sim.Options{Latency: latency})
		c, err := config.Settings{Tenant: "acme-corp", APIURL: "https://" + sim.Host, Namespaces: namespaces, Token: sim.Token}.Parse()
		if err != nil {
			t.Fatal(err)
		}
		view := &tenant.View{XC: xc.NewClient(c, company.Transport(), "test").Reader(c.Token), Now: time.Now(), Limits: c.Limits}
		got, err := briefing.Make(t.Context(), view, view.Fleet(""), view.Recent(logs.Day), "", history.Plans{Store: store.NewMemory()})
		if err != nil || len(view.Incomplete()) > 0 || got.WAF["blocking"] < 7*perNamespace || len(got.Findings) < 7*perNamespace {
			t.Fatal(err, view.Incomplete(), got.WAF, got.Summary)
		}
		requests, roundTrips = len(company.Requests()), int(time.Since(view.Now)/latency)
	})
	return requests, roundTrips
}

func TestRequestsDoNotGrowWithTheLoadBalancers(t *testing.T) {
	slowtest.Skip(t)
	perNamespace := 286
	if testing.Short() {
		perNamespace = 30
	}
	few, _ := brief(t, 1)
	many, roundTrips := brief(t, perNamespace)
	t.Logf("%d requests in %d round trips", many, roundTrips)
	if many != few || many > 15*10 || roundTrips > 16 {
		t.Errorf("the large fleet takes %d requests in %d round trips, and the small one %d", many, roundTrips, few)
	}
}
