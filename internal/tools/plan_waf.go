package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/tuning"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// FirewallArgs name a firewall, or the load balancer whose own it is.
type FirewallArgs struct {
	Name         string `json:"name,omitempty" jsonschema:"The app_firewall; or give load_balancer" case:"lower"`
	LoadBalancer string `json:"load_balancer,omitempty"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
}

type modeArgs struct {
	FirewallArgs
	Mode string `json:"mode" enum:"blocking monitoring"`
	tool.AddTo
}

func planWAFMode(ctx context.Context, call *tool.Call, in modeArgs) (*edit.Draft, error) {
	firewall, lb, err := findFirewall(ctx, call, in.FirewallArgs)
	if err != nil {
		return nil, err
	}
	d, err := startDraft(ctx, call, firewall)
	if err != nil {
		return nil, err
	}
	if in.LoadBalancer != "" {
		d.Warn("The mode belongs to the firewall %s: it changes wherever that is used, and not on a route of %s that has another.", firewall.ID(), lb.ID())
	}
	d.Choose(in.Mode)
	return d, nil
}

type tuneArgs struct {
	FirewallArgs
	ThenBlock   bool      `json:"then_block,omitempty"`
	AlsoExclude tool.List `json:"also_exclude,omitempty" jsonschema:"IDs of unclear causes that the person says are legitimate" case:"lower"`
	tool.Why
	tool.AddTo
}

func planTuneFirewall(ctx context.Context, call *tool.Call, in tuneArgs) ([]*edit.Draft, error) {
	firewall, _, err := findFirewall(ctx, call, in.FirewallArgs)
	if err != nil {
		return nil, err
	}
	call.SetTarget(firewall)
	request := tuning.Request{Firewall: firewall, ThenBlock: in.ThenBlock, AlsoExclude: in.AlsoExclude.Items(), Reason: in.Reason}
	return tuning.Firewall(ctx, call.View, call, request)
}

// findFirewall returns the firewall that is named, or else the load balancer's own, and that load balancer.
func findFirewall(ctx context.Context, call *tool.Call, in FirewallArgs) (firewall, loadBalancer object.Ref, err error) {
	if in.LoadBalancer == "" {
		if in.Name == "" {
			return firewall, loadBalancer, fault.Invalid("name or load_balancer is required").Then("name is a firewall's; see list_objects for kind app_firewall")
		}
		named, err := call.Unambiguous(call.FindByName(ctx, catalog.AppFirewall, in.Namespace, in.Name))
		return named.Ref, loadBalancer, err
	}
	var spec struct {
		Firewall *waap.Reference `json:"app_firewall"`
	}
	lb, err := call.Unambiguous(call.DecodeLoadBalancer(ctx, in.Namespace, in.LoadBalancer, &spec))
	if err != nil {
		return firewall, lb.Ref, err
	}
	if spec.Firewall == nil {
		return firewall, lb.Ref, fault.Invalid("%s has no firewall of its own", lb.Ref).Then("attach one with plan_set_lb_waf, or name one that a route uses and leave load_balancer out")
	}
	firewall = spec.Firewall.Resolve(catalog.AppFirewall, lb.Namespace)
	if in.Name != "" && in.Name != firewall.Name && in.Name != firewall.ID() {
		return firewall, lb.Ref, fault.Invalid("%s uses %s, which is not the one named", lb.Ref, firewall).Then("give only name or only load_balancer")
	}
	return firewall, lb.Ref, nil
}

type attachArgs struct {
	LoadBalancerArgs
	Firewall          string `json:"app_firewall,omitempty" case:"lower"`
	FirewallNamespace string `json:"app_firewall_namespace,omitempty" jsonschema:"Default: the load balancer's, then shared" case:"lower"`
	Disable           bool   `json:"disable,omitempty" jsonschema:"Turn the WAF off instead"`
	tool.AddTo
}

func planLoadBalancerWAF(ctx context.Context, call *tool.Call, in attachArgs) (*edit.Draft, error) {
	attaches := in.Firewall != ""
	if attaches == in.Disable {
		return nil, fault.Invalid("exactly one of app_firewall and disable: true is needed").Then("name the firewall to attach; the WAF is never turned off by omission")
	}
	d, err := draftLoadBalancer(ctx, call, in.LoadBalancerArgs)
	if err != nil {
		return nil, err
	}
	if in.Disable {
		d.Choose("disable_waf")
	} else {
		namespace, name := tenant.CutNamespace(in.FirewallNamespace, in.Firewall)
		firewall, err := edit.FindFirewall(ctx, call.View, d.Base.Ref, namespace, name)
		if err != nil {
			return nil, err
		}
		d.AttachFirewall(firewall, call.User.Tenant)
	}
	d.WarnOfRouteFirewalls()
	return d, nil
}
