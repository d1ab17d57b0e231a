package change

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
)

// assess is the one place where a new plan gets its impact and risks. before is the
// tenant as it is, and there is one draft for each object, in the order of sending.
func (e *Engine) assess(ctx context.Context, c Caller, before *tenant.View, drafts []plan.Draft) plan.Assessment {
	a := risk.Assess(ctx, e.riskInput(ctx, c, before, drafts))
	a.Risks = append(rules.OrderRisks(ctx, before, drafts), a.Risks...)
	a.Risks = append(a.Risks, versionRisks(drafts)...)
	return a
}

// versionRisks names the objects for which XC gave no resource_version. It cannot then
// refuse a request that would overwrite someone else's change.
func versionRisks(drafts []plan.Draft) []plan.Risk {
	var unversioned []string
	for _, d := range drafts {
		//guard:no-version d.Base.Version == "" => false
		if d.Base.Exists() && d.Base.Version == "" {
			unversioned = append(unversioned, d.Base.ID())
		}
	}
	if unversioned == nil {
		return nil
	}
	text := fmt.Sprintf("XC gives no resource_version for %s, so an edit that someone makes just before the write would be overwritten.", prose.Few(unversioned))
	return []plan.Risk{{Code: "no_resource_version", Text: text}}
}

// recheck returns the risks that follow from the configuration alone. It runs again
// before the dialog and before the first request, and reads no traffic, so that a
// flood cannot make every plan stale.
func (e *Engine) recheck(ctx context.Context, c Caller, before *tenant.View, drafts []plan.Draft) []plan.Risk {
	return append(rules.OrderRisks(ctx, before, drafts), risk.Recheck(ctx, e.riskInput(ctx, c, before, drafts))...)
}

// CheckGuarantees fails while there are guarantees that cannot be read. No plan is made
// or applied then.
func (e *Engine) CheckGuarantees() error {
	//guard:guarantees-unreadable e.config.Guarantees => ""
	_, err := guarantee.File(e.config.Guarantees).Load()
	return err
}

func (e *Engine) riskInput(ctx context.Context, c Caller, before *tenant.View, drafts []plan.Draft) risk.Change {
	return risk.Change{View: before, Drafts: drafts, Guarantees: guarantee.File(e.config.Guarantees), OwnRecords: plan.RecordsOf(ctx, e.store, c.User)}
}
