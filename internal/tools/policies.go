package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type activePoliciesArgs struct {
	Namespace    Word   `json:"namespace,omitempty"`
	LoadBalancer string `json:"load_balancer,omitempty"`
	Cursor       string `json:"cursor,omitempty"`
}

type activePoliciesView struct {
	LoadBalancer string `json:"load_balancer,omitempty"`
	// ChosenBy is namespace or load_balancer.
	ChosenBy string `json:"chosen_by"`
	Page[activePolicy]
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
}

const policyOrder = "The first rule that matches decides. With no policy, every request passes. " +
	"A request that none decides is denied under a load balancer's own list, and probably under a namespace's."

func getActivePolicies(ctx context.Context, env *Env, in activePoliciesArgs) (activePoliciesView, error) {
	view := activePoliciesView{ChosenBy: "namespace", Note: policyOrder}
	var choice waap.PolicyChoice
	if in.LoadBalancer != "" {
		lb, err := env.loadBalancerAs(ctx, LoadBalancerArgs{in.LoadBalancer, in.Namespace}, &choice)
		if err != nil {
			return view, err
		}
		view.LoadBalancer, in.Namespace = lb.ID(), Word(lb.Namespace)
	}
	if !choice.InheritsPolicies() {
		view.ChosenBy = "load_balancer"
	}
	items, err := gather(ctx, env, in.Namespace, "the active service policies", func(namespace string) ([]activePolicy, error) {
		if !choice.InheritsPolicies() {
			return env.describePolicies(ctx, namespace, waap.ResolveAll(choice.Own(), catalog.ServicePolicy, namespace)), nil
		}
		refs, err := env.XC.ActivePolicies(ctx, namespace)
		return env.describePolicies(ctx, namespace, refs), err
	})
	if err != nil {
		return view, err
	}
	view.Page, err = paginate(env, items, Paging{Cursor: in.Cursor}, func(p activePolicy) string { return p.ActiveIn + " " + p.Namespace + "/" + p.Name })
	return view, err
}

func (e *Env) describePolicies(ctx context.Context, activeIn string, refs []object.Ref) []activePolicy {
	policies := make([]activePolicy, len(refs))
	for i, r := range fanout.Map(refs, func(ref object.Ref) (xc.Object, error) { return e.XC.Get(ctx, ref) }) {
		policies[i] = activePolicy{ActiveIn: activeIn, Order: i + 1, Namespace: r.Item.Namespace, Name: r.Item.Name}
		policies[i].describe(e, r.Value, r.Err)
	}
	return policies
}

func (p *activePolicy) describe(env *Env, o xc.Object, err error) {
	var spec waap.ServicePolicy
	if err == nil {
		err = o.Decode(&spec)
	}
	switch {
	case fault.Is(err, fault.NotFound):
		p.Status = "not_found"
	case err != nil:
		p.Status = "unknown"
		env.Missed(p.Namespace, "service policy "+p.Name, err)
	case o.Disabled:
		p.Status = "disabled"
	default:
		p.Status, p.Description, p.Type, p.Otherwise = "ok", o.Description, spec.Form(), spec.Otherwise(env.Now)
		p.Rules = len(spec.RuleList.Rules) + len(spec.Legacy.Rules)
	}
}
