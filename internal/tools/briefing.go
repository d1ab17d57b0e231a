package tools

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/briefing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type briefingArgs struct {
	FleetArgs
	tool.Window
}

type briefingResult struct {
	Summary  string          `json:"summary"`
	Findings []listedFinding `json:"findings"`
	// Omitted counts the lesser findings of each kind that there was no room for.
	Omitted map[briefing.Kind]int `json:"omitted_findings,omitempty"`
	briefing.Background
}

type listedFinding struct {
	briefing.Finding
	followUp
}

func securityBriefing(ctx context.Context, call *tool.Call, in briefingArgs) (out briefingResult, err error) {
	window, err := call.Window(in.Window, logs.Day)
	if err != nil {
		return out, err
	}
	fleet, err := call.Select(ctx, in.Namespace, in.LoadBalancer.Items())
	if err != nil {
		return out, err
	}
	report, err := briefing.Make(ctx, call.View, fleet, window, call.Guarantees, plansOf(call))
	if err != nil {
		return out, err
	}
	// Fewer of each kind are listed until the result is short enough.
	for _, perKind := range []int{5, 2, 1} {
		out = listFindings(ctx, call, report, perKind)
		if call.IsBrief(out) {
			break
		}
	}
	return out, nil
}

// listFindings lists the worst few findings of each kind, and counts the rest.
func listFindings(ctx context.Context, call *tool.Call, report briefing.Briefing, perKind int) briefingResult {
	out := briefingResult{Summary: report.Summary, Findings: []listedFinding{}, Omitted: map[briefing.Kind]int{}, Background: report.Background}
	listed := map[briefing.Kind]int{}
	for _, f := range report.Findings {
		if listed[f.Kind] == perKind && !call.Whole {
			out.Omitted[f.Kind]++
			continue
		}
		listed[f.Kind]++
		next := firstOffered(protectSignIn(ctx, call, f), nextAfterFinding(call, f, report.Window))
		item := listedFinding{Finding: f, followUp: next}
		if item.Next == nil && f.Kind == briefing.UnknownGuarantee {
			item.NoNext = "A person must add what is missing to the guarantees file, or give access to what could not be read."
		}
		out.Findings = append(out.Findings, item)
	}
	return out
}

// protectSignIn returns the plan that slows down the guessing of passwords: a rate limit if one
// would stop the guessers, and otherwise a challenge. It is nil if the finding is about something
// else, or the site has that measure already or cannot take it.
func protectSignIn(ctx context.Context, call *tool.Call, f briefing.Finding) *tool.Next {
	abuse := f.SignIns
	if abuse == nil || !ruleCanName(abuse.Path) {
		return nil
	}
	site, err := call.Site(ctx, f.About)
	if err != nil || len(site.Spec.Domains) == 0 {
		return nil // the finding then leads to its largest client, if it names one
	}
	path := string(abuse.Path)
	today := site.Decide(waap.Request{Domain: site.Spec.Domains[0], Method: "POST", Path: path}, call.Now)
	arguments := map[string]any{"load_balancer": site.ID(), "method": "POST", "path": path}

	if abuse.Limit.Requests == 0 {
		if _, challenged := today.Challenged(); challenged {
			return nil
		}
		arguments["action"] = edit.Challenge
		arguments["ttl"] = "24h"
		const why = "a rate limit would miss clients that are many, slow or behind a proxy; it is high risk if customers sign in there, and apps that are not browsers will fail a challenge"
		return followUpOnSite(call, site.Ref, "plan_add_rule", why, arguments).Next
	}

	if today.Step(waap.RateLimits).Result != waap.Passes || site.Spec.RateLimit.Limiter != nil || len(site.Spec.RateLimit.Own.Policies) > 0 {
		return nil
	}
	arguments["limit"] = abuse.Limit.Requests
	arguments["per"] = "minute"
	if abuse.Limit.Per == time.Hour {
		arguments["per"] = "hour"
	}
	why := "its impact shows whom it would limit"
	if !abuse.FailuresShow {
		why += "; expect high risk, since the site answers these clients as it answers customers"
	}
	return followUpOnSite(call, site.Ref, "plan_set_rate_limit", why, arguments).Next
}

// nextAfterFinding returns the call that looks closer at a finding, or nil if there is none.
func nextAfterFinding(call *tool.Call, f briefing.Finding, window logs.Window) *tool.Next {
	namespace := map[string]any{}
	if f.About.Namespace != "" {
		namespace["namespace"] = f.About.Namespace
	}
	site := map[string]any{}
	if f.About.Name != "" {
		site["load_balancer"] = f.About.ID()
	}
	inWindow := func(arguments map[string]any) map[string]any {
		arguments = maps.Clone(arguments)
		arguments["start"] = logs.Stamp(window.Start)
		if window.End.Before(call.Now) {
			arguments["end"] = logs.Stamp(window.End)
		}
		return arguments
	}
	var investigate, explain *tool.Next
	if _, err := parse.Addr(f.Client); err == nil {
		investigate = call.Next("investigate_client", noReason, inWindow(map[string]any{"ip": f.Client}))
	}
	if f.RequestID != "" {
		explain = call.Next("explain_request", noReason, map[string]any{"request_id": f.RequestID, "namespace": f.About.Namespace})
	}

	switch f.Kind {
	case briefing.ChangeUndone:
		sinceApplied := map[string]any{"namespace": f.About.Namespace, "start": logs.Stamp(sinceWithinLimit(call, f.Since))}
		return call.Next("what_changed", "to see the change and who overwrote it", sinceApplied)
	case briefing.Unprotected, briefing.GotThrough, briefing.LoginAbuse:
		return cmp.Or(investigate, call.Next("get_lb_security_posture", noReason, site))
	case briefing.FalsePositive, briefing.CustomersBlocked, briefing.CustomersRateLimited:
		return cmp.Or(explain, investigate)
	case briefing.Flood:
		return call.Next("analyze_traffic_spike", noReason, inWindow(site))
	case briefing.ServerErrors:
		return call.Next("diagnose_errors", noReason, inWindow(site))
	case briefing.TrafficGone:
		return cmp.Or(call.Next("what_changed", noReason, site), call.Next("get_lb_dns_info", noReason, site))
	case briefing.BrokenGuarantee:
		return cmp.Or(explain, call.Next("what_changed", noReason, site))
	case briefing.UnknownGuarantee:
		return explain
	case briefing.Certificate:
		return call.Next("list_certificate_expiry", noReason, namespace)
	case briefing.Alert:
		return call.Next("list_alerts", noReason, namespace)
	case briefing.ExpiringRule:
		return call.Next("review_exceptions", noReason, site)
	default:
		return call.Next("what_changed", noReason, inWindow(namespace))
	}
}

// sinceWithinLimit returns the start of a window that holds a past time, or else of the longest that is allowed.
func sinceWithinLimit(call *tool.Call, at time.Time) time.Time {
	const margin = time.Hour // so that the call still works a little later
	earliest := call.Now.Add(margin - call.Limits.MaxWindow)
	start := at.Add(-time.Minute)
	if start.Before(earliest) {
		return earliest
	}
	return start
}
