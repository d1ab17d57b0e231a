package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/fix"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type fixArgs struct {
	Finding      string    `json:"finding" jsonschema:"Its id, such as hsts-off" case:"lower"`
	LoadBalancer tool.List `json:"load_balancer" jsonschema:"Names, * or labels"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planFixFinding(ctx context.Context, call *tool.Call, in fixArgs) ([]*edit.Draft, error) {
	selector, err := requiredSelector(in.LoadBalancer)
	if err != nil {
		return nil, err
	}
	return fix.Drafts(ctx, call.View, call, fix.Request{Finding: in.Finding, LoadBalancers: selector, Namespace: in.Namespace})
}
