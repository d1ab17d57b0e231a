package service

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/assumption"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

// Probe tries the assumptions about XC on the tenant, as one call named probe.
func (s *Service) Probe(ctx context.Context, caller Caller) ([]assumption.Result, error) {
	type answer struct{ Results []assumption.Result }
	var out answer
	err := s.callOwn(ctx, caller, "probe", &out, func(ctx context.Context, call *tool.Call) (any, error) {
		return answer{assumption.Probe(ctx, call.View)}, nil
	})
	return out.Results, err
}
