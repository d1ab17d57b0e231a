package tenant

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Site returns a load balancer with all that decides its requests. It fails only if
// the load balancer cannot be read. Any other part that cannot be read is a gap, and the
// Site knows that it is unreadable.
func (v *View) Site(ctx context.Context, lb object.Ref) (*waap.Site, error) {
	return resolver{view: v, wanted: waap.AffectsDecisions}.site(ctx, lb)
}

// WholeSite is [View.Site] with the parts that decide no request, such as pools and certificates.
func (v *View) WholeSite(ctx context.Context, lb object.Ref) (*waap.Site, error) {
	return resolver{view: v, wanted: EveryKind}.site(ctx, lb)
}

// Sites is [View.Site] for many load balancers, with the results in their order. Its
// requests do not grow with their number.
func (v *View) Sites(ctx context.Context, lbs []object.Ref) []fanout.Result[object.Ref, *waap.Site] {
	unread := slices.DeleteFunc(slices.Clone(lbs), func(lb object.Ref) bool {
		_, known := v.actual().parts.find(lb)
		return known
	})
	v.readFromLists(ctx, unread)
	r := resolver{view: v, wanted: waap.AffectsDecisions, byList: len(lbs) > maxGets}
	return fanout.Map(lbs, func(lb object.Ref) (*waap.Site, error) { return r.site(ctx, lb) })
}

// FindSite is [View.FindAnyLoadBalancer] followed by [View.Site].
func (v *View) FindSite(ctx context.Context, namespace, text string) (*waap.Site, error) {
	lb, err := v.FindAnyLoadBalancer(ctx, namespace, text)
	if err != nil {
		return nil, err
	}
	return v.Site(ctx, lb.Ref)
}

// EveryKind wants all parts of a Site, for [MapFleetWith].
func EveryKind(catalog.Kind) bool { return true }

// site reads a load balancer, unless the call has done so, and resolves it.
func (r resolver) site(ctx context.Context, ref object.Ref) (*waap.Site, error) {
	read, known := r.view.knownPart(ref)
	if !known || r.view.drafts[ref].destroyed {
		lb, err := r.view.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		read = r.view.actual().parts.add(partRead{part: compile(lb)})
	}
	return r.siteOf(ctx, read.part), nil
}

// sitesAtOnce is how many load balancers of a list are resolved concurrently, so that
// those that use different kinds of object wait for their lists together.
const sitesAtOnce = 8

// MapSites is [MapFleet] for all load balancers of the namespace, or of all that are allowed.
func MapSites[T any](ctx context.Context, v *View, namespace string, keep func(*waap.Site) (T, bool)) ([]T, error) {
	return MapFleet(ctx, v, v.Fleet(namespace), keep)
}

// MapFleet returns what keep makes of each Site of a Fleet, and holds no Site itself. It
// makes one request for each kind of object in each namespace, however many load balancers
// there are, and may first wait for other calls that do the same. The rest is as for [Collect].
func MapFleet[T any](ctx context.Context, v *View, fleet Fleet, keep func(*waap.Site) (T, bool)) ([]T, error) {
	return MapFleetWith(ctx, v, fleet, waap.AffectsDecisions, keep)
}

// MapFleetWith is [MapFleet] for Sites that have the parts of the wanted kinds, such as
// [EveryKind], and not only those that decide requests.
func MapFleetWith[T any](ctx context.Context, v *View, fleet Fleet, wanted func(catalog.Kind) bool, keep func(*waap.Site) (T, bool)) ([]T, error) {
	r := resolver{view: v, wanted: wanted, byList: true}
	scan := listScan[*waap.Site, T]{
		what:     allSites,
		lists:    loadBalancerLists(fleet.mayHaveSome),
		includes: fleet.Has,
		atOnce:   sitesAtOnce,
		complete: func(ctx context.Context, lb xc.Object) *waap.Site { return r.siteOf(ctx, compile(lb)) },
		keep:     keep,
	}
	var results []T
	err := v.XC.Scan(ctx, func() (err error) {
		results, err = scan.run(ctx, v, fleet.Namespaces)
		return err
	})
	return results, err
}

// allSites is what a gap says was missed, if it is a namespace's list of load balancers.
const allSites = "load balancers"

// MissedSites reports whether some namespace's load balancers could not be listed.
func (v *View) MissedSites() bool { return slices.ContainsFunc(v.Gaps(), isOfSites) }

func isOfSites(gap fault.Gap) bool { return gap.What == allSites }

// MapWholeFleet is [MapFleet] for a plan, which must not leave a site out in silence. It fails
// if the Fleet was selected by an incomplete search, or some of it cannot be listed. An object
// that a site refers to may still be unreadable.
func MapWholeFleet[T any](ctx context.Context, v *View, fleet Fleet, keep func(*waap.Site) (T, bool)) ([]T, error) {
	gaps := v.Gaps()
	results, err := MapFleet(ctx, v, fleet, keep)
	if err != nil {
		return nil, err
	}
	gaps = append(gaps, slices.DeleteFunc(v.Gaps(), func(gap fault.Gap) bool { return !isOfSites(gap) })...)
	//guard:whole-fleet len(gaps) > 0 => false
	if len(gaps) > 0 {
		return nil, fault.Invalid("the search of namespace %s is incomplete (%s), so some load balancers may be missing", gaps[0].Namespace, gaps[0].Reason).
			Then("give a namespace that can be searched")
	}
	return results, nil
}

// loadBalancerLists selects the load balancers of those kinds that are wanted in a namespace.
func loadBalancerLists(wanted func(collection) bool) func(namespace string) []xc.Selection {
	return func(namespace string) []xc.Selection {
		var lists []xc.Selection
		for _, kind := range siteKinds {
			list := collection{kind: kind, namespace: namespace}
			if wanted(list) {
				lists = append(lists, list.withSpecs())
			}
		}
		return lists
	}
}
