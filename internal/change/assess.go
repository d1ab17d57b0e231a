package change

import (
	"context"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
)

// assess is the one place where a new plan gets its impact and risks. before is the
// tenant as it is, and there is one draft for each object, in the order of sending.
func (e *Engine) assess(ctx context.Context, c Caller, before *tenant.View, drafts []plan.Draft) plan.Assessment {
	a := plan.Assessment{Risks: e.recheck(ctx, c, before, drafts)}
	if len(drafts) == 1 {
		a.Impact = drafts[0].Impact
	}
	return a
}

// recheck returns the risks that follow from the configuration alone. It runs again
// before the dialog and before the first request, and reads no traffic, so that a
// flood cannot make every plan stale.
func (e *Engine) recheck(ctx context.Context, _ Caller, before *tenant.View, drafts []plan.Draft) []plan.Risk {
	risks := orderRisks(ctx, before, drafts)
	for _, r := range fanout.Map(drafts, func(d plan.Draft) ([]string, error) {
		return risk.Assess(ctx, before.XC, d.Base, d.After, d.Changes()), nil
	}) {
		if r.Err != nil {
			panic(r.Err) // it was one, and must not pass for "no risk"
		}
		for _, reason := range r.Value {
			risks = append(risks, plan.Risk{Code: "lowers_protection", Text: reason, About: reason})
		}
	}
	return risks
}
