package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

func getPosture(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (posture.Report, error) {
	lb, err := call.FindAnyLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return posture.Report{}, err
	}
	site, err := call.WholeSite(ctx, lb.Ref)
	if err != nil {
		return posture.Report{}, err
	}
	var report posture.Report
	for _, perCheck := range []int{16, 8, 4, 2, 1} {
		if report = posture.Assess(site, call.Now, perCheck); call.Fits(report) {
			break
		}
	}
	return report, nil
}

// FleetArgs say which load balancers a job is about.
type FleetArgs struct {
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	LoadBalancer tool.List `json:"load_balancer,omitempty" jsonschema:"Names, hosts or labels (team=pay). Default: all"`
}

type auditArgs struct {
	FleetArgs
	Finding string `json:"finding,omitempty" jsonschema:"Only those with this finding id" case:"lower"`
	tool.Paging
}

type namespaceAudit struct {
	WAF map[posture.Mode]int `json:"waf"`
	tool.Page[posture.Summary]
	// Findings are on the first page only.
	Findings []posture.Tally `json:"findings,omitempty"`
}

func auditNamespace(ctx context.Context, call *tool.Call, in auditArgs) (namespaceAudit, error) {
	if in.Finding != "" && !slices.ContainsFunc(posture.Checks(), func(c posture.Check) bool { return c.ID == in.Finding }) {
		return namespaceAudit{}, fault.Invalid("finding %.40q is not the id of a check", in.Finding).Then("call again without it, and take an id from findings")
	}
	all, err := tenant.Paged(call.View, in.Cursor, []any{"audit", in.Namespace, in.LoadBalancer, in.Finding}, func() ([]posture.Summary, error) {
		fleet, err := call.Select(ctx, in.Namespace, in.LoadBalancer.Items())
		if err != nil {
			return nil, err
		}
		all, err := tenant.MapFleetWith(ctx, call.View, fleet, tenant.EveryKind, func(site *waap.Site) (posture.Summary, bool) {
			summary := posture.Summarize(site, call.Now)
			return summary, in.Finding == "" || summary.Has(in.Finding)
		})
		slices.SortFunc(all, posture.WorstFirst)
		return all, err
	})
	if err != nil {
		return namespaceAudit{}, err
	}
	audit := namespaceAudit{WAF: posture.CountModes(all)}
	if in.Cursor == "" {
		audit.Findings = posture.CountFindings(all)
	}
	audit.Page, err = tool.Paginate(call, all, in.Paging, posture.Summary.ID)
	return audit, err
}
