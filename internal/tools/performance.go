package tools

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type performanceArgs struct {
	LoadBalancerArgs
	tool.Window
}

func getPerformance(ctx context.Context, call *tool.Call, in performanceArgs) (activity.Performance, error) {
	window, err := call.Window(in.Window, time.Hour)
	if err != nil {
		return activity.Performance{}, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return activity.Performance{}, err
	}
	return activity.MeasurePerformance(ctx, call.XC, lb.Ref, window)
}
