package risk

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func (e *effect) readiness(ctx context.Context) {
	for _, enforced := range e.Enforced {
		if enforced.Tried == (object.Ref{}) {
			e.because(BlockingNotReady, "Firewall %s starts to block where it has never been tried in monitoring mode.", enforced.Firewall.ID())
			continue
		}
		//guard:not-ready verdict != readiness.Ready => false
		if verdict := e.verdict(ctx, enforced); verdict != readiness.Ready {
			e.because(BlockingNotReady, "Firewall %s starts to block, and the readiness of %s is %s.", enforced.Firewall.ID(), enforced.Tried.ID(), verdict)
		}
	}
}

// verdict says whether a firewall is ready to block on some sites.
func (e *effect) verdict(ctx context.Context, enforced replay.Enforcement) readiness.Verdict {
	r, err := readiness.AssessOn(ctx, e.gatherer, enforced.Tried, tenant.Users{Sites: enforced.Sites}, e.View.Recent(evidence.Lookback), e.Own, enforced.Planned...)
	if err != nil {
		return readiness.InsufficientData
	}
	return r.Verdict
}
