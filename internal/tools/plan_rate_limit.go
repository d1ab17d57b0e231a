package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type rateLimitArgs struct {
	LoadBalancer tool.List `json:"load_balancer" jsonschema:"Names, * or labels"`
	Limit        int       `json:"limit" jsonschema:"Requests for each client"`
	Per          string    `json:"per" jsonschema:"second, minute or hour"`
	Path         string    `json:"path,omitempty" jsonschema:"Such as /login or /api/*. Default: the whole site"`
	Method       tool.List `json:"method,omitempty"`
	Exempt       tool.List `json:"exempt,omitempty" jsonschema:"Addresses or prefixes"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planSetRateLimit(ctx context.Context, call *tool.Call, in rateLimitArgs) ([]*edit.Draft, error) {
	limit, badLimit := edit.ParseRateLimit(in.Limit, in.Per, in.Path, in.Method.Items(), in.Exempt.Items(), prefixLimit(call))
	drafts, err := draftListed(ctx, call, in.Namespace, in.LoadBalancer, badLimit)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, d := range drafts {
		failures = append(failures, d.SetRateLimit(limit))
	}
	return drafts, fault.Join(failures...)
}
