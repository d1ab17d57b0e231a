package activity

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// MaxRecounted is how many failures get a request of their own when there are too
	// many errors to read.
	MaxRecounted = 6
	// burstPeriods is how finely a window is divided to find where a burst began.
	burstPeriods = 300
	// readOnlyPostPaths matches the paths of searches, metrics and suggestions, which are POSTs too.
	// Under /public, a record has the route of F5's handler, without /api/data.
	readOnlyPostPaths = ".*/data/namespaces/.*|.*/suggestion|.*/public/namespaces/[^/]+/(app_security|access_logs|audit_logs|graph|[^/]+/metrics).*"
)

// Errors are the 4xx and 5xx answers of a scope.
type Errors struct {
	Records int `json:"access_log_records"`
	// The rest count the requests that the records stand for.
	Requests     int `json:"requests"`
	ServerErrors int `json:"5xx"`
	ClientErrors int `json:"4xx"`
	// AtLeast says that some records had no known sampling rate, and count once.
	AtLeast bool `json:"at_least,omitempty"`

	// Failures are the errors grouped by reason, which [Errors.AddOnsets] completes.
	Failures []Failure `json:"-"`
	Query    string    `json:"-"`
	// Sampled says that there were too many to read, so that Failures come from the newest.
	Sampled bool `json:"-"`

	window logs.Window
}

// FindErrors groups the errors of a scope by reason.
func FindErrors(ctx context.Context, view *tenant.View, scope logs.Scope) (Errors, error) {
	var all logs.Requests
	// Each class has its own sample, or a scanner's 404s would hide an outage.
	var server, client logs.Found[logs.Access]
	countAll := func() (err error) {
		all, err = view.CountRequests(ctx, scope, logs.Breakdown{By: []string{"status"}})
		return err
	}
	readServerErrors := func() (err error) {
		server, err = tenant.Search(ctx, view, logs.AccessLogs, scope.Where(logs.Is("status", "5xx")), tenant.OneBatch)
		return err
	}
	readClientErrors := func() (err error) {
		client, err = tenant.Search(ctx, view, logs.AccessLogs, scope.Where(logs.Is("status", "4xx")), tenant.OneBatch)
		return err
	}
	err := fanout.All(countAll, readServerErrors, readClientErrors)
	byClass := map[string]int{}
	for _, g := range all.Groups["status"] {
		firstDigit := fmt.Sprintf("%.1s", g.Value)
		byClass[firstDigit] += g.Count
	}
	return Errors{
		Records: all.Records, Requests: all.Total, ServerErrors: byClass["5"], ClientErrors: byClass["4"], AtLeast: all.AtLeast,
		Failures: Failures(slices.Concat(server.Records, client.Records)),
		Query:    server.Query + " " + client.Query, Sampled: server.Sampled() || client.Sampled(), window: scope.Window,
	}, err
}

// AddOnsets gives some of the failures their beginning and the changes before it. Each costs
// a search of the audit log, so it is for those that will be shown.
func (e Errors) AddOnsets(ctx context.Context, view *tenant.View, failures []Failure) {
	if e.Sampled {
		eachFailure(view, failures[:min(len(failures), MaxRecounted)], "when the errors began", func(f *Failure) error { return recount(ctx, view, e.window, f) })
	}
	eachFailure(view, failures, "configuration changes", func(f *Failure) error { return findRecentChanges(ctx, view, f) })
}

// eachFailure completes failures concurrently. What cannot be read is a gap.
func eachFailure(view *tenant.View, failures []Failure, what string, complete func(*Failure) error) {
	results := fanout.Map(failures, func(f Failure) (Failure, error) {
		err := complete(&f)
		return f, err
	})
	for i, r := range results {
		view.Tolerate(r.Item.Namespace, what, r.Err)
		failures[i] = r.Value
	}
}

// recount asks XC how many errors a failure has, and when they began.
func recount(ctx context.Context, view *tenant.View, window logs.Window, f *Failure) error {
	scope := logs.Scope{Namespaces: []string{f.Namespace}, Window: window, Filters: f.filters()}
	counts, err := view.CountRequests(ctx, scope, logs.Breakdown{Step: window.Step(burstPeriods)})
	if len(counts.Timeline) == 0 {
		return err
	}
	f.Records = counts.Records
	f.Requests = counts.Total
	start := Burst(counts.Timeline, counts.Step)[0].Start
	if start.After(window.Start) {
		scope.Window.Start = start
	}
	found, err := logs.AccessLogs.Oldest(ctx, view.XC, scope)
	view.NoteCoverage(found.Coverage, err)
	if len(found.Records) > 0 {
		first := found.Records[0].Time
		earliest := counts.Timeline[0].Start
		if earliest.Add(counts.Step).Before(first) {
			first = earliest // to within a step
		}
		f.SetStart(first, found.Records[0].Time)
	}
	return err
}

// findRecentChanges gives a failure the configuration changes just before it, in its own
// namespace and in shared, whose objects it may use.
func findRecentChanges(ctx context.Context, view *tenant.View, f *Failure) error {
	scope := logs.Scope{Namespaces: []string{f.Namespace}, Window: logs.Last(ChangeLookback, f.Since), Filters: []logs.Filter{
		logs.AnyOf("method", "PUT", "POST", "DELETE"),
		{Field: "path", Op: logs.NotRegex, Value: readOnlyPostPaths},
	}}
	if f.Namespace != "shared" && view.XC.Allows("shared") {
		scope.Namespaces = append(scope.Namespaces, "shared")
	}
	found, err := tenant.Search(ctx, view, logs.AuditLogs, scope, tenant.OneBatch)
	view.NoteSample(f.Namespace, "configuration changes", len(found.Records), found.Total)
	f.SetRecentChanges(found.Records)
	return err
}
