package tools

import (
	"context"
	"slices"
	"strconv"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/triage"
)

const (
	maxFailures = 12
	// maxRecounted is how many causes get a request of their own when there are
	// too many errors to read.
	maxRecounted = 6
)

type diagnosis struct {
	basis
	Records      int              `json:"access_log_records"`
	ServerErrors int              `json:"5xx"`
	ClientErrors int              `json:"4xx"`
	Total        int              `json:"total"`
	Failures     []triage.Failure `json:"items"`
}

func diagnoseErrors(ctx context.Context, env *Env, in Traffic) (*diagnosis, error) {
	scope, err := env.scope(ctx, in, query.Day)
	if err != nil {
		return nil, err
	}
	var all query.Counts
	// Each class has its own sample, or a scanner's 404s would hide an outage.
	var server, client query.Found[query.Access]
	err = fanout.All(func() (err error) {
		all, err = env.count(ctx, query.AccessLogs.Source, scope, query.Breakdown{})
		return err
	}, func() (err error) {
		server, err = search(ctx, env, query.AccessLogs, scope.Where(query.Is("status", "5xx")), oneBatch)
		return err
	}, func() (err error) {
		client, err = search(ctx, env, query.AccessLogs, scope.Where(query.Is("status", "4xx")), oneBatch)
		return err
	})
	if err != nil {
		return nil, err
	}
	failures := triage.Failures(slices.Concat(server.Records, client.Records))
	out := &diagnosis{
		env.basis(scope.Window, server.Query+" "+client.Query, query.AccessLogs.Source),
		all.Total, server.Total, client.Total, len(failures), failures[:min(len(failures), maxFailures)],
	}
	out.caveat(all.Total == 0, "there was no traffic at all: if there should be, see get_lb_dns_info and list_certificate_expiry")
	out.caveat(len(failures) > 0, "since is the first error in the window: if it is near the start, try a longer one")
	if server.Sampled() || client.Sampled() {
		out.caveat(true, "causes come from the newest %d errors of each class; records and since cover the whole window for the first %d", oneBatch, maxRecounted)
		env.recount(ctx, scope.Window, out.Failures[:min(len(failures), maxRecounted)])
	}
	env.addChanges(ctx, out.Failures)
	shorten(env, out, &out.Failures)
	return out, nil
}

// recount asks XC how many errors each failure has, and when the first was.
func (e *Env) recount(ctx context.Context, window query.Window, failures []triage.Failure) {
	for i, r := range fanout.Map(failures, func(f triage.Failure) (query.Found[query.Access], error) {
		found, err := query.AccessLogs.Oldest(ctx, e.XC, query.Scope{Namespaces: []string{f.Namespace}, Window: window, Filters: []query.Filter{
			query.Is("load_balancer", f.LoadBalancer), query.Is("status", strconv.Itoa(f.Status)), query.Like("details", f.Details),
		}})
		e.note(found.Coverage)
		return found, err
	}) {
		e.tolerate(r.Item.Namespace, "when the errors of "+r.Item.LoadBalancer+" began", r.Err)
		if len(r.Value.Records) > 0 {
			failures[i].Records, failures[i].Since = r.Value.Total, r.Value.Records[0].Time
		}
	}
}

// addChanges gives each failure the configuration changes just before it.
func (e *Env) addChanges(ctx context.Context, failures []triage.Failure) {
	for i, r := range fanout.Map(failures, func(f triage.Failure) ([]query.Audit, error) {
		scope := query.Scope{Namespaces: []string{f.Namespace}, Window: query.Last(triage.Lead, f.Since)}
		found, err := search(ctx, e, query.AuditLogs, scope.Where(query.AnyOf("method", "PUT", "POST", "DELETE")), oneBatch)
		return f.ChangesBefore(found.Records), err
	}) {
		e.tolerate(r.Item.Namespace, "configuration changes", r.Err)
		failures[i].Changes = r.Value
	}
}
