package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// startDraft reads an object in order to change it.
func startDraft(ctx context.Context, call *tool.Call, ref object.Ref) (*edit.Draft, error) {
	call.SetTarget(ref)
	return call.Edit(ctx, ref)
}

// draftNamed is [startDraft] for the object that some arguments name.
func draftNamed(ctx context.Context, call *tool.Call, kind catalog.Kind, namespace, name string) (*edit.Draft, error) {
	o, err := call.Unambiguous(call.FindByName(ctx, kind, namespace, name))
	if err != nil {
		return nil, err
	}
	return startDraft(ctx, call, o.Ref)
}

func draftLoadBalancer(ctx context.Context, call *tool.Call, in LoadBalancerArgs) (*edit.Draft, error) {
	o, err := call.Unambiguous(call.FindAnyLoadBalancer(ctx, in.Namespace, in.LoadBalancer))
	if err != nil {
		return nil, err
	}
	return startDraft(ctx, call, o.Ref)
}

func prefixLimit(call *tool.Call) edit.PrefixLimit {
	return edit.PrefixLimit(call.Limits.MinIPv4PrefixLen)
}
