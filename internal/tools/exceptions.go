package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/exceptions"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

type exceptionsArgs struct {
	FleetArgs
	tool.Window
	Cursor string `json:"cursor,omitempty"`
}

type exceptionsReview struct {
	Summary string `json:"summary"`
	followUp
	Window logs.Window `json:"window"`
	tool.Page[reviewedException]
}

type reviewedException struct {
	exceptions.Exception
	Remove *tool.Next `json:"remove,omitempty"`
}

func reviewExceptions(ctx context.Context, call *tool.Call, in exceptionsArgs) (out exceptionsReview, err error) {
	paging := tool.Paging{Cursor: in.Cursor}
	out.Window, err = call.Window(paging.Resumed(in.Window), evidence.Lookback)
	if err != nil {
		return out, err
	}
	fleet, err := call.Select(ctx, in.Namespace, in.LoadBalancer.Items())
	if err != nil {
		return out, err
	}
	all, err := tenant.Paged(call.View, in.Cursor, []any{"exceptions", in.FleetArgs, out.Window}, func() ([]exceptions.Exception, error) {
		return exceptions.Review(ctx, call.View, fleet, out.Window)
	})
	if err != nil {
		return out, err
	}

	var items []reviewedException
	rows := exceptions.Group(all)
	for _, e := range rows {
		item := reviewedException{Exception: e, Remove: removal(call, in.FleetArgs, e, rows)}
		if item.Remove == nil && e.ByHand == "" {
			out.NoNext = "This server does not offer the tools that remove all of these rules, so a person must do it in the XC console."
		}
		items = append(items, item)
	}
	out.Summary = exceptions.Summarize(all, out.Window, len(call.Incomplete()) == 0)
	out.Next = firstRemoval(call, in.FleetArgs, items)
	scope := logs.Scope{Namespaces: fleet.Namespaces, Window: out.Window}
	out.Page, err = tool.PaginateIn(call, scope, items, paging, reviewedException.Key)
	out.KeepBrief(call, &out, paging)
	return out, err
}

// removal returns the call that plans to remove a row's rules, if one can.
func removal(call *tool.Call, reviewed FleetArgs, e exceptions.Exception, rows []exceptions.Exception) *tool.Next {
	switch {
	case e.ByHand != "":
		return nil
	case e.Rules > 1 && e.Has(exceptions.Expired):
		return removeAllExpired(call, reviewed, noReason)
	case e.Rules > 1:
		return removalFromSeveral(call, reviewed, e, rows)
	}
	namespace, name, _ := strings.Cut(e.LoadBalancers[0], "/")
	naming := func(argument, rule string) map[string]any {
		return map[string]any{"namespace": namespace, "load_balancer": name, argument: rule}
	}
	// Rules of different kinds may have the same name, so the call says which is meant.
	anyKind := call.Next("plan_remove_rules", noReason, naming("rules", e.Label+":"+e.At.Rule))
	switch e.Label {
	case rules.Exclusion.Label:
		return cmp.Or(call.Next("plan_remove_waf_exclusion_rule", noReason, naming("rule_name", e.At.Rule)), anyKind)
	case rules.Blocked.Label:
		return call.Next("plan_unblock_client", noReason, naming("rule_name", e.At.Rule))
	}
	return anyKind
}

// removalFromSeveral removes one rule from each of a row's sites. A call can only name a few
// sites, so for more it repeats the review's selector, if that cannot catch another row's rule.
func removalFromSeveral(call *tool.Call, reviewed FleetArgs, e exceptions.Exception, rows []exceptions.Exception) *tool.Next {
	hasSameName := func(other exceptions.Exception) bool {
		return other.Label == e.Label && other.At.Rule == e.At.Rule && other.Key() != e.Key()
	}
	arguments := map[string]any{"load_balancer": strings.Join(e.LoadBalancers, ",")}
	why := ""
	switch {
	case len(e.LoadBalancers) <= maxNamedSites:
	case !slices.ContainsFunc(rows, hasSameName):
		arguments = reviewed.arguments()
	default:
		arguments["load_balancer"] = strings.Join(e.LoadBalancers[:maxNamedSites], ",")
		why = fmt.Sprintf("from %d of its %d load balancers; review again for the rest", maxNamedSites, len(e.LoadBalancers))
	}
	arguments["rules"] = e.Label + ":" + e.At.Rule
	return call.Next("plan_remove_rules", why, arguments)
}

// removeAllExpired returns the call that removes the expired rules of all the reviewed sites.
func removeAllExpired(call *tool.Call, reviewed FleetArgs, why string) *tool.Next {
	arguments := reviewed.arguments()
	arguments["expired"] = true
	return call.Next("plan_remove_rules", why, arguments)
}

// firstRemoval returns the removal that is least likely to affect any request, if any is.
func firstRemoval(call *tool.Call, reviewed FleetArgs, items []reviewedException) *tool.Next {
	expired := 0
	for _, e := range items {
		if e.Has(exceptions.Expired) && e.ByHand == "" {
			expired += max(1, e.Rules)
		}
	}
	removeExpired := removeAllExpired(call, reviewed, "expired rules do nothing, and keep their slots")
	if expired > 1 && removeExpired != nil {
		return removeExpired
	}
	for _, finding := range []exceptions.Finding{exceptions.Expired, exceptions.Shadowed, exceptions.Unused} {
		i := slices.IndexFunc(items, func(e reviewedException) bool {
			// A custom rule is often a patch for an attack that is yet to come.
			keepForLater := finding == exceptions.Unused && e.At.Name == rules.OwnPolicyName
			return e.Has(finding) && e.Remove != nil && len(e.Wakes) == 0 && !keepForLater
		})
		if i >= 0 {
			next := *items[i].Remove
			next.Why = "it is " + string(finding) + "; give further removals this plan's id as add_to, to confirm them once"
			return &next
		}
	}
	return nil
}
