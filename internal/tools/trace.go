package tools

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type traceArgs struct {
	trace.Described
	RequestID    string `json:"request_id,omitempty" jsonschema:"In place of url: a logged request"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
	LoadBalancer string `json:"load_balancer,omitempty" jsonschema:"Only if several serve the host"`
	PlanID       string `json:"plan_id,omitempty" jsonschema:"As if this open plan were applied"`
}

type traced struct {
	Summary string `json:"summary"`
	trace.Trace
	followUp
	// LoggedAt is when a logged request was sent. The trace is of today's configuration.
	LoggedAt time.Time `json:"logged_at,omitzero"`
	// Agreement says whether the trace agrees with what XC did with a logged request, if they can be compared.
	Agreement waap.Agreement `json:"agreement,omitzero"`
}

func traceRequest(ctx context.Context, call *tool.Call, in traceArgs) (traced, error) {
	if (in.URL == "") == (in.RequestID == "") {
		return traced{}, fault.Invalid("give either url or request_id").Then("url traces a request that you describe, and request_id one that XC logged")
	}
	if err := call.AssumeApplied(ctx, in.PlanID); err != nil {
		return traced{}, err
	}
	if in.RequestID != "" {
		return traceLogged(ctx, call, in)
	}
	request, err := in.Request()
	if err != nil {
		return traced{}, err
	}
	site, err := siteServing(ctx, call, in, request)
	if err != nil {
		return traced{}, err
	}
	call.SetTarget(site.Ref)
	if site.Err == nil && waap.DomainFit(site.Spec.Domains, request.Domain) == 0 {
		return traced{}, fault.Invalid("%s does not serve %.100q", site.Ref, request.Domain).Then("leave load_balancer out")
	}
	if err := trace.CheckListener(site, request); err != nil {
		return traced{}, err
	}
	return traceThrough(call, in, site, trace.AsSeenBy(site, request)), nil
}

// traceThrough traces a request through a site, and suggests what to call next.
func traceThrough(call *tool.Call, in traceArgs, site *waap.Site, request waap.Request) traced {
	t := trace.Of(site, request, call.Now)
	out := traced{Summary: t.Conclusion(), Trace: t}
	if in.PlanID == "" { // a follow-up would be about rules that do not exist yet
		out.followUp = followUpOfTrace(call, in, site, request, t)
	}
	return out
}

// followUpOfTrace suggests the next call for a request that is denied, or that no WAF would stop.
func followUpOfTrace(call *tool.Call, in traceArgs, site *waap.Site, request waap.Request, t trace.Trace) followUp {
	if t.DecidedBy == nil {
		if t.WAF == waap.WAFBlocking {
			return followUp{}
		}
		return firstOffered(call.Next("get_lb_security_posture", "why no WAF would block it, and the fix", forSite(site.Ref)))
	}
	var explainIt, readRule *tool.Next
	if in.RequestID != "" {
		explainIt = call.Next("explain_request", "whether it is an attack", map[string]any{"request_id": in.RequestID, "namespace": site.Namespace})
	}
	rule := t.DecidedBy.At
	if rule.Kind == catalog.ServicePolicy && !waap.IsBuiltInPolicy(rule.Name) {
		readRule = readPolicy(call, rule.Ref)
	}
	switch t.DecidedBy.Control {
	case waap.ServicePolicies:
		return firstOffered(letIn(call, site, request), readRule, call.Next("get_active_service_policies", noReason, forSite(site.Ref)))
	case waap.BlockedClients, waap.DDoSRules:
		return firstOffered(call.Next("review_exceptions", "the block, and the call that removes it", forSite(site.Ref)))
	}
	if explainIt == nil {
		return followUp{NoNext: "No tool here edits what denies it, so if that is wrong a person must change it in the XC console."}
	}
	return firstOffered(explainIt)
}

// siteServing returns the site that the caller named, or else the one that serves the request's host.
func siteServing(ctx context.Context, call *tool.Call, in traceArgs, request waap.Request) (*waap.Site, error) {
	if in.LoadBalancer != "" {
		return call.FindSite(ctx, in.Namespace, in.LoadBalancer)
	}
	lb, err := call.FindServing(ctx, in.Namespace, request)
	if err != nil {
		return nil, err
	}
	return call.Site(ctx, lb.Ref)
}

func traceLogged(ctx context.Context, call *tool.Call, in traceArgs) (traced, error) {
	records, request, err := findLogged(ctx, call, in.Namespace, in.RequestID)
	if err != nil {
		return traced{}, err
	}
	// A plan's author chooses its rules, and could work out a masked token from which of them match.
	//guard:trace-oracle in.PlanID != "" => false
	if in.PlanID != "" {
		request = trace.HideValues(trace.HideTokens(request))
	}
	request, err = in.ApplyTo(request)
	if err != nil {
		return traced{}, err
	}
	call.SetTarget(records[0].LoadBalancerRef())
	site, err := call.Site(ctx, call.Target())
	if err != nil {
		return traced{}, err
	}
	out := traceThrough(call, in, site, request)
	out.LoggedAt = records[0].Time
	if in.PlanID == "" {
		for _, record := range records {
			trace.Grade(&out.Agreement, site, record)
		}
	}
	return out, nil
}

// findLogged returns the records of one request, from its events or else its access log.
func findLogged(ctx context.Context, call *tool.Call, namespace, id string) (records []logs.Request, request waap.Request, err error) {
	search, err := call.SearchRequest(namespace, id)
	if err != nil {
		return nil, request, err
	}
	events := tenant.LookIn(ctx, search, logs.Events).Records
	if len(events) > 0 {
		request = trace.FromEvents(events...)
		for _, e := range events {
			records = append(records, e.Request)
		}
	} else {
		for _, a := range tenant.LookIn(ctx, search, logs.AccessLogs).Records {
			records = append(records, a.Request)
			request = trace.FromAccess(a)
		}
	}
	if len(records) == 0 {
		return nil, request, search.NotFound(ctx)
	}
	// A client can choose its own request ID, so an attack may have the same ID as a customer's request.
	first := records[0]
	differs := func(r logs.Request) bool {
		return r.IP != first.IP || r.RawPath() != first.RawPath() || r.Method != first.Method || r.LoadBalancerRef() != first.LoadBalancerRef()
	}
	if slices.ContainsFunc(records, differs) {
		return nil, request, fault.New(fault.Conflict, "several different requests have this ID").Then("see explain_request, and trace the one that you mean by url")
	}
	return records, request, nil
}
