package tools

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/revert"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type revertArgs struct {
	PlanArgs
	tool.AddTo
}

func planRevertChange(ctx context.Context, call *tool.Call, in revertArgs) ([]*edit.Draft, error) {
	drafts, err := revert.Drafts(ctx, revert.Request{PlanID: in.PlanID, User: call.User, Namespaces: call.XC.Namespaces(), Plans: call.Plans, Tenant: call})
	if err != nil {
		return nil, err
	}
	return drafts, edit.WarnOfOtherDenials(ctx, call, drafts)
}
