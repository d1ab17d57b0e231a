package tools_test

import (
	"fmt"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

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
	text     string
	took     time.Duration
	requests []sim.Request
}

// randomParts differ from one run to the next.
var randomParts = regexp.MustCompile(`plan_[a-z0-9]{26}|"expires\w*":"[^"]*"`)

// answersUnder makes the calls on the sample company and 48 more teams, each with a site
// that the attacker visited. Each call starts at a fixed time, on a rested tenant.
func answersUnder(t *testing.T, limit sim.APILimit, calls []toolCall) (answers []timedAnswer) {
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
		tenant.SetLimit(limit)
		s := servertest.New(t, tenant, servertest.InProcess, servertest.Namespaces(namespaces...))
		for _, call := range calls {
			const apart = 10 * time.Minute
			tenant.ResetRequests()
			start := time.Now()
			text, _ := s.Patiently(call.tool, call.args)
			answers = append(answers, timedAnswer{randomParts.ReplaceAllString(text, ""), time.Since(start), tenant.Requests()})
			time.Sleep(apart - time.Since(start))
		}
	})
	return answers
}

// compareWithNoLimit wants the same answers under the limit, in little more than the
// time that its endpoints need, with few requests refused.
func compareWithNoLimit(t *testing.T, limit sim.APILimit, calls []toolCall) {
	free := answersUnder(t, sim.APILimit{}, calls)
	for i, limited := range answersUnder(t, limit, calls) {
		if diff := cmp.Diff(gjson.Parse(free[i].text).Value(), gjson.Parse(limited.text).Value()); diff != "" || len(free[i].text) != len(limited.text) {
			t.Errorf("%v answers differently (-no limit +limit):\n%s\n%.300s", calls[i], diff, limited.text)
		}
		perEndpoint := map[catalog.Op]int{}
		busiest := limit.Burst
		for _, request := range free[i].requests {
			perEndpoint[request.Op]++
			busiest = max(busiest, perEndpoint[request.Op])
		}
		least := free[i].took + time.Duration(busiest-limit.Burst)*time.Minute/time.Duration(limit.PerMinute)
		refused := len(limited.requests) - len(free[i].requests)
		t.Logf("%v: %v, at least %v, free %v; %d of %d requests refused %v", calls[i], limited.took, least, free[i].took, refused, len(limited.requests), perEndpoint)
		if limited.took > least*5/4 || refused*10 > len(limited.requests) {
			t.Errorf("%v is too slow, or is refused too often", calls[i])
		}
	}
}

func TestALimitOnlyDelaysTheDailyJobs(t *testing.T) {
	compareWithNoLimit(t, sim.TypicalLimit, []toolCall{
		{briefingTool, nil},
		{"plan_block_client", servertest.Args{"client": sim.AttackerIP, "ttl": "1h"}},
	})
}

func TestALimitOnlyDelaysEveryRead(t *testing.T) {
	slowtest.Skip(t)
	var calls []toolCall
	eachReadSample(t, func(tool tool.Tool, args servertest.Args) { calls = append(calls, toolCall{tool.Name, args}) })
	compareWithNoLimit(t, sim.TypicalLimit, calls)
}
