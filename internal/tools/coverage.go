package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/coverage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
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
	// followUp is that of the worst site.
	followUp
	// Patch says how to stop an exploit where no signature is known to.
	Patch string `json:"virtual_patch,omitempty"`
	tool.Page[coveredSite]
}

type coveredSite struct {
	coverage.Site
	sameAnswer
	followUp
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
	rows := shareRows(call, out.Sites, func(site coverage.Site, same sameAnswer) coveredSite {
		return coveredSite{Site: site, sameAnswer: same, followUp: nextToEnforce(call, site)}
	})
	if out.Counts[coverage.Enforced] < len(out.Sites) {
		out.followUp = rows[0].followUp
		out.Patch = howToPatch(call)
	}
	scope := logs.Scope{Namespaces: fleet.Namespaces, Window: window}
	out.Page, err = tool.PaginateIn(call, scope, rows, paging, coveredSite.ID)
	out.Total = len(out.Sites)
	out.KeepBrief(call, &out, paging)
	return out, err
}

// howToPatch returns advice rather than a ready call, since only the advisory says what an exploit looks like.
func howToPatch(call *tool.Call) string {
	const start = "Meanwhile a rule can deny the exploit's path, header or parameter, which only its advisory gives: "
	if !call.Offers("plan_add_rule") {
		return start + "a person must add one to a service policy in the XC console."
	}
	return start + "call plan_add_rule with those, action deny (or log, to try it) and load_balancer *."
}

// nextToEnforce returns the next step for the part of a site where the signatures are enforced least.
func nextToEnforce(call *tool.Call, site coverage.Site) followUp {
	lb := map[string]any{"load_balancer": site.ID()}
	worst := site.Parts[0]
	switch {
	case worst.Status == coverage.Enforced:
		return followUp{}
	case worst.Status == coverage.Monitoring:
		firewall := map[string]any{"namespace": worst.Firewall.Namespace, "name": worst.Firewall.Name}
		return firstOffered(call.Next("assess_blocking_readiness", "whether its firewall can start to block", firewall))
	case worst.Status == coverage.Excluded:
		return firstOffered(call.Next("review_exceptions", "whether its exclusions are still needed", lb))
	case worst.Status == coverage.None, site.Kind == catalog.CDNLoadBalancer: // XC reports signature releases only for an HTTP load balancer
		return firstOffered(call.Next("get_lb_security_posture", "what leaves it unprotected, and the fix", lb))
	}
	return firstOffered(call.Next("get_waf_signatures_version", "what is released, and what it stages", lb))
}
