package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestWhereSeenFindsMoreSitesThanXCListsAtOnce(t *testing.T) {
	t.Parallel()
	const sites = 130
	tenant := sim.New()
	for i := range sites + 1 {
		name := fmt.Sprint("site-", i)
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name, fmt.Sprintf(`{"domains": ["%s.example.com"]}`, name))
		if i < sites {
			tenant.Send("prod", sim.Visit{LoadBalancer: name, ClientIP: "192.0.2.77", Path: "/.env", Status: 404})
		}
	}
	server := serve(t, tenant, servertest.Namespaces("prod"))
	planned := server.OK("plan_block_client", servertest.Args{"client": "192.0.2.77", "ttl": "1h"})
	if summary := planned.Get("summary").Raw; !strings.Contains(summary, "130 load balancers") {
		t.Error(summary)
	}
}

func TestWhereSeenNamesTheCDNLoadBalancersThatItCannotSearch(t *testing.T) {
	t.Parallel()
	tenant := sim.New()
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "web", `{"domains": ["web.example.com"]}`)
	tenant.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: "192.0.2.77"})
	tenant.Put(catalog.CDNLoadBalancer, "prod", "static", `{"domains": ["static.example.com"]}`)
	server := serve(t, tenant, servertest.Namespaces("prod"))

	planned := server.OK("plan_block_client", servertest.Args{"client": "192.0.2.77", "ttl": "1h"})
	if warnings := planned.Get("warnings").Raw; !strings.Contains(warnings, "prod/cdn:static") {
		t.Errorf("the plan warns of %s", warnings)
	}
	refusal := server.Fail("plan_block_client", servertest.Args{"client": "192.0.2.1", "ttl": "1h"}, fault.NotFound)
	if !strings.Contains(fmt.Sprint(refusal), "prod/cdn:static") {
		t.Errorf("a client that was not seen gives %v", refusal)
	}
}
