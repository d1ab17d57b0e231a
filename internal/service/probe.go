package service

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

type probeResult struct{ Results []doctor.Result }

func (r probeResult) passed() bool {
	has := func(verdict doctor.Verdict) bool {
		return slices.ContainsFunc(r.Results, func(result doctor.Result) bool { return result.Verdict == verdict })
	}
	return has(doctor.Confirmed) && !has(doctor.Refuted)
}

// Probe tests this server's assumptions about XC against the tenant, as one call named probe.
func (s *Service) Probe(ctx context.Context, caller Caller) ([]doctor.Result, error) {
	var out probeResult
	err := s.callCommand(ctx, caller, "probe", &out, func(ctx context.Context, call *tool.Call) (any, error) {
		return probeResult{doctor.Probe(ctx, call.View)}, nil
	})
	return out.Results, err
}
