package tools

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/performance"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type performanceArgs struct {
	LoadBalancerArgs
	tool.Window
}

func getPerformance(ctx context.Context, call *tool.Call, in performanceArgs) (performance.Report, error) {
	window, err := call.Window(in.Window, time.Hour)
	if err != nil {
		return performance.Report{}, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return performance.Report{}, err
	}
	return performance.Measure(ctx, call.XC, lb.Ref, window)
}
