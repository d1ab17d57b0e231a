package tools

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/spike"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const maxSpikeSources = 5

type spikeArgs struct {
	LoadBalancerArgs
	tool.Window
}

type trafficSpike struct {
	spike.Report
	Measures []spikeMeasure `json:"measures,omitempty"`
	followUp
}

// A spikeMeasure is a block or a rate limit that would stop the spike, with the call that plans it.
type spikeMeasure struct {
	*spike.Measure
	Plan *tool.Next `json:"plan,omitempty"`
}

// measureTTL is how long a suggested block lasts.
const measureTTL = "1h"

func analyzeSpike(ctx context.Context, call *tool.Call, in spikeArgs) (trafficSpike, error) {
	window, err := call.Window(in.Window, 6*time.Hour)
	if err != nil {
		return trafficSpike{}, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return trafficSpike{}, err
	}
	report, err := spike.Analyze(ctx, call.View, lb, window, func(ctx context.Context, m *spike.Measure) (plan.Assessment, error) {
		return assessMeasure(ctx, call, lb.Ref, m)
	})
	out := trafficSpike{Report: report}
	if err != nil || report.Spike == nil {
		return out, err
	}
	for _, m := range report.Measures {
		out.Measures = append(out.Measures, spikeMeasure{Measure: m, Plan: planMeasure(call, lb.Ref, m, noReason)})
	}
	out.Next = nextAfterSpike(call, lb.Ref, report)
	if out.Next == nil {
		out.NoNext = "No call on this server would stop it or tell more, so a person must choose a measure in the XC console if one is needed."
	}
	for field, sources := range out.Who {
		out.Who[field] = tool.First(call, sources, maxSpikeSources)
	}
	return out, nil
}

func nextAfterSpike(call *tool.Call, lb object.Ref, report spike.Report) *tool.Next {
	window := report.Window
	longer := min(4*window.Length(), call.Limits.MaxWindow)
	if report.BeganEarlier && longer > window.Length() {
		return call.Next("analyze_traffic_spike", "when it began", map[string]any{
			"namespace": lb.Namespace, "load_balancer": lb.Name, "start": logs.Stamp(window.End.Add(-longer)), "end": logs.Stamp(window.End),
		})
	}
	var planIt, investigate *tool.Next
	if report.Recommended != nil {
		planIt = planMeasure(call, lb, report.Recommended, "the narrowest measure")
	}
	if report.LargestAddress != "" {
		investigate = call.Next("investigate_client", "what the largest client did", map[string]any{
			"namespace": lb.Namespace, "ip": report.LargestAddress, "start": logs.Stamp(window.Start), "end": logs.Stamp(window.End),
		})
	}
	return cmp.Or(planIt, investigate)
}

// planMeasure returns the call that plans a measure, or nil if its tool is not offered.
func planMeasure(call *tool.Call, lb object.Ref, m *spike.Measure, why string) *tool.Next {
	arguments := map[string]any{"namespace": lb.Namespace, "load_balancer": lb.Name}
	if m.Limit == 0 {
		arguments["client"] = strings.Join(m.Block, ",")
		arguments["ttl"] = measureTTL
		return call.Next("plan_block_client", why, arguments)
	}
	arguments["limit"] = m.Limit
	arguments["per"] = "minute"
	if m.Path != "" {
		arguments["path"] = m.Path
	}
	return call.Next("plan_set_rate_limit", why, arguments)
}

// assessMeasure drafts what the call of [planMeasure] would, and assesses it as a plan
// is assessed. Nothing is stored.
func assessMeasure(ctx context.Context, call *tool.Call, lb object.Ref, m *spike.Measure) (plan.Assessment, error) {
	var drafts []*edit.Draft
	var err error
	if m.Limit == 0 {
		clients := tool.List(strings.Join(m.Block, ","))
		drafts, err = planBlockClient(ctx, call, blockArgs{Namespace: lb.Namespace, LoadBalancer: tool.List(lb.Name), Client: clients, TTL: measureTTL})
	} else {
		drafts, err = planSetRateLimit(ctx, call, rateLimitArgs{Namespace: lb.Namespace, LoadBalancer: tool.List(lb.Name), Limit: m.Limit, Per: "minute", Path: m.Path})
	}
	if err != nil {
		return plan.Assessment{}, err
	}
	change := risk.Change{View: call.View, Guarantees: call.Guarantees, OwnRecords: plan.RecordsOf(ctx, call.Plans, call.User)}
	for _, d := range drafts {
		change.Drafts = append(change.Drafts, d.Draft)
	}
	return risk.Assess(ctx, change), nil
}
