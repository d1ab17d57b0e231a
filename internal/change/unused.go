package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
)

// unused returns a sentence for each new object that no load balancer will use, lest
// anyone take its creation for protection.
func unused(ctx context.Context, view *tenant.View, drafts []plan.Draft, risks []string) (sentences []string) {
	if slices.Contains(risks, risk.TakesEffectAtOnce) || slices.Contains(risks, risk.Unreadable) {
		return nil
	}
	if len(drafts) > 1 {
		view = view.With(plan.Results(drafts)...)
	}
	for _, d := range drafts {
		if d.Base.Exists() {
			continue
		}
		if users := view.SitesUsing(ctx, d.Base.Ref); len(users.Sites) == 0 {
			known := "No load balancer"
			if !users.Complete() {
				known = "No load balancer that could be read"
			}
			sentences = append(sentences, fmt.Sprintf("%s uses %s yet, so it has no effect until it is attached.", known, d.Base.ID()))
		}
	}
	return sentences
}
