package tools_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const performanceTool = "get_lb_performance"

func TestPerformanceCountsTheWindowAndTheLoadBalancerOnly(t *testing.T) {
	t.Parallel()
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
	holds(t, s.OK(performanceTool, onLB("shop")), "step", "5m", "overall.requests", "10",
		"overall.errors_4xx", "1", "overall.errors_5xx", "1", "overall.latency_ms", "200", "overall.latency_p99_ms", "600")
	holds(t, s.OK(performanceTool, servertest.Args{"load_balancer": "shop", "start": "7d"}), "step", "360m", "overall.requests", "11")
	holds(t, s.OK(performanceTool, servertest.Args{"load_balancer": "shop", "start": "3m"}), "overall.requests", "8")

	s.Fail(performanceTool, servertest.Args{"load_balancer": "shop", "start": "90d"}, fault.InvalidArgument)
	deny(s, catalog.ServiceGraph, "")
	s.Fail(performanceTool, onLB("shop"), fault.UpstreamForbidden)
}

func TestAMetricWithoutANumberIsNotZero(t *testing.T) {
	t.Parallel()
	s, hour := company(t), time.Now().Truncate(time.Hour)
	s.Tenant.Inject(sim.Fault{Op: catalog.ServiceGraph, Body: fmt.Sprintf(`{"data":{"nodes":[{"id":{"vhost":"ves-io-http-loadbalancer-shop"},
		"data":{"metric":{"downstream":[
			{"type":"HTTP_REQUEST_RATE","value":{"raw":[{"timestamp":%[1]d,"value":"2"}]}},
			{"type":"HTTP_RESPONSE_LATENCY","unit":"UNIT_MILLISECONDS","value":{"raw":[{"timestamp":%[1]d,"value":"0.035"}]}},
			{"type":"HTTP_APP_LATENCY","unit":"UNIT_SECONDS","value":{"raw":[{"timestamp":%[1]d,"value":"NaN"}]}}
		]}}}]}}`, hour.Unix())})
	window := servertest.Args{"load_balancer": "shop", "start": hour.Add(-time.Hour).Unix(), "end": hour.Unix()}
	holds(t, s.OK(performanceTool, window), "overall", `{"latency_ms":35,"requests":600}`)
}

// The oracle is the list of visits: those inside the reported window are its requests.
func TestPerformanceCountsEachRequestOnceWhateverStepXCChooses(t *testing.T) {
	t.Parallel()
	random, now := rand.New(rand.NewPCG(9, 4)), time.Now()
	for _, options := range []sim.Options{{}, {MinStep: 30 * time.Minute}, {MinStep: 2 * time.Hour}} {
		options.MislabelledLatencies = true
		tenant := quietShop()
		tenant.Set(options)
		var times []time.Time
		for range 300 { // ever denser towards now
			at := now.Add(-time.Duration(math.Pow(random.Float64(), 3) * float64(8*24*time.Hour))).Truncate(time.Second).Add(-time.Second / 2)
			times = append(times, at)
			tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{Time: at, Duration: 435 * time.Millisecond}.AccessLog())
		}
		s := serve(t, tenant)
		for _, length := range []time.Duration{7 * time.Minute, time.Hour, 5 * time.Hour, 7 * 24 * time.Hour} {
			got := s.OK(performanceTool, servertest.Args{"load_balancer": "shop", "start": length.String()})
			start, end := got.Get("window.start").Time(), got.Get("window.end").Time()
			inside := slices.DeleteFunc(slices.Clone(times), func(at time.Time) bool { return at.Before(start) || at.After(end) })
			if requests := got.Get("overall.requests").Int(); int(requests) != len(inside) || (requests > 0 && got.Get("overall.latency_ms").Int() != 435) {
				t.Errorf("%v with a step of at least %v: want %d requests of 435 ms, got %.400s", length, options.MinStep, len(inside), got.Raw)
			}
			if finest := max(options.MinStep, time.Minute); now.Sub(end) > finest || now.Sub(start) < length-2*finest {
				t.Errorf("%v with a step of at least %v: only %v to %v was measured", length, options.MinStep, start, end)
			}
		}
	}
}

func TestATimelineHasTheStepThatXCChose(t *testing.T) {
	t.Parallel()
	s := company(t)
	s.Tenant.Set(sim.Options{MinStep: 2 * time.Hour})
	holds(t, s.OK("aggregate_security_events", servertest.Args{"step": "1h"}), "step", "2h0m0s")
}
