package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// orderRisks says whether stopping between two requests could deny or free what the
// whole plan would not. That takes a site that each of them changes as it is sent.
func orderRisks(ctx context.Context, before *tenant.View, drafts []plan.Draft) []plan.Risk {
	doubtful := plan.DoubtfulPairs(drafts)
	var involved []int
	for _, pair := range doubtful {
		involved = append(involved, pair[:]...)
	}
	slices.Sort(involved)
	results := plan.Results(drafts)
	reaches := map[int]reach{}
	for _, r := range fanout.Map(slices.Compact(involved), func(i int) (reach, error) {
		return reachOf(ctx, before.With(results[:i]...), drafts[i].Base.Ref), nil
	}) {
		reaches[r.Item] = r.Value
	}
	for _, pair := range doubtful {
		//guard:unsafe-order reaches[pair[0]].meets(reaches[pair[1]]) => false
		if reaches[pair[0]].meets(reaches[pair[1]]) {
			return []plan.Risk{{Code: "unsafe_order", Text: fmt.Sprintf(
				"If it stops after %s and before %s, a site may deny or let through what the whole plan would not.",
				drafts[pair[0]].Base.Ref, drafts[pair[1]].Base.Ref)}}
		}
	}
	return nil
}

// A reach is the sites that a change of an object would touch. The zero value may be any.
type reach struct {
	sites    []object.Ref
	complete bool
}

func reachOf(ctx context.Context, view *tenant.View, ref object.Ref) reach {
	if ref.Kind == catalog.HTTPLoadBalancer {
		return reach{[]object.Ref{ref}, true}
	}
	users := view.SitesUsing(ctx, ref)
	r := reach{complete: users.Complete()}
	for _, site := range users.Sites {
		r.sites = append(r.sites, site.Ref)
	}
	return r
}

// meets reports whether some site may be in both.
func (r reach) meets(other reach) bool {
	return !r.complete || !other.complete || slices.ContainsFunc(r.sites, func(site object.Ref) bool { return slices.Contains(other.sites, site) })
}
