package tools

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/spike"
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
	Next     *tool.Next     `json:"next,omitempty"`
}

type spikeMeasure struct {
	spike.Measure
	Plan *tool.Next `json:"plan,omitempty"`
}

func analyzeSpike(ctx context.Context, call *tool.Call, in spikeArgs) (out trafficSpike, err error) {
	window, err := call.Window(in.Window, 6*time.Hour)
	if err != nil {
		return out, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return out, err
	}
	if out.Report, err = spike.Analyze(ctx, call.View, lb, window); err != nil || out.Spike == nil {
		return out, err
	}
	for _, m := range out.Spike.Measures {
		out.Measures = append(out.Measures, spikeMeasure{m, planMeasure(call, lb.Ref, m, "")})
	}
	if out.Verdict == spike.Ongoing && out.Recommended != nil {
		out.Next = planMeasure(call, lb.Ref, *out.Recommended, "the narrowest measure; a plan calls every client that was served ordinary, and so these too")
	}
	if longer := min(4*window.Length(), call.Limits.MaxWindow); out.BeganEarlier && longer > window.Length() {
		out.Next = call.Next("analyze_traffic_spike", "when it began", map[string]any{
			"namespace": lb.Namespace, "load_balancer": lb.Name, "start": logs.Stamp(window.End.Add(-longer)), "end": logs.Stamp(window.End),
		})
	}
	if addresses := out.Who[spike.Address]; len(addresses) > 0 {
		out.Next = cmp.Or(out.Next, call.Next("investigate_client", "what the largest client did", map[string]any{
			"namespace": lb.Namespace, "ip": string(addresses[0].Value), "start": logs.Stamp(window.Start), "end": logs.Stamp(window.End),
		}))
	}
	for field, sources := range out.Who {
		out.Who[field] = tool.First(call, sources, maxSpikeSources)
	}
	return out, nil
}

func planMeasure(call *tool.Call, lb object.Ref, m spike.Measure, why string) *tool.Next {
	arguments := map[string]any{"namespace": lb.Namespace, "load_balancer": lb.Name}
	if m.Limit == 0 {
		arguments["client"], arguments["ttl"] = strings.Join(m.Block, ","), "1h"
		return call.Next("plan_block_client", why, arguments)
	}
	arguments["limit"], arguments["per"] = m.Limit, "minute"
	if m.Path != "" {
		arguments["path"] = m.Path
	}
	return call.Next("plan_set_rate_limit", why, arguments)
}
