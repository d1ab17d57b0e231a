package risk

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// checkReadiness adds a risk for each firewall that starts to block before it is known to be ready.
func (t *trafficCheck) checkReadiness(ctx context.Context) {
	for _, enforced := range t.Enforced {
		if enforced.Monitored == (object.Ref{}) {
			t.addRisk(BlockingNotReady, "Firewall %s starts to block where it has never been tried in monitoring mode.", enforced.Firewall.ID())
			continue
		}
		verdict, obstacles := t.verdict(ctx, enforced)
		//guard:not-ready verdict != readiness.Ready => false
		if verdict != readiness.Ready {
			t.addRisk(BlockingNotReady, "Firewall %s starts to block, and the readiness of %s is %s%s.", enforced.Firewall.ID(), enforced.Monitored.ID(), verdict, obstacles)
		}
	}
}

// verdict says whether a firewall is ready to block on some sites and, as the end of a sentence, what stands in the way.
func (t *trafficCheck) verdict(ctx context.Context, enforced replay.Enforcement) (verdict readiness.Verdict, obstacles string) {
	users := tenant.Users{Sites: enforced.Sites}
	r, err := readiness.AssessOn(ctx, t.gatherer, enforced.Monitored, users, t.View.Recent(evidence.Lookback), t.OwnRecords, enforced.Planned...)
	if err != nil {
		return readiness.InsufficientData, ""
	}
	if len(r.FalsePositives) > 0 {
		obstacles += "; likely false positives stay blocked: " + triage.Describe(r.FalsePositives)
	}
	if len(r.Unclear) > 0 {
		obstacles += "; unclear causes stay blocked: " + triage.Describe(r.Unclear)
	}
	return r.Verdict, obstacles
}
