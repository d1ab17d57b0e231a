package tools_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const performanceTool = "get_lb_performance"

func TestPerformanceCountsTheWindowAndTheLoadBalancerOnly(t *testing.T) {
	s := vacant(t)
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{}`)
	mentions(t, s.OK(performanceTool, onLB("shop")).Raw, `"steps":[]`, "no metrics")

	ago := func(minutes int) time.Time { return time.Now().Add(time.Duration(-minutes) * time.Minute) }
	for _, visit := range []sim.Visit{
		{Time: ago(2), Duration: 100 * time.Millisecond, SampleRate: 0.125},
		{Time: ago(32), Duration: 600 * time.Millisecond, Status: 503},
		{Time: ago(57), Duration: 600 * time.Millisecond, Status: 404},
		{Time: ago(62), Status: 503},
		{Time: ago(2), LoadBalancer: "other"},
	} {
		s.Tenant.AddRecords(sim.AccessLogs, "prod", visit.AccessLog())
	}
	holds(t, s.OK(performanceTool, onLB("shop")), "step", "5m", "steps.#", "12", "overall.requests", "10",
		"overall.errors_4xx", "1", "overall.errors_5xx", "1", "overall.latency_ms", "200", "overall.latency_p99_ms", "600")
	holds(t, s.OK(performanceTool, servertest.Args{"load_balancer": "shop", "start": "7d"}), "steps.#", "12", "overall.requests", "11")
	holds(t, s.OK(performanceTool, servertest.Args{"load_balancer": "shop", "start": "3m"}), "steps.#", "1", "overall.requests", "8")

	s.Fail(performanceTool, servertest.Args{"load_balancer": "shop", "start": "90d"}, fault.InvalidArgument)
	deny(s, catalog.ServiceGraph, "")
	s.Fail(performanceTool, onLB("shop"), fault.UpstreamForbidden)
}

func TestAMetricWithoutANumberIsNotZero(t *testing.T) {
	s := company(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.ServiceGraph, Body: fmt.Sprintf(`{"data":{"nodes":[{"id":{"vhost":"ves-io-http-loadbalancer-shop"},
		"data":{"metric":{"downstream":[
			{"type":"HTTP_REQUEST_RATE","value":{"raw":[{"timestamp":%[1]d,"value":"2"}]}},
			{"type":"HTTP_RESPONSE_LATENCY","unit":"UNIT_MILLISECONDS","value":{"raw":[{"timestamp":%[1]d,"value":"35"}]}},
			{"type":"HTTP_APP_LATENCY","unit":"UNIT_SECONDS","value":{"raw":[{"timestamp":%[1]d,"value":"NaN"}]}}
		]}}}]}}`, time.Now().Unix())})
	holds(t, s.OK(performanceTool, onLB("shop")), "overall", `{"latency_ms":35,"requests":600}`)
}
