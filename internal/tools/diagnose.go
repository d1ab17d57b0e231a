package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// maxFailures bounds a page, each of whose causes costs a search of the audit log.
	maxFailures = 12
	// maxRecounted is how many causes get a request of their own when there are
	// too many errors to read.
	maxRecounted = 6
)

type diagnoseArgs struct {
	Traffic
	tool.Paging
}

type diagnosis struct {
	basis
	Records      int `json:"access_log_records"`
	ServerErrors int `json:"5xx"`
	ClientErrors int `json:"4xx"`
	tool.Page[triage.Failure]
}

func diagnoseErrors(ctx context.Context, call *tool.Call, in diagnoseArgs) (*diagnosis, error) {
	in.Window, in.Limit = in.Resumed(in.Window), min(cmp.Or(in.Limit, maxFailures), maxFailures, call.Limits.MaxItems)
	scope, err := trafficScope(ctx, call, in.Traffic, logs.Day)
	if err != nil {
		return nil, err
	}
	var all logs.Counts
	// Each class has its own sample, or a scanner's 404s would hide an outage.
	var server, client logs.Found[logs.Access]
	err = fanout.All(func() (err error) {
		all, err = call.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{})
		return err
	}, func() (err error) {
		server, err = tenant.Search(ctx, call.View, logs.AccessLogs, scope.Where(logs.Is("status", "5xx")), tenant.OneBatch)
		return err
	}, func() (err error) {
		client, err = tenant.Search(ctx, call.View, logs.AccessLogs, scope.Where(logs.Is("status", "4xx")), tenant.OneBatch)
		return err
	})
	if err != nil {
		return nil, err
	}
	page, err := tool.PaginateIn(call, scope, triage.Failures(slices.Concat(server.Records, client.Records)), in.Paging, func(f triage.Failure) string {
		return fmt.Sprint(f.Namespace, f.LoadBalancer, f.Status, f.Details, f.Cause)
	})
	if err != nil {
		return nil, err
	}
	out := &diagnosis{newBasis(call, scope.Window, server.Query+" "+client.Query, logs.AccessLogs.Source), all.Total, server.Total, client.Total, page}
	out.caveat(all.Total == 0, "there was no traffic at all: if there should be, see get_lb_dns_info and list_certificate_expiry")
	out.caveat(page.Total > 0, "since is when a cause's largest burst began: if it is near the window's start, try a longer one")
	if server.Sampled() || client.Sampled() {
		out.caveat(true, "causes come from the newest %d errors of each class; records and since cover the whole window for the first %d", tenant.OneBatch, maxRecounted)
		eachFailure(call, out.Items[:min(len(out.Items), maxRecounted)], "when the errors began", func(f *triage.Failure) error { return recount(ctx, call, scope.Window, f) })
	}
	eachFailure(call, out.Items, "configuration changes", func(f *triage.Failure) error { return blame(ctx, call, f) })
	return out, nil
}

// eachFailure completes failures side by side. What cannot be read is a gap.
func eachFailure(call *tool.Call, failures []triage.Failure, what string, complete func(*triage.Failure) error) {
	for i, r := range fanout.Map(failures, func(f triage.Failure) (triage.Failure, error) {
		err := complete(&f)
		return f, err
	}) {
		call.Tolerate(r.Item.Namespace, what, r.Err)
		failures[i] = r.Value
	}
}

// recount asks XC how many errors a failure has, and when they began.
func recount(ctx context.Context, call *tool.Call, window logs.Window, f *triage.Failure) error {
	scope := logs.Scope{Namespaces: []string{f.Namespace}, Window: window, Filters: []logs.Filter{
		logs.Is("load_balancer", f.LoadBalancer), logs.Is("status", strconv.Itoa(f.Status)), logs.Like("details", f.Details),
	}}
	step := window.Step(maxPeriods)
	counts, err := call.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{Step: step})
	if len(counts.Timeline) == 0 {
		return err
	}
	f.Records = counts.Total
	if start := triage.Burst(counts.Timeline, step)[0].Start; start.After(window.Start) {
		scope.Window.Start = start
	}
	found, err := logs.AccessLogs.Oldest(ctx, call.XC, scope)
	if call.NoteCoverage(found.Coverage, err); len(found.Records) > 0 {
		first := found.Records[0].Time
		if earliest := counts.Timeline[0].Start; earliest.Add(step).Before(first) {
			first = earliest // to within a step
		}
		f.Date(first, found.Records[0].Time)
	}
	return err
}

// blame gives a failure the configuration changes just before it, in its own
// namespace and in shared, whose objects it may use.
func blame(ctx context.Context, call *tool.Call, f *triage.Failure) error {
	scope := logs.Scope{Namespaces: []string{f.Namespace}, Window: logs.Last(triage.Lead, f.Since), Filters: []logs.Filter{
		logs.AnyOf("method", "PUT", "POST", "DELETE"),
		{Field: "path", Op: logs.NotRegex, Value: ".*/data/namespaces/.*|.*/suggestion"}, // searches and metrics are POSTs too
	}}
	if f.Namespace != "shared" && call.XC.Allows("shared") {
		scope.Namespaces = append(scope.Namespaces, "shared")
	}
	found, err := tenant.Search(ctx, call.View, logs.AuditLogs, scope, tenant.OneBatch)
	call.NoteSample(f.Namespace, "configuration changes", len(found.Records), found.Total)
	f.Blame(found.Records)
	return err
}
