package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/exceptions"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type exceptionsArgs struct {
	LoadBalancer string `json:"load_balancer,omitempty"`
	Namespace    string `json:"namespace,omitempty" case:"lower"`
	tool.Window
	Cursor string `json:"cursor,omitempty"`
}

type exceptionsReview struct {
	Summary string      `json:"summary"`
	Next    *tool.Next  `json:"next,omitempty"`
	Window  logs.Window `json:"window"`
	tool.Page[reviewedException]
}

type reviewedException struct {
	exceptions.Exception
	Remove *tool.Next `json:"remove,omitempty"`
}

func reviewExceptions(ctx context.Context, call *tool.Call, in exceptionsArgs) (out exceptionsReview, err error) {
	paging := tool.Paging{Cursor: in.Cursor}
	if out.Window, err = call.Window(paging.Resumed(in.Window), evidence.Lookback); err != nil {
		return out, err
	}
	scope := logs.Scope{Namespaces: call.Namespaces(in.Namespace), Window: out.Window}
	var lb xc.Object
	if in.LoadBalancer != "" {
		if lb, err = call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer); err != nil {
			return out, err
		}
		scope = scope.Where(logs.Is("load_balancer", lb.Name))
	}
	all, err := tenant.Paged(call.View, in.Cursor, []any{"exceptions", in.Namespace, lb.Ref, out.Window}, func() ([]exceptions.Exception, error) {
		return exceptions.Review(ctx, call.View, in.Namespace, lb.Ref, out.Window)
	})
	if err != nil {
		return out, err
	}
	items := make([]reviewedException, len(all))
	for i, e := range all {
		items[i] = reviewedException{e, removal(call, e)}
	}
	out.Summary, out.Next = exceptions.Summarize(all, out.Window, len(call.Incomplete()) == 0), firstRemoval(items)
	out.Page, err = tool.PaginateIn(call, scope, items, paging, reviewedException.Key)
	return out, err
}

// removal returns the call that plans to remove a rule, if one can.
func removal(call *tool.Call, e exceptions.Exception) *tool.Next {
	if e.ByHand != "" {
		return nil
	}
	namespace, name, _ := strings.Cut(e.LoadBalancers[0], "/")
	naming := func(argument, rule string) map[string]any {
		return map[string]any{"namespace": namespace, "load_balancer": name, argument: rule}
	}
	// Rules of different lists may have one name.
	switch e.Kind {
	case waap.ExclusionRule:
		return cmp.Or(call.Next("plan_remove_waf_exclusion_rule", "", naming("rule_name", e.At.Rule)),
			call.Next("plan_remove_rules", "", naming("rules", "exclusion:"+e.At.Rule)))
	case waap.BlockedClient:
		return call.Next("plan_unblock_client", "", naming("rule_name", e.At.Rule))
	default:
		return call.Next("plan_remove_rules", "", naming("rules", "trusted:"+e.At.Rule))
	}
}

// firstRemoval returns the removal that is surest to change nothing, if any is.
func firstRemoval(items []reviewedException) *tool.Next {
	for _, finding := range []exceptions.Finding{exceptions.Expired, exceptions.Shadowed, exceptions.Unused} {
		i := slices.IndexFunc(items, func(e reviewedException) bool { return e.Has(finding) && e.Remove != nil && len(e.Wakes) == 0 })
		if i >= 0 {
			next := *items[i].Remove
			next.Why = "it is " + string(finding) + "; give further removals this plan's id as add_to, to confirm them once"
			return &next
		}
	}
	return nil
}
