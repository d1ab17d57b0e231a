package service

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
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
