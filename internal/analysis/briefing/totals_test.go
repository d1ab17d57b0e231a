package briefing_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestTheTotalsOfCDNSitesAreNotKnown(t *testing.T) {
	tenant := sim.New()
	tenant.Put(catalog.CDNLoadBalancer, "prod", "static", `{"domains":["static.example.com"]}`)
	server := servertest.New(t, tenant, servertest.InProcess, servertest.Namespaces("prod"))
	totals := server.OK("security_briefing", servertest.Args{"load_balancer": "cdn:static"}).Get("totals")
	if !totals.Exists() || strings.Contains(totals.Raw, ":0") {
		t.Errorf("the totals are %s", totals)
	}
}
