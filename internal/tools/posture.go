package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// readSnapshot reads what the load balancers refer to: one List for each kind and
// namespace, in a few rounds side by side. A list that fails is a gap.
func readSnapshot(ctx context.Context, call *tool.Call, loadBalancers []xc.Object) *posture.Snapshot {
	snapshot := posture.NewSnapshot(call.Now, forPosture(loadBalancers))
	for needs := snapshot.Needs(); len(needs) > 0; needs = snapshot.Needs() {
		for _, r := range fanout.Map(needs, func(need posture.Need) ([]xc.Object, error) { return supply(ctx, call, need) }) {
			snapshot.Add(r.Item, forPosture(r.Value), r.Err)
			if r.Err != nil {
				call.Missed(r.Item.Namespace, "the "+string(r.Item.Kind)+" list", r.Err)
			}
		}
	}
	return snapshot
}

func supply(ctx context.Context, call *tool.Call, need posture.Need) ([]xc.Object, error) {
	if need.Kind != posture.ActivePolicies {
		return call.XC.List(ctx, xc.Selection{Kind: need.Kind, Namespace: need.Namespace, Specs: need.Specs})
	}
	refs, err := call.ActivePolicies(ctx, need.Namespace)
	policies := make([]xc.Object, len(refs))
	for i, ref := range refs {
		policies[i].Ref = ref
	}
	return policies, err
}

func forPosture(objects []xc.Object) []posture.Object {
	converted := make([]posture.Object, len(objects))
	for i, o := range objects {
		converted[i] = posture.Object{Ref: o.Ref, Disabled: o.Disabled, Decode: o.Decode}
	}
	return converted
}

func getPosture(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (posture.Report, error) {
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return posture.Report{}, err
	}
	snapshot := readSnapshot(ctx, call, []xc.Object{lb})
	var report posture.Report
	for _, perCheck := range []int{16, 8, 4, 2, 1} {
		if report = snapshot.Assess(perCheck)[0]; tool.Fits([]any{report, call.Gaps()}) {
			break
		}
	}
	return report, nil
}

type auditArgs struct {
	Namespace string `json:"namespace,omitempty" jsonschema:"Default: all allowed" case:"lower"`
	Finding   string `json:"finding,omitempty" jsonschema:"Only those with this finding id" case:"lower"`
	tool.Paging
}

type namespaceAudit struct {
	WAF map[posture.Mode]int `json:"waf"`
	tool.Page[auditedLoadBalancer]
	// Findings are on the first page only.
	Findings []findingTally `json:"findings,omitempty"`
}

type auditedLoadBalancer struct {
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Domain    string       `json:"domain,omitempty"`
	Idle      string       `json:"idle,omitempty"`
	WAF       posture.Mode `json:"waf"`
	// Findings are the ids of all but the low ones, which are only counted.
	Findings []string `json:"findings"`
	Low      int      `json:"low_findings"`
}

type findingTally struct {
	ID            string           `json:"id"`
	Severity      posture.Severity `json:"severity"`
	LoadBalancers int              `json:"load_balancers"`
	Fix           string           `json:"fix"`
}

func auditNamespace(ctx context.Context, call *tool.Call, in auditArgs) (namespaceAudit, error) {
	wanted := in.Finding
	if wanted != "" && !slices.ContainsFunc(posture.Checks(), func(c posture.Check) bool { return c.ID == wanted }) {
		return namespaceAudit{}, fault.Invalid("finding %.40q is not the id of a check", wanted).Then("call again without it, and take an id from findings")
	}
	loadBalancers, err := call.ListSpecs(ctx, catalog.HTTPLoadBalancer, in.Namespace)
	if err != nil {
		return namespaceAudit{}, err
	}
	reports := slices.DeleteFunc(readSnapshot(ctx, call, loadBalancers).Assess(1), func(r posture.Report) bool {
		return wanted != "" && !slices.ContainsFunc(r.Findings, func(f posture.Finding) bool { return f.ID == wanted })
	})
	audit := namespaceAudit{WAF: map[posture.Mode]int{}}
	for _, mode := range posture.Modes() {
		audit.WAF[mode] = 0
	}
	items := make([]auditedLoadBalancer, len(reports))
	for i, r := range reports {
		audit.WAF[r.WAF]++
		items[i] = audited(r)
	}
	if in.Cursor == "" {
		audit.Findings = tallyFindings(reports)
	}
	audit.Page, err = tool.Paginate(call, items, in.Paging, func(lb auditedLoadBalancer) string { return lb.Namespace + "/" + lb.Name })
	return audit, err
}

func audited(r posture.Report) auditedLoadBalancer {
	item := auditedLoadBalancer{Namespace: r.Namespace, Name: r.Name, Idle: r.Idle, WAF: r.WAF, Findings: []string{}}
	if len(r.Domains) > 0 {
		item.Domain = r.Domains[0]
	}
	for _, f := range r.Findings {
		if f.Severity == posture.Low {
			item.Low++
		} else {
			item.Findings = append(item.Findings, f.ID)
		}
	}
	return item
}

// tallyFindings takes reports with at most one finding from each check.
func tallyFindings(reports []posture.Report) []findingTally {
	counts := map[string]int{}
	for _, r := range reports {
		for _, f := range r.Findings {
			counts[f.ID]++
		}
	}
	var tallies []findingTally
	for _, c := range posture.Checks() {
		if counts[c.ID] > 0 {
			tallies = append(tallies, findingTally{c.ID, c.Severity, counts[c.ID], c.Fix})
		}
	}
	return tallies
}
