package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/coverage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type coverageArgs struct {
	Signatures tool.List `json:"signatures" jsonschema:"Ids, or text such as a CVE, with commas"`
	FleetArgs
	tool.Window
	Cursor string `json:"cursor,omitempty"`
}

type signatureCoverage struct {
	coverage.Report
	Next *tool.Next `json:"next,omitempty"`
	tool.Page[coverage.Site]
}

func checkCoverage(ctx context.Context, call *tool.Call, in coverageArgs) (out signatureCoverage, err error) {
	paging := tool.Paging{Cursor: in.Cursor}
	window, err := call.Window(paging.Resumed(in.Window), evidence.Lookback)
	if err != nil {
		return out, err
	}
	fleet, err := call.Select(ctx, in.Namespace, in.LoadBalancer.Items())
	if err != nil {
		return out, err
	}
	out.Report, err = coverage.Check(ctx, call.View, fleet, in.Signatures.Items(), window)
	if err != nil {
		return out, err
	}
	if len(out.Sites) > 0 {
		out.Next = towardsEnforcing(call, out.Sites[0])
	}
	scope := logs.Scope{Namespaces: fleet.Namespaces, Window: window}
	out.Page, err = tool.PaginateIn(call, scope, out.Sites, paging, coverage.Site.ID)
	return out, err
}

// towardsEnforcing returns the next step for a site's worst part.
func towardsEnforcing(call *tool.Call, site coverage.Site) *tool.Next {
	lb := map[string]any{"load_balancer": site.ID()}
	switch worst := site.Parts[0]; worst.Status {
	case coverage.Enforced:
		return nil
	case coverage.Monitoring:
		return call.Next("assess_blocking_readiness", "whether its firewall can start to block", map[string]any{"namespace": worst.Firewall.Namespace, "name": worst.Firewall.Name})
	case coverage.Excluded:
		return call.Next("review_exceptions", "whether its exclusions are still needed", lb)
	case coverage.None:
		return call.Next("get_lb_security_posture", "what leaves it unprotected, and the fix", lb)
	default:
		return call.Next("get_waf_signatures_version", "what is released, and what it stages", lb)
	}
}
