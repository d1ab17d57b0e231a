// Package risk says why a plan is high risk: because it lowers protection or stops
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
	// Guarantees are the operator's tests of what must be blocked or allowed.
	Guarantees guarantee.File
	// OwnRecords returns the records of the plans that the same user has applied.
	OwnRecords plan.OwnRecords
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
	traffic := &trafficCheck{Change: c, gatherer: evidence.For(c.View)}
	reviewConfiguration := func() error {
		review, risks = c.review(ctx)
		risks = append(loggedGuaranteeRisks(ctx, c), risks...)
		return nil
	}
	replayTraffic := func() error {
		traffic.Result = replay.Run(ctx, traffic.gatherer, c.Drafts, c.OwnRecords)
		return nil
	}
	if err := fanout.All(reviewConfiguration, replayTraffic); err != nil {
		panic(err) // one of the two has panicked, and a partial assessment must not be returned
	}
	traffic.checkStopped()
	traffic.checkFreed()
	traffic.checkReadiness(ctx)
	traffic.checkUnmeasured()

	fromTraffic := map[string]rules.Direction{}
	for _, risk := range traffic.risks {
		fromTraffic[risk.Code] = cmp.Or(trafficDirections[risk.Code], rules.EitherWay)
	}
	return plan.Assessment{Effects: review.Effects(ctx, fromTraffic), Impact: &traffic.Impact, Risks: slices.Concat(risks, traffic.risks)}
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
	return rules.Tenant{Before: c.View, After: c.View.With(plan.Results(c.Drafts)...), OwnRecords: c.OwnRecords}
}

func (c Change) onlyLiftsOwnBlocks() bool {
	return rules.OnlyLiftsOwnBlocks(rules.Tenant{Before: c.View, OwnRecords: c.OwnRecords}, c.Drafts)
}
