package risk

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func (e *effect) readiness(ctx context.Context) {
	for _, enforced := range e.Enforced {
		if enforced.Tried == (object.Ref{}) {
			e.because(BlockingNotReady, "Firewall %s starts to block where it has never been tried in monitoring mode.", enforced.Firewall.ID())
			continue
		}
		//guard:not-ready verdict != triage.Ready => false
		if verdict := e.verdict(ctx, enforced); verdict != triage.Ready {
			e.because(BlockingNotReady, "Firewall %s starts to block, and the readiness of %s is %s.", enforced.Firewall.ID(), enforced.Tried.ID(), verdict)
		}
	}
}

// verdict says whether a firewall is ready to block on some sites.
func (e *effect) verdict(ctx context.Context, enforced replay.Enforcement) triage.Verdict {
	sites := map[object.Ref]*waap.Site{}
	var refs []object.Ref
	for _, site := range enforced.Sites {
		sites[object.Ref{Namespace: site.Namespace, Name: site.Name}], refs = site, append(refs, site.Ref)
	}
	traffic := evidence.On(e.View.Recent(evidence.Lookback), refs...)
	events, err := e.gatherer.WAFEvents(ctx, traffic)
	trial := triage.Trial{Users: len(refs), Unread: err != nil || !events.Complete()}
	trial.Stopped = slices.DeleteFunc(events.Records(), func(event logs.Event) bool {
		waf := sites[object.Ref{Namespace: event.Namespace, Name: event.LoadBalancer}].Decide(trace.FromEvents(event), e.View.Now).WAF
		return waf.Firewall != enforced.Tried || waf.WouldBlock == waap.Passes
	})
	for _, scope := range traffic.Scopes() {
		counts, err := e.View.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{})
		trial.Requests, trial.Unread = trial.Requests+counts.Total, trial.Unread || err != nil
	}
	return triage.Assess(trial).Verdict
}
