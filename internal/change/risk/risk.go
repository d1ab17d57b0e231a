// Package risk says why a plan is high risk: because it lowers protection or hits
// ordinary clients, or because it cannot be shown not to. What it cannot read is a
// reason too, so it never fails.
//
// Some reasons follow from the configuration, and are found again before a plan is
// applied. The others follow from the replay of recent traffic.
package risk

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
)

// A Change is all that one plan does.
type Change struct {
	// View is the tenant as it is.
	View   *tenant.View
	Drafts []plan.Draft
	// Guarantees are the team's own tests of its WAF.
	Guarantees guarantee.File
	// Own returns the records of the plans that the same user has applied.
	Own plan.OwnRecords
}

// trafficDirections says, of each risk that logs can show, which changes can cause it.
var trafficDirections = map[string]rules.Direction{
	StopsOrdinaryClients: rules.Stricter,
	BlockingNotReady:     rules.Stricter,
	FreesAttacks:         rules.Looser,
}

// Assess says what a change does, what its impact is, and all the reasons why it is high
// risk. The drafts may be anyone's: see [rules.Diff].
func Assess(ctx context.Context, c Change) plan.Assessment {
	var review *rules.Review
	var risks []plan.Risk
	t := &trafficCheck{Change: c, gatherer: evidence.For(c.View)}
	reviewConfiguration := func() error {
		review, risks = c.review(ctx)
		risks = append(loggedGuaranteeRisks(ctx, c), risks...)
		return nil
	}
	replayTraffic := func() error {
		t.Result = replay.Run(ctx, t.gatherer, c.Drafts, c.Own)
		return nil
	}
	if err := fanout.All(reviewConfiguration, replayTraffic); err != nil {
		panic(err) // only a panic of theirs gets here, and half an assessment must not pass for one
	}
	t.checkStopped()
	t.checkFreed()
	t.checkReadiness(ctx)
	t.checkUnmeasured()

	fromTraffic := map[string]rules.Direction{}
	for _, risk := range t.risks {
		fromTraffic[risk.Code] = cmp.Or(trafficDirections[risk.Code], rules.EitherWay)
	}
	return plan.Assessment{Effects: review.Effects(ctx, fromTraffic), Impact: &t.Impact, Risks: slices.Concat(risks, t.risks)}
}

// Recheck returns the reasons that follow from the configuration alone. It reads no
// log, so that no flood of requests can make a plan stale.
func Recheck(ctx context.Context, c Change) []plan.Risk {
	_, risks := c.review(ctx)
	return risks
}

func (c Change) review(ctx context.Context) (*rules.Review, []plan.Risk) {
	t := c.tenant()
	review := rules.NewReview(ctx, t, c.Drafts)
	//guard:guarantee-checked guaranteeRisks(ctx, c, t.After) => []plan.Risk(nil)
	return review, append(guaranteeRisks(ctx, c, t.After), review.Risks()...)
}

func (c Change) tenant() rules.Tenant {
	return rules.Tenant{Before: c.View, After: c.View.With(plan.Results(c.Drafts)...), Own: c.Own}
}

func (c Change) onlyLiftsOwnBlocks() bool {
	return rules.OnlyLiftsOwnBlocks(rules.Tenant{Before: c.View, Own: c.Own}, c.Drafts)
}
