package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type removeArgs struct {
	Rules        tool.List `json:"rules,omitempty" jsonschema:"Names, clients, a limit's path or rate_limit, with commas"`
	Expired      bool      `json:"expired,omitempty" jsonschema:"All expired rules"`
	LoadBalancer tool.List `json:"load_balancer,omitempty" jsonschema:"One or several. Default: wherever these clients are blocked or trusted"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planRemoveRules(ctx context.Context, call *tool.Call, in removeArgs) ([]*edit.Draft, error) {
	items := in.Rules.Items()
	switch {
	case len(items) == 0 && !in.Expired:
		return nil, fault.Invalid("nothing is to be removed").Then("give rules, or expired: true")
	case in.Expired && in.LoadBalancer == "":
		return nil, fault.Invalid("expired needs load_balancer").Then("name one or several")
	}
	all, where, err := removable(ctx, call, in.Namespace, in.LoadBalancer, items)
	if err != nil {
		return nil, err
	}
	chosen, err := edit.Select(all, items, where, call.Now)
	if err != nil {
		return nil, err
	}
	for _, e := range all {
		if in.Expired && e.Expired(call.Now) && !e.In.Protected() && !slices.ContainsFunc(chosen, e.Same) {
			chosen = append(chosen, e)
		}
	}
	if len(chosen) == 0 {
		return nil, fault.New(fault.NoChange, "no rule that can be changed here has expired on %s", where).Then("there is nothing to apply")
	}
	return removeEntries(ctx, call, chosen, all)
}

func planUnblockClient(ctx context.Context, call *tool.Call, in ruleArgs) ([]*edit.Draft, error) {
	return planRemoveRules(ctx, call, removeArgs{
		Rules: tool.List(string(edit.Blocking) + ":" + in.RuleName), LoadBalancer: tool.List(cmp.Or(in.LoadBalancer, ",")), Namespace: in.Namespace,
	})
}

// removable returns the rules of some load balancers, or else every load balancer's rules
// about clients, and says whose they are. It fails if one that the items name may be missing.
func removable(ctx context.Context, call *tool.Call, namespace string, list tool.List, items []string) (all []edit.Entry, where string, err error) {
	if list == "" {
		all, err = everyClientRule(ctx, call, namespace)
		return all, "any load balancer's blocked and trusted clients", err
	}
	refs, err := findLoadBalancers(ctx, call, namespace, list)
	if err != nil {
		return nil, "", err
	}
	for _, r := range call.Sites(ctx, refs) {
		if r.Err != nil {
			return nil, "", r.Err
		} else if r.Value.Err != nil {
			return nil, "", r.Value.Err
		}
		entries, err := edit.Entries(r.Value, items)
		if all = append(all, entries...); err != nil {
			return nil, "", err
		}
	}
	return all, prose.Few(prose.Each(refs, object.Ref.ID)), nil
}

func everyClientRule(ctx context.Context, call *tool.Call, namespace string) ([]edit.Entry, error) {
	lists, err := tenant.Collect(ctx, call.View, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true}, func(lb xc.Object) ([]edit.Entry, bool) {
		var spec waap.Spec
		call.Tolerate(lb.Namespace, lb.String(), lb.Decode(&spec))
		return edit.ClientEntries(lb.Ref, &spec), true
	})
	//guard:lift-everywhere len(gaps) > 0 => false
	if gaps := call.Gaps(); err == nil && len(gaps) > 0 {
		err = fault.Invalid("the search of namespace %s is incomplete (%s), so the rule may be there too", gaps[0].Namespace, gaps[0].Reason).
			Then("name the load balancers in load_balancer, or give a namespace that can be searched")
	}
	return slices.Concat(lists...), err
}

func removeEntries(ctx context.Context, call *tool.Call, chosen, all []edit.Entry) ([]*edit.Draft, error) {
	var holders []object.Ref
	for _, e := range chosen {
		if !slices.Contains(holders, e.In) {
			holders = append(holders, e.In)
		}
	}
	drafts, err := draftEach(ctx, call, holders)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, d := range drafts {
		nameSharers(ctx, call, d)
		failures = append(failures, d.Remove(chosen, all))
	}
	if err := fault.Join(failures...); err != nil {
		return nil, err
	}
	return drafts, warnOfOtherDenials(ctx, call, drafts)
}

// warnOfOtherDenials says where lifting a block does not let the client in.
func warnOfOtherDenials(ctx context.Context, call *tool.Call, drafts []*edit.Draft) error {
	unblocking := slices.DeleteFunc(slices.Clone(drafts), func(d *edit.Draft) bool { return len(d.Unblocked()) == 0 })
	return withEachResult(ctx, call, unblocking, (*edit.Draft).WarnOfOtherDenials)
}
