package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/spike"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

// maxDoSPrefixes is how many prefixes of a rule are shown. It is generous because no other tool
// shows an automatic rule's prefixes.
const maxDoSPrefixes = 256

type dosArgs struct {
	LoadBalancerArgs
	Cursor string `json:"cursor,omitempty"`
}

type dosRules struct {
	LoadBalancer string `json:"load_balancer"`
	tool.Page[dosRule]
}

type dosRule struct {
	spike.DDoSRule
	MorePrefixes int `json:"more_ip_prefixes,omitempty"`
}

func getDoSRules(ctx context.Context, call *tool.Call, in dosArgs) (dosRules, error) {
	lb, err := call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer)
	if err != nil {
		return dosRules{}, err
	}
	rules, err := spike.DDoSRules(ctx, call.View, lb)
	if err != nil {
		return dosRules{}, err
	}
	items := make([]dosRule, len(rules))
	for i, rule := range rules {
		all := len(rule.Prefixes)
		rule.Prefixes = tool.First(call, rule.Prefixes, maxDoSPrefixes)
		items[i] = dosRule{DDoSRule: rule, MorePrefixes: all - len(rule.Prefixes)}
	}
	page, err := tool.Paginate(call, items, tool.Paging{Cursor: in.Cursor}, func(r dosRule) string { return r.Source + " " + r.Name })
	return dosRules{LoadBalancer: lb.ID(), Page: page}, err
}
