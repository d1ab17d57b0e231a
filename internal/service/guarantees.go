package service

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type verifyResult struct{ Results []guarantee.Result }

func (r verifyResult) passed() bool {
	return !slices.ContainsFunc(r.Results, func(result guarantee.Result) bool { return result.Status != guarantee.Holds })
}

// Verify checks guarantees against the tenant, as one call named verify.
func (s *Service) Verify(ctx context.Context, caller Caller, all []guarantee.Guarantee) ([]guarantee.Result, error) {
	var out verifyResult
	err := s.callCommand(ctx, caller, "verify", &out, func(ctx context.Context, call *tool.Call) (any, error) {
		return verifyResult{guarantee.Verify(ctx, call.View, all)}, nil
	})
	return out.Results, err
}

// callCommand sends a read that is not among the tools through the same checks and audit as
// a tool's call, and decodes its whole result.
func (s *Service) callCommand(ctx context.Context, caller Caller, name string, into any, read func(context.Context, *tool.Call) (any, error)) error {
	const unlisted = "" // no client sees its title or description
	handler := func(ctx context.Context, call *tool.Call, _ struct{}) (any, error) { return read(ctx, call) }
	command := tool.Read(name, unlisted, unlisted, handler)
	result, err := s.call(ctx, &call{Request: Request{Caller: caller, Whole: true}, tool: command})
	if err != nil {
		return err
	}
	return object.Decode(result.JSON, into)
}
