package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type endpointArgs struct {
	LoadBalancerArgs
	Category string `json:"category,omitempty" enum:"discovered shadow inventory"`
	tool.Window
	tool.Paging
}

type endpointList struct {
	activity.Endpoints
	tool.Page[activity.Endpoint]
}

func listEndpoints(ctx context.Context, call *tool.Call, in endpointArgs) (endpointList, error) {
	window, err := call.Window(in.Resumed(in.Window), logs.Day)
	if err != nil {
		return endpointList{}, err
	}
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return endpointList{}, err
	}
	report, err := activity.ListEndpoints(ctx, call.XC, lb, in.Category, window)
	if err != nil {
		return endpointList{}, err
	}
	page, err := tool.PaginateIn(call, logs.Scope{Window: window}, report.All, in.Paging, activity.Endpoint.Key)
	return endpointList{report, page}, err
}
