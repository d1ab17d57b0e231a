package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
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
}

func planBlockClient(ctx context.Context, env *Env, in blockArgs) (*edit.Draft, error) {
	client, err := edit.ParseClient(in.Client, env.width())
	if err != nil {
		return nil, err
	}
	expires, err := env.expiry(in.TTL, maxBlockTTL)
	if err != nil {
		return nil, err
	}
	d, err := env.draftLoadBalancer(ctx, in.LoadBalancerArgs)
	if err != nil {
		return nil, err
	}
	if err := d.Block(client, expires, in.Reason); err != nil {
		return nil, err
	}
	d.Impact = env.replay().Block(ctx, d.Base.Ref, client.Prefix, client.AS)
	return d, nil
}

func planUnblockClient(ctx context.Context, env *Env, in ruleArgs) (*edit.Draft, error) {
	d, err := env.draftLoadBalancer(ctx, in.LoadBalancerArgs)
	if err != nil {
		return nil, err
	}
	return d, d.Unblock(string(in.RuleName))
}

type prefixSetArgs struct {
	Name      Word     `json:"name"`
	Namespace Word     `json:"namespace,omitempty"`
	Add       []string `json:"add,omitempty" jsonschema:"Addresses or prefixes"`
	Remove    []string `json:"remove,omitempty"`
	Comment   string   `json:"comment,omitempty" jsonschema:"Kept with each added entry"`
}

func planPrefixSet(ctx context.Context, env *Env, in prefixSetArgs) (*edit.Draft, error) {
	d, err := env.draftNamed(ctx, catalog.IPPrefixSet, in.Namespace, in.Name)
	if err != nil {
		return nil, err
	}
	return d, d.UpdatePrefixSet(in.Add, in.Remove, in.Comment, env.width())
}
