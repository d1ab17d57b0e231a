package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type activePoliciesArgs struct {
	Namespace    string `json:"namespace,omitempty" case:"lower"`
	LoadBalancer string `json:"load_balancer,omitempty"`
	Cursor       string `json:"cursor,omitempty"`
}

type activePoliciesView struct {
	LoadBalancer string `json:"load_balancer,omitempty"`
	// ChosenBy is namespace or load_balancer.
	ChosenBy string `json:"chosen_by"`
	tool.Page[activePolicy]
	Note string `json:"note"`
}

type activePolicy struct {
	// ActiveIn is the namespace whose traffic meets the policy.
	ActiveIn  string `json:"active_in"`
	Order     int    `json:"order"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Status is ok, disabled, not_found or unknown.
	Status      string `json:"status"`
	Description string `json:"description,omitempty"`
	Type        string `json:"type,omitempty"`
	Rules       int    `json:"rules,omitempty"`
	Otherwise   string `json:"otherwise,omitempty"`
	// Behind is an earlier policy that decides every request, so that none reaches this one.
	Behind string `json:"unreachable_behind,omitempty"`
}

const policyOrderNote = "The first rule that matches decides. With no policy, every request passes. " +
	"With any, a request that none decides is denied. trace_request follows one request through them."

func getActivePolicies(ctx context.Context, call *tool.Call, in activePoliciesArgs) (activePoliciesView, error) {
	view := activePoliciesView{ChosenBy: "namespace", Note: policyOrderNote}
	var items []activePolicy
	var err error
	if in.LoadBalancer != "" {
		items, err = sitePolicies(ctx, call, in, &view)
	} else {
		items, err = tenant.Gather(ctx, call.View, in.Namespace, "the active service policies", func(namespace string) ([]activePolicy, error) {
			refs, err := call.ActivePolicies(ctx, namespace)
			return describePolicies(ctx, call, namespace, refs), err
		})
	}
	if err != nil {
		return view, err
	}
	view.Page, err = tool.Paginate(call, items, tool.Paging{Cursor: in.Cursor}, func(p activePolicy) string { return p.ActiveIn + " " + p.Namespace + "/" + p.Name })
	return view, err
}

// sitePolicies returns the policies of one load balancer, and sets the view's LoadBalancer and ChosenBy.
func sitePolicies(ctx context.Context, call *tool.Call, in activePoliciesArgs, view *activePoliciesView) ([]activePolicy, error) {
	site, err := call.FindSite(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return nil, err
	}
	view.LoadBalancer = site.ID()
	if !site.Spec.InheritsPolicies() {
		view.ChosenBy = "load_balancer"
	}
	inForce, err := site.Policies(call.Now)
	refs := make([]object.Ref, len(inForce))
	for i, p := range inForce {
		refs[i] = p.To
	}
	policies := describePolicies(ctx, call, site.Namespace, refs)
	for i, p := range inForce {
		if p.Behind.Name != "" {
			policies[i].Behind = p.Behind.ID()
		}
	}
	return policies, err
}

func describePolicies(ctx context.Context, call *tool.Call, activeIn string, refs []object.Ref) []activePolicy {
	policies := make([]activePolicy, len(refs))
	read := func(ref object.Ref) (xc.Object, error) { return call.Get(ctx, ref) }
	for i, r := range fanout.Map(refs, read) {
		policies[i] = activePolicy{ActiveIn: activeIn, Order: i + 1, Namespace: r.Item.Namespace, Name: r.Item.Name}
		policies[i].describe(call, r.Value, r.Err)
	}
	return policies
}

func (p *activePolicy) describe(call *tool.Call, o xc.Object, err error) {
	var spec waap.ServicePolicy
	if err == nil {
		err = o.Decode(&spec)
	}
	switch {
	case fault.Is(err, fault.NotFound):
		p.Status = "not_found"
	case err != nil:
		p.Status = "unknown"
		call.Missed(p.Namespace, "service policy "+p.Name, err)
	case o.Disabled:
		p.Status = "disabled"
	default:
		p.Status = "ok"
		p.Description = o.Description
		p.Type = spec.Form()
		p.Otherwise = spec.Otherwise(call.Now)
		p.Rules = len(spec.RuleList.Rules) + len(spec.Legacy.Rules)
	}
}
