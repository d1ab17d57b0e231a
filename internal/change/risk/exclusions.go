package risk

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func (a *assessment) exclusions(context.Context) {
	if before, after := views[waap.Reference](a, "waf_exclusion", "waf_exclusion_policy"); before != after {
		a.because(BroadExclusion, "It attaches or detaches an exclusion policy.")
	}
	for _, path := range edit.ExclusionLists {
		was, is := object.At[any](a.before["spec"], path...), object.At[any](a.after["spec"], path...)
		goneItems, addedItems, _ := object.CompareLists(was, is) // a list has hundreds, and few of them change
		gone, added := view[[]waap.Exclusion](a, goneItems), view[[]waap.Exclusion](a, addedItems)
		for _, r := range waap.OnlyIn(added, gone) {
			//guard:broad-exclusion r.Breadth() => r.Breadth()[:0]
			for _, breadth := range r.Breadth() {
				a.because(BroadExclusion, "Exclusion %q %s.", r.Name(), breadth)
			}
		}
		removed := slices.DeleteFunc(gone, func(r waap.Exclusion) bool {
			return slices.ContainsFunc(added, func(changed waap.Exclusion) bool { return changed.Name() == r.Name() })
		})
		if len(removed) == 0 {
			continue
		}
		list := view[[]waap.Exclusion](a, was)
		for _, r := range removed {
			a.takeover(r, list)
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
