package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/remove"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type removeArgs struct {
	Rules        tool.List `json:"rules,omitempty" jsonschema:"Names, clients, a limit's path or rate_limit, with commas"`
	Expired      bool      `json:"expired,omitempty" jsonschema:"All expired rules"`
	LoadBalancer tool.List `json:"load_balancer,omitempty" jsonschema:"Names, * or labels. Default: wherever these clients or custom rules are"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planRemoveRules(ctx context.Context, call *tool.Call, in removeArgs) ([]*edit.Draft, error) {
	selector, err := optionalSelector(in.LoadBalancer)
	if err != nil {
		return nil, err
	}
	request := remove.Request{Expired: in.Expired, LoadBalancers: selector, Namespace: in.Namespace}
	for _, item := range in.Rules.Items() {
		request.Targets = append(request.Targets, edit.ParseTarget(item))
	}
	return remove.Drafts(ctx, call.View, call, request)
}

func planUnblockClient(ctx context.Context, call *tool.Call, in ruleArgs) ([]*edit.Draft, error) {
	selector, err := requiredSelector(tool.List(in.LoadBalancer))
	if err != nil {
		return nil, err
	}
	request := remove.Request{LoadBalancers: selector, Namespace: in.Namespace}
	for _, item := range tool.List(in.RuleName).Items() {
		request.Targets = append(request.Targets, edit.Target{Label: rules.Blocked.Label, Text: item})
	}
	return remove.Drafts(ctx, call.View, call, request)
}
