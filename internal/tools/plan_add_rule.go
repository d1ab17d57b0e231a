package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

type addRuleArgs struct {
	Action       string    `json:"action" enum:"deny allow challenge log"`
	Path         string    `json:"path,omitempty" jsonschema:"/login, /users/{id} or /api/*"`
	Method       tool.List `json:"method,omitempty"`
	Header       string    `json:"header,omitempty" jsonschema:"Name, or Name: value; * is a wildcard"`
	Query        string    `json:"query,omitempty" jsonschema:"name or name=value, likewise"`
	UserAgent    string    `json:"user_agent,omitempty" jsonschema:"Text in it"`
	Client       tool.List `json:"client,omitempty" jsonschema:"As for plan_block_client"`
	Name         string    `json:"name,omitempty" jsonschema:"An existing name changes that rule" case:"lower"`
	TTL          string    `json:"ttl,omitempty" jsonschema:"Default: permanent"`
	LoadBalancer tool.List `json:"load_balancer,omitempty" jsonschema:"Names, labels (team=pay) or *"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planAddRule(ctx context.Context, call *tool.Call, in addRuleArgs) ([]*edit.Draft, error) {
	expires, badTTL := call.Expiry(in.TTL, maxClientTTL)
	rule, badRule := edit.ParseCustom(edit.CustomWords{
		Action: in.Action, Name: in.Name, Reason: in.Reason,
		Path: in.Path, Header: in.Header, Query: in.Query, UserAgent: in.UserAgent, Methods: in.Method.Items(), Clients: in.Client.Items(),
	}, expires, prefixLimit(call))
	sites, badSites := sitesForRule(ctx, call, in)
	if err := fault.Join(badRule, badTTL, badSites); err != nil {
		return nil, err
	}

	where := edit.Placement{Sites: sites, WholeNamespaces: slices.Equal(in.LoadBalancer.Items(), []string{"*"}), TenantID: call.User.Tenant}
	drafts, err := edit.AddCustom(ctx, call, rule, where, call.Now)
	if err != nil || in.Action != edit.Log {
		return drafts, err
	}
	// A rule that only logs has no impact, so the plan also shows the impact of enforcing it.
	enforced := replay.Run(ctx, evidence.For(call.View), edit.Enforced(drafts), plan.RecordsOf(ctx, call.Plans, call.User))
	edit.WarnAll(drafts, "The rule only logs; the same call with action deny enforces it. If it were enforced: %s", enforced.Summary)
	return drafts, nil
}

// sitesForRule returns the sites that are named, or else those that have the named rule.
func sitesForRule(ctx context.Context, call *tool.Call, in addRuleArgs) ([]*waap.Site, error) {
	if in.LoadBalancer == "" {
		return edit.SitesWithCustomRule(ctx, call.View, in.Namespace, in.Name)
	}
	refs, err := findLoadBalancers(ctx, call, in.Namespace, in.LoadBalancer)
	if err != nil {
		return nil, err
	}
	return edit.WritableSites(ctx, call.View, refs)
}
