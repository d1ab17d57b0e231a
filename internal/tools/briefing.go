package tools

import (
	"cmp"
	"context"
	"maps"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/briefing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/parse"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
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
	Next *tool.Next `json:"next,omitempty"`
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
	whole, err := briefing.Make(ctx, call.View, fleet, window, call.Guarantees)
	if err != nil {
		return out, err
	}
	for _, perKind := range []int{5, 2, 1} {
		out = briefingResult{whole.Summary, []listedFinding{}, map[briefing.Kind]int{}, whole.Background}
		listed := map[briefing.Kind]int{}
		for _, f := range whole.Findings {
			if listed[f.Kind]++; listed[f.Kind] > perKind && !call.Whole {
				out.Omitted[f.Kind]++
			} else {
				out.Findings = append(out.Findings, listedFinding{f, nextAfterFinding(call, f, window)})
			}
		}
		if call.Fits(out) {
			break
		}
	}
	return out, nil
}

// nextAfterFinding returns the call that looks closer at a finding.
func nextAfterFinding(call *tool.Call, f briefing.Finding, window logs.Window) *tool.Next {
	namespace, site := map[string]any{}, map[string]any{}
	if f.About.Namespace != "" {
		namespace["namespace"] = f.About.Namespace
	}
	if f.About.Name != "" {
		site["load_balancer"] = f.About.ID()
	}
	during := func(arguments map[string]any) map[string]any {
		arguments = maps.Clone(arguments)
		if arguments["start"] = logs.Stamp(window.Start); window.End.Before(call.Now) {
			arguments["end"] = logs.Stamp(window.End)
		}
		return arguments
	}
	switch f.Kind {
	case briefing.Unprotected, briefing.GotThrough:
		if _, err := parse.Addr(f.Client); err != nil {
			return call.Next("get_lb_security_posture", "", site)
		}
		return cmp.Or(call.Next("investigate_client", "", during(map[string]any{"ip": f.Client})), call.Next("get_lb_security_posture", "", site))
	case briefing.FalsePositive:
		return call.Next("explain_request", "", map[string]any{"request_id": f.RequestID, "namespace": f.About.Namespace})
	case briefing.ServerErrors:
		return call.Next("diagnose_errors", "", during(site))
	case briefing.BrokenGuarantee:
		return call.Next("what_changed", "", site)
	case briefing.UnknownGuarantee:
		return nil // it says what the file lacks, or what could not be read
	case briefing.Certificate:
		return call.Next("list_certificate_expiry", "", namespace)
	case briefing.Alert:
		return call.Next("list_alerts", "", namespace)
	case briefing.ExpiringRule:
		return call.Next("review_exceptions", "", site)
	default:
		return call.Next("what_changed", "", during(namespace))
	}
}
