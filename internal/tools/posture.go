package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// readSites reads what the load balancers refer to: one List for each kind and
// namespace, in a few rounds side by side. A list that fails is a gap.
func readSites(ctx context.Context, call *tool.Call, loadBalancers []xc.Object) []*waap.Site {
	parts, failed := map[object.Ref]*waap.Part{}, map[object.Ref]error{}
	lookup := func(ref object.Ref) *waap.Part {
		err, listed := failed[object.Ref{Kind: ref.Kind, Namespace: ref.Namespace}]
		switch {
		case !listed || parts[ref] != nil:
			return parts[ref]
		case err == nil && strings.HasPrefix(ref.Name, "ves-io-"):
			err = fault.New(fault.NotFound, "it is not in the tenant's list, and may be one of F5's own").Then("look at it in the XC console")
		}
		return waap.Absent(ref, cmp.Or(err, waap.ErrMissing))
	}
	balancers := compileAll(loadBalancers)
	for {
		var sites []*waap.Site
		var lists []object.Ref
		for _, lb := range balancers {
			site := waap.NewSite(lb, lookup)
			sites = append(sites, site)
			for _, ref := range site.Needs() {
				if ref.Name = ""; !slices.Contains(lists, ref) {
					lists = append(lists, ref)
				}
			}
		}
		if len(lists) == 0 {
			return sites
		}
		for _, r := range fanout.Map(lists, func(list object.Ref) ([]*waap.Part, error) { return supply(ctx, call, list) }) {
			if failed[r.Item] = r.Err; r.Err != nil {
				call.Missed(r.Item.Namespace, "the "+string(r.Item.Kind)+" list", r.Err)
			}
			for _, part := range r.Value {
				parts[part.Ref] = part
			}
		}
	}
}

func supply(ctx context.Context, call *tool.Call, list object.Ref) ([]*waap.Part, error) {
	if list.Kind != waap.ActivePolicies {
		objects, err := call.XC.List(ctx, xc.Selection{Kind: list.Kind, Namespace: list.Namespace, Specs: waap.NeedsSpec(list.Kind)})
		return compileAll(objects), err
	}
	refs, err := call.ActivePolicies(ctx, list.Namespace)
	if err != nil {
		return nil, err
	}
	return []*waap.Part{waap.ActiveList(list.Namespace, refs)}, nil
}

func compileAll(objects []xc.Object) []*waap.Part {
	parts := make([]*waap.Part, len(objects))
	for i, o := range objects {
		parts[i] = waap.Compile(waap.Object{Ref: o.Ref, Labels: o.Labels, Disabled: o.Disabled, Decode: o.Decode})
	}
	return parts
}

func getPosture(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (posture.Report, error) {
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return posture.Report{}, err
	}
	site := readSites(ctx, call, []xc.Object{lb})[0]
	var report posture.Report
	for _, perCheck := range []int{16, 8, 4, 2, 1} {
		if report = posture.Assess(site, call.Now, perCheck); tool.Fits([]any{report, call.Gaps()}) {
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
	var reports []posture.Report
	for _, site := range readSites(ctx, call, loadBalancers) {
		reports = append(reports, posture.Assess(site, call.Now, 1))
	}
	slices.SortFunc(reports, posture.WorstFirst)
	reports = slices.DeleteFunc(reports, func(r posture.Report) bool {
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
