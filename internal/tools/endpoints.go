package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type endpointArgs struct {
	LoadBalancerArgs
	Category string `json:"category,omitempty" enum:"discovered shadow inventory"`
	tool.Window
	tool.Paging
}

type endpointList struct {
	activity.Endpoints
	tool.Page[listedEndpoint]
}

type listedEndpoint struct {
	activity.Endpoint
	followUp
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
	list := endpointList{Endpoints: report}
	var rows []listedEndpoint
	for _, e := range report.All {
		rows = append(rows, listedEndpoint{e, suggestDenyIfShadow(call, lb.Ref, e)})
	}
	list.Page, err = tool.PaginateIn(call, logs.Scope{Window: window}, rows, in.Paging, listedEndpoint.Key)
	list.KeepBrief(call, &list, in.Paging)
	return list, err
}

// suggestDenyIfShadow suggests a rule that denies a shadow endpoint: one that gets traffic, and
// is not in the API definition. Any other endpoint needs no follow-up.
func suggestDenyIfShadow(call *tool.Call, site object.Ref, e activity.Endpoint) followUp {
	if !e.IsShadow() {
		return followUp{}
	}
	if !ruleCanName(e.Template()) || !slices.Contains(usualMethods, e.Method) {
		return followUp{NoNext: "No rule can name this method and path as they are, so a person must choose what to deny."}
	}
	arguments := map[string]any{"action": edit.Deny, "load_balancer": site.ID(), "method": e.Method, "path": string(e.Template())}
	return followUpOnSite(call, site, "plan_add_rule", "if it should not be reachable; the impact shows who uses it", arguments)
}

var usualMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
