package tools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxFailures is the largest page. Each failure on it costs a search of the audit log.
const maxFailures = 12

type diagnoseArgs struct {
	Traffic
	tool.Paging
}

type diagnosed struct {
	searchInfo
	activity.Errors
	tool.Page[activity.Failure]
}

func diagnoseErrors(ctx context.Context, call *tool.Call, in diagnoseArgs) (*diagnosed, error) {
	in.Window = in.Resumed(in.Window)
	if !call.Whole {
		in.Limit = min(cmp.Or(in.Limit, maxFailures), maxFailures, call.Limits.MaxItems)
	}
	scope, err := trafficScope(ctx, call, in.Traffic, logs.Day)
	if err != nil {
		return nil, err
	}
	found, err := activity.FindErrors(ctx, call.View, scope)
	if err != nil {
		return nil, err
	}
	page, err := tool.PaginateIn(call, scope, found.Failures, in.Paging, func(f activity.Failure) string {
		return fmt.Sprint(f.Namespace, f.LoadBalancer, f.Status, f.Details, f.Cause)
	})
	if err != nil {
		return nil, err
	}
	found.AddOnsets(ctx, call.View, page.Items)
	out := &diagnosed{newSearchInfo(call, scope.Window, found.Query, logs.AccessLogs.Source), found, page}
	out.caveatIf(found.Records == 0, "there was no traffic at all: if there should be, see get_lb_dns_info and list_certificate_expiry")
	out.caveatIf(page.Total > 0, "the field since says when a cause's largest burst began: if that is near the window's start, try a longer window")
	out.caveatIf(found.Sampled, "causes come from the newest %d errors of each class; for the first %d causes, the fields requests and since cover the whole window", tenant.OneBatch, activity.MaxRecounted)
	return out, nil
}
