package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxBlockTTL is XC's own limit.
const maxBlockTTL = 365 * logs.Day

type blockArgs struct {
	LoadBalancerArgs
	Client string `json:"client" jsonschema:"Address, prefix or AS64500"`
	TTL    string `json:"ttl" jsonschema:"Such as 1h or 30d"`
	Reason string `json:"reason,omitempty"`
	tool.AddTo
}

func planBlockClient(ctx context.Context, call *tool.Call, in blockArgs) (*edit.Draft, error) {
	client, err := edit.ParseClient(in.Client, prefixWidth(call))
	if err != nil {
		return nil, err
	}
	expires, err := call.Expiry(in.TTL, maxBlockTTL)
	if err != nil {
		return nil, err
	}
	d, err := draftLoadBalancer(ctx, call, in.LoadBalancerArgs)
	if err != nil {
		return nil, err
	}
	return d, d.Block(client, expires, in.Reason)
}

func planUnblockClient(ctx context.Context, call *tool.Call, in ruleArgs) (*edit.Draft, error) {
	d, err := draftLoadBalancer(ctx, call, in.LoadBalancerArgs)
	if err != nil {
		return nil, err
	}
	return d, d.Unblock(in.RuleName)
}

type prefixSetArgs struct {
	Name      string   `json:"name" case:"lower"`
	Namespace string   `json:"namespace,omitempty" case:"lower"`
	Add       []string `json:"add,omitempty" jsonschema:"Addresses or prefixes"`
	Remove    []string `json:"remove,omitempty"`
	Comment   string   `json:"comment,omitempty" jsonschema:"Kept with each added entry"`
	tool.AddTo
}

func planPrefixSet(ctx context.Context, call *tool.Call, in prefixSetArgs) (*edit.Draft, error) {
	d, err := draftNamed(ctx, call, catalog.IPPrefixSet, in.Namespace, in.Name)
	if err != nil {
		return nil, err
	}
	return d, d.UpdatePrefixSet(in.Add, in.Remove, in.Comment, prefixWidth(call))
}
