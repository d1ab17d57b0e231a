package risk

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A guaranteeCheck is [guarantee.Failures] or [guarantee.FailuresInLogs].
type guaranteeCheck func(ctx context.Context, before, after *tenant.View, changed []object.Ref, all []guarantee.Guarantee) []guarantee.Failure

// guaranteeRisks has a risk for each guarantee of a touched site that the configuration
// does not show to hold in after, which is the tenant as the plan leaves it.
func guaranteeRisks(ctx context.Context, c Change, after *tenant.View) []plan.Risk {
	return risksOfFailures(ctx, c, after, guarantee.Failures)
}

// loggedGuaranteeRisks has a risk for each guarantee whose logged requests the plan leaves blocked.
func loggedGuaranteeRisks(ctx context.Context, c Change) []plan.Risk {
	return risksOfFailures(ctx, c, c.tenant().After, guarantee.FailuresInLogs)
}

func risksOfFailures(ctx context.Context, c Change, after *tenant.View, check guaranteeCheck) (risks []plan.Risk) {
	all, err := c.Guarantees.Load()
	if err != nil {
		return []plan.Risk{{Code: GuaranteeNotShown, Text: "The guarantees could not be read, so none can be shown to hold."}}
	}
	changed := make([]object.Ref, len(c.Drafts))
	for i, d := range c.Drafts {
		changed[i] = d.Base.Ref
	}
	for _, f := range check(ctx, c.View, after, changed, all) {
		code := GuaranteeNotShown
		format := "The guarantee %q cannot be shown to hold afterwards%s: %s."
		switch {
		case f.Status == guarantee.Broken && f.Before == guarantee.Broken:
			format = "The guarantee %q is already broken, and stays so%s: %s."
		case f.Status == guarantee.Broken:
			code = BreaksGuarantee
			format = "It breaks the guarantee %q%s: %s."
		}
		when := ""
		if f.Later {
			when = ", once a temporary rule has expired"
		}
		risks = append(risks, plan.Risk{Code: code, Text: fmt.Sprintf(format, f.Name, when, f.Why), About: f.Name + when})
	}
	return risks
}
