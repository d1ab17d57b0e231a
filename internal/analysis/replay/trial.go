package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// checkTrials is for the refusals that XC logs only during a trial, which is while a setting is in
// report mode. A site that has changed within the window may not have reported for all of it.
func (r *replay) checkTrials(ctx context.Context) {
	for _, refusal := range r.reach.Refused {
		if refusal.Trial == nil {
			continue
		}
		var inputs []object.Ref
		for _, site := range r.pairs() {
			if slices.Contains(refusal.Sites, site.Before.Ref) {
				inputs = append(inputs, refusal.Trial.DependsOn(site.Before)...)
			}
		}
		for _, input := range r.View.GetEach(ctx, inputs) {
			changed := input.Value.Changed() // zero if it could not be read
			if changed.IsZero() || changed.After(r.traffic.Window.Start) {
				r.markPartial("%s may have changed in this period, so %s may have reported for only a part of it", input.Item, refusal.Trial.Setting)
			}
		}
	}
}
