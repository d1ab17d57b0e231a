package investigate

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// clientLogs are a client's newest records in both logs.
type clientLogs struct {
	events  logs.Found[logs.Event]
	records logs.Found[logs.Access]
}

func readLogs(ctx context.Context, view *tenant.View, namespace string, scope logs.Scope) (l clientLogs, err error) {
	readEvents := func() (err error) {
		l.events, err = onEverySite(ctx, view, logs.Events, scope)
		return err
	}
	readAccessLog := func() (err error) {
		l.records, err = onEverySite(ctx, view, logs.AccessLogs, scope)
		view.Tolerate(namespace, "access logs, and so what got through", err)
		return nil
	}
	err = fanout.All(readEvents, readAccessLog)
	return l, err
}

func (l clientLogs) requests() []logs.Request {
	var requests []logs.Request
	for _, a := range l.records.Records {
		requests = append(requests, a.Request)
	}
	for _, e := range l.events.Records {
		requests = append(requests, e.Request)
	}
	return requests
}

// traffic returns all requests to the sites that logged the client.
func (l clientLogs) traffic(window logs.Window) evidence.Traffic {
	var sites []object.Ref
	for _, r := range l.requests() {
		sites = append(sites, r.LoadBalancerRef())
	}
	return evidence.On(window, sites...)
}

// isThroughProxies reports whether there are records, and all are of sites behind a proxy. On any
// other site, a header that names the client may be a forgery.
func (l clientLogs) isThroughProxies(ctx context.Context, view *tenant.View, window logs.Window) bool {
	survey := triage.SurveyOf(ctx, evidence.For(view), l.traffic(window))
	requests := l.requests()
	isDirect := func(r logs.Request) bool { return !survey.Logging(r.Namespace, r.LoadBalancer).Proxied }
	return len(requests) > 0 && !slices.ContainsFunc(requests, isDirect)
}

// onEverySite returns the newest records. If they are not all, it asks again without
// the sites that it has seen, so that a flood on one does not hide the others.
func onEverySite[R evidence.Record](ctx context.Context, view *tenant.View, log logs.Log[R], scope logs.Scope) (logs.Found[R], error) {
	const maxSearches = 4
	all, err := tenant.Search(ctx, view, log, scope, tenant.DeepSample)
	last := all
	for searches := 1; err == nil && last.Sampled() && searches < maxSearches; searches++ {
		var sites []string
		for _, r := range last.Records {
			sites = append(sites, r.Common().LoadBalancer)
		}
		slices.Sort(sites)
		scope = scope.Where(logs.Filter{Field: "load_balancer", Op: logs.NotIn, Value: strings.Join(slices.Compact(sites), ",")})
		last, _ = tenant.Search(ctx, view, log, scope, tenant.DeepSample) // the report is "at least" either way
		all.Records = append(all.Records, last.Records...)
	}
	return all, err
}
