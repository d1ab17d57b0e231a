package tools_test

import (
	"fmt"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

type toolCall struct {
	tool string
	args servertest.Args
}

// A timedAnswer is what one call gave, and what it cost.
type timedAnswer struct {
	text              string
	took              time.Duration
	requests, refused int
}

// randomParts differ from one run to the next.
var randomParts = regexp.MustCompile(`plan_[a-z0-9]{26}|"expires\w*":"[^"]*"`)

// answersUnder makes the calls on the sample company and 48 more teams, each with a site
// that the attacker visited. Each call starts at a fixed time, on a rested tenant.
func answersUnder(t *testing.T, limit func(*sim.Tenant), calls []toolCall) (answers []timedAnswer) {
	synctest.Test(t, func(t *testing.T) {
		tenant := sim.Sample(time.Now())
		namespaces := sim.SampleNamespaces()
		for i := range 48 {
			team := fmt.Sprint("team-", i)
			namespaces = append(namespaces, team)
			tenant.Put(catalog.HTTPLoadBalancer, team, team, `{"domains":["`+team+`.example.com"],"disable_waf":{}}`)
			tenant.AddRecords(sim.AccessLogs, team, sim.Visit{LoadBalancer: team, ClientIP: sim.AttackerIP}.AccessLog())
		}
		tenant.Set(sim.Options{Latency: 100 * time.Millisecond})
		limit(tenant)
		patient := func(s *servertest.Setup) { s.Timeout = "300" } // for a tenant that queues
		s := serve(t, tenant, patient, servertest.Namespaces(namespaces...))
		for _, call := range calls {
			const apart = 10 * time.Minute
			tenant.ResetRequests()
			start := time.Now()
			text, _ := s.Patiently(call.tool, call.args)
			answers = append(answers, timedAnswer{randomParts.ReplaceAllString(text, ""), time.Since(start), len(tenant.Requests()), tenant.Refused()})
			time.Sleep(apart - time.Since(start))
		}
	})
	return answers
}

// unlimited, refusing and queueing are three tenants to compare.
func unlimited(*sim.Tenant) {}

func refusing(tenant *sim.Tenant) { tenant.SetLimit(sim.TypicalLimit) }

// queueing holds each request until the limit has room for it, and refuses none. So a call
// takes the time that the limit itself imposes.
func queueing(tenant *sim.Tenant) {
	for _, op := range catalog.Ops() {
		bucket := rate.NewLimiter(rate.Limit(sim.TypicalLimit.PerMinute)/60, sim.TypicalLimit.Burst)
		tenant.Inject(sim.Fault{Op: op, Before: func() { time.Sleep(bucket.Reserve().Delay()) }})
	}
}

// compareWithNoLimit wants the same answers under a limit, in little more than the time
// that it imposes, with few requests refused.
func compareWithNoLimit(t *testing.T, calls []toolCall) {
	free := answersUnder(t, unlimited, calls)
	ideal := answersUnder(t, queueing, calls)
	for i, limited := range answersUnder(t, refusing, calls) {
		if limited.text != free[i].text {
			t.Errorf("%v answers\n%s\nand with no limit\n%s", calls[i], limited.text, free[i].text)
		}
		slowdown := limited.took.Seconds() / ideal[i].took.Seconds()
		summary := fmt.Sprintf("%v: %.2f times %v; %d of %d requests refused", calls[i], slowdown, ideal[i].took, limited.refused, limited.requests)
		t.Log(summary)
		if slowdown > 1.25 || limited.refused*10 > limited.requests {
			t.Error(summary)
		}
	}
}

func TestALimitOnlyDelaysTheDailyJobs(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	compareWithNoLimit(t, []toolCall{
		{briefingTool, nil},
		{"plan_block_client", servertest.Args{"client": sim.AttackerIP, "ttl": "1h"}},
	})
}

func TestALimitOnlyDelaysEveryRead(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	var calls []toolCall
	eachReadSample(t, func(tool tool.Tool, args servertest.Args) { calls = append(calls, toolCall{tool.Name, args}) })
	compareWithNoLimit(t, calls)
}
