package impact

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Mode is the impact of putting a firewall in blocking mode, or of taking it out.
func (r Replay) Mode(ctx context.Context, firewall object.Ref, blocking bool) *plan.Impact {
	scope, users := r.through(ctx, firewall)
	impact := r.enforcement(ctx, scope, firewall.Name, blocking)
	if len(users) > len(impact.LoadBalancers) {
		impact.Summary += " The firewall serves " + prose.List(users) + "."
	}
	return impact
}

// Attachment is the impact of replacing a load balancer's firewall. Either may be nil.
func (r Replay) Attachment(ctx context.Context, lb object.Ref, former, next *waap.Reference) *plan.Impact {
	if former == nil {
		return r.unavailable("the load balancer has no WAF, so nothing has recorded what one would stop")
	}
	var spec waap.Firewall
	if next != nil {
		var err error
		if spec, err = get[waap.Firewall](ctx, r.XC, next.Resolve(catalog.AppFirewall, lb.Namespace)); err != nil {
			return r.unavailable("the new firewall could not be read (" + string(fault.From(err).Code) + ")")
		}
	}
	if !spec.Blocks() {
		return r.enforcement(ctx, r.on(lb), former.Name, false)
	}
	if present, _ := get[waap.Firewall](ctx, r.XC, former.Resolve(catalog.AppFirewall, lb.Namespace)); present.Blocks() {
		return r.unavailable("both firewalls block, and the logs cannot show how their detection differs")
	}
	impact := r.enforcement(ctx, r.on(lb), former.Name, true)
	if impact.Requests != nil {
		impact.Summary += " That is by the present firewall's detection; the new one's may differ."
	}
	return impact
}

func (r Replay) enforcement(ctx context.Context, scope logs.Scope, firewall string, blocking bool) *plan.Impact {
	action, finding := logs.Eq, "Of what was blocked, %s would have passed."
	if blocking {
		action, finding = logs.Ne, "Of what passed, blocking would have stopped %s."
	}
	t, err := r.wafEvents(ctx, scope.Where(logs.Filter{Field: "action", Op: action, Value: "block"}), func(ctx context.Context, e logs.Event) bool {
		ours := e.Firewall == firewall || e.Firewall == "" // a route may have another
		return ours && e.MayStop() && blocking != (e.Outcome == logs.Blocked) && !r.Excuses(ctx, e, r.Window.End)
	})
	if slices.ContainsFunc(t.events, func(e logs.Event) bool { return e.Outcome == logs.MayBlock }) {
		finding += " That counts detections for which XC recorded no recommended action."
	}
	if doubts := triage.Assess(triage.Trial{Stopped: t.events}).FalsePositives; blocking && len(doubts) > 0 {
		finding += fmt.Sprintf(" CUSTOMERS MAY BE AMONG THEM: %s, the first with %s; see assess_blocking_readiness.",
			prose.Count(len(doubts), "likely false positive"), prose.Count(doubts[0].Clients, "client"))
	}
	return r.report(t, err, finding)
}
