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

const endpointsTool = "list_api_endpoints"

func TestEndpointsComeRiskiestFirstWithoutExamples(t *testing.T) {
	t.Parallel()
	s := company(t)
	all := s.OK(endpointsTool, onLB("api"))
	holds(t, all, "total", "7", "items.0.path", "/internal/export", "items.0.authentication", "unauthenticated", "note", "")
	if strings.Contains(all.Raw, "customer@example.com") {
		t.Errorf("a value from a real request got out: %s", all.Raw)
	}
	s.Tenant.Set(sim.Options{NumericQueryEnums: true})
	holds(t, s.OK(endpointsTool, servertest.Args{"load_balancer": "api", "category": "Shadow"}), "items.#.path", `["/internal/export","/v0/orders"]`)
	s.Fail(endpointsTool, servertest.Args{"load_balancer": "api", "category": "zombie"}, fault.InvalidArgument)

	deny(s, catalog.APIEndpoints, "")
	s.Fail(endpointsTool, onLB("api"), fault.UpstreamForbidden)
}

func TestNoEndpointsIsExplained(t *testing.T) {
	t.Parallel()
	s := company(t)
	mentions(t, s.OK(endpointsTool, onLB("shop")).Raw, `"items":[]`, "API discovery is off")
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"enable_api_discovery":{}}`)
	mentions(t, s.OK(endpointsTool, onLB("shop")).Raw, "No API definition")
}

func TestManyEndpointsPage(t *testing.T) {
	t.Parallel()
	s := company(t)
	var endpoints []sim.Doc
	for i := range 500 {
		endpoints = append(endpoints, sim.Doc{"method": "GET", "collapsed_url": fmt.Sprintf("/%03d/%0900d", i, 0), "requests_count": "7"})
	}
	s.Tenant.SetAPIEndpoints("prod", "api", endpoints...)
	for i, item := range everyItem(t, s, endpointsTool, onLB("api")) {
		mentions(t, item.Raw, fmt.Sprintf(`"/%03d/`, i), `"requests":7`)
	}
}
