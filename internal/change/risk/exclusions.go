package risk

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

func (a *assessment) exclusions(context.Context) {
	if before, after := views[waap.Reference](a, "waf_exclusion", "waf_exclusion_policy"); before != after {
		a.because(BroadExclusion, "It attaches or detaches an exclusion policy.")
	}
	for _, path := range edit.ExclusionLists {
		before, after := views[[]waap.Exclusion](a, path...)
		for _, r := range waap.OnlyIn(after, before) {
			//guard:broad-exclusion r.Breadth() => r.Breadth()[:0]
			for _, breadth := range r.Breadth() {
				a.because(BroadExclusion, "Exclusion %q %s.", r.Name(), breadth)
			}
		}
		for _, r := range waap.OnlyIn(before, after) {
			if !slices.ContainsFunc(after, func(kept waap.Exclusion) bool { return kept.Name() == r.Name() }) {
				a.takeover(r, before)
			}
		}
	}
}

// takeover judges the removal of a rule, whose requests fall to later ones.
func (a *assessment) takeover(removed waap.Exclusion, list []waap.Exclusion) {
	for _, next := range waap.Successors(list, removed.Name(), a.View.Now) {
		//guard:takeover !removed.Includes(next.Effect) => false
		if !removed.Includes(next.Effect) {
			a.because(RuleTakesOver, "Without %q, the later rule %q takes over its requests, and excludes more.", removed.Name(), next.Name())
		}
	}
}
