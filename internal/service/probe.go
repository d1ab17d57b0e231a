package service

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/assumption"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type probeResult struct{ Results []assumption.Result }

func (r probeResult) passed() bool {
	has := func(verdict assumption.Verdict) bool {
		return slices.ContainsFunc(r.Results, func(result assumption.Result) bool { return result.Verdict == verdict })
	}
	return has(assumption.Confirmed) && !has(assumption.Refuted)
}

// Probe tries the assumptions about XC on the tenant, as one call named probe.
func (s *Service) Probe(ctx context.Context, caller Caller) ([]assumption.Result, error) {
	var out probeResult
	err := s.callOwn(ctx, caller, "probe", &out, func(ctx context.Context, call *tool.Call) (any, error) {
		return probeResult{assumption.Probe(ctx, call.View)}, nil
	})
	return out.Results, err
}
