package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type sitePosture struct {
	Summary string `json:"summary"`
	posture.Report
	// Findings are those of the report, each with its follow-up.
	Findings []postureFinding `json:"findings"`
}

type postureFinding struct {
	posture.Finding
	followUp
}

func getPosture(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (out sitePosture, err error) {
	lb, err := call.FindAnyLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return out, err
	}
	site, err := call.WholeSite(ctx, lb.Ref)
	if err != nil {
		return out, err
	}
	// Fewer findings of each check are listed until the result fits.
	for _, perCheck := range []int{16, 8, 4, 2, 1} {
		report := posture.Assess(site, call.Now, perCheck)
		out = sitePosture{Summary: report.Conclusion(), Report: report, Findings: []postureFinding{}}
		for _, f := range report.Findings {
			out.Findings = append(out.Findings, postureFinding{Finding: f, followUp: followUpOfFinding(call, site.Ref, f)})
		}
		if call.Fits(out) {
			break
		}
	}
	return out, nil
}

func followUpOfFinding(call *tool.Call, site object.Ref, f posture.Finding) followUp {
	next, manual := f.Next(site)
	if next == nil {
		return followUp{NoNext: manual}
	}
	return followUpOnSite(call, site, next.Tool, next.Why, next.Arguments)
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
	Summary string               `json:"summary"`
	WAF     map[posture.Mode]int `json:"waf"`
	tool.Page[auditedSite]
	// Findings are on the first page only.
	Findings []auditedFinding `json:"findings,omitempty"`
}

type auditedSite struct {
	posture.Summary
	sameAnswer
}

type auditedFinding struct {
	posture.Tally
	followUp
}

func auditNamespace(ctx context.Context, call *tool.Call, in auditArgs) (audit namespaceAudit, err error) {
	if in.Finding != "" {
		check, err := posture.FindCheck(in.Finding)
		if err != nil {
			return audit, fault.From(err).Then("call again without it, and take an id from findings")
		}
		in.Finding = check.ID
	}
	all, err := tenant.Paged(call.View, in.Cursor, []any{"audit", in.Namespace, in.LoadBalancer, in.Finding}, func() ([]posture.Summary, error) {
		return summarizeFleet(ctx, call, in)
	})
	if err != nil {
		return audit, err
	}

	audit.Summary = posture.Conclude(all, in.Finding, len(call.Incomplete()) == 0)
	audit.WAF = posture.CountModes(all)
	if in.Cursor == "" {
		for _, tally := range posture.CountFindings(all) {
			audit.Findings = append(audit.Findings, auditedFinding{Tally: tally, followUp: followUpOfTally(call, in.FleetArgs, tally)})
		}
	}
	rows := shareRows(call, all, func(site posture.Summary, same sameAnswer) auditedSite { return auditedSite{site, same} })
	audit.Page, err = tool.Paginate(call, rows, in.Paging, auditedSite.ID)
	audit.Total = len(all)
	audit.KeepBrief(call, &audit, in.Paging)
	return audit, err
}

func summarizeFleet(ctx context.Context, call *tool.Call, in auditArgs) ([]posture.Summary, error) {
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
}

// followUpOfTally leads to the fix of a finding on all the audited sites. If there is no such
// fix, it leads to the posture of the worst site with the finding.
func followUpOfTally(call *tool.Call, audited FleetArgs, tally posture.Tally) followUp {
	if tally.Manual != "" {
		return followUp{NoNext: tally.Manual}
	}
	closerLook := call.Next("get_lb_security_posture", noReason, map[string]any{"load_balancer": tally.WorstSite})
	// A plan would refuse a selector that cannot be fully resolved, and a named site that cannot take the fix.
	onlyNames := audited.LoadBalancer != "" && !edit.HasPattern(audited.LoadBalancer.Items())
	if tally.Repairable == 0 || call.MissedSites() || (onlyNames && tally.Repairable < tally.LoadBalancers) {
		return firstOffered(closerLook)
	}
	arguments := audited.arguments()
	arguments["finding"] = tally.ID
	return firstOffered(call.Next("plan_fix_finding", noReason, arguments))
}
