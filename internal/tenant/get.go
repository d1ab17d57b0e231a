package tenant

import (
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxGets is how many objects of one collection are read one by one. For more, one
// request for the list is cheaper, and spares XC's rate limit.
const maxGets = 3

// A collection is the objects of one kind in one namespace. XC lists it in one request.
type collection struct {
	kind      catalog.Kind
	namespace string
}

func collectionOf(ref object.Ref) collection {
	return collection{kind: ref.Kind, namespace: ref.Namespace}
}

// withSpecs selects all of the collection, with each object's spec.
func (c collection) withSpecs() xc.Selection {
	return xc.Selection{Kind: c.kind, Namespace: c.namespace, Specs: true}
}

// Get returns an object. The call reads it only once, so it always sees the same version.
func (v *View) Get(ctx context.Context, ref object.Ref) (xc.Object, error) {
	if draft, ok := v.drafts[ref]; ok {
		return draft.get()
	}
	return v.actual().objects.get(ref, func() (xc.Object, error) { return v.XC.Get(ctx, ref) })
}

// GetEach is [View.Get] for many objects, with the results in their order. Where more
// than a few are of one kind and namespace, it reads that list and keeps only those.
func (v *View) GetEach(ctx context.Context, refs []object.Ref) []fanout.Result[object.Ref, xc.Object] {
	v.readFromLists(ctx, refs)
	return fanout.Map(refs, func(ref object.Ref) (xc.Object, error) { return v.Get(ctx, ref) })
}

// readFromLists remembers the objects that are cheaper to list than to get. It reports no
// error: Get asks for an object that no list gave, and so has XC's own answer for it.
func (v *View) readFromLists(ctx context.Context, refs []object.Ref) {
	wanted := map[collection]map[string]bool{}
	for _, ref := range refs {
		if v.isDrafted(ref) || v.actual().objects.has(ref) {
			continue
		}
		c := collectionOf(ref)
		if wanted[c] == nil {
			wanted[c] = map[string]bool{}
		}
		wanted[c][ref.Name] = true
	}
	maps.DeleteFunc(wanted, func(_ collection, names map[string]bool) bool { return len(names) <= maxGets })

	fanout.Map(slices.Collect(maps.Keys(wanted)), func(c collection) (struct{}, error) {
		return struct{}{}, v.XC.Each(ctx, c.withSpecs(), func(_ context.Context, o xc.Object) error {
			if wanted[c][o.Name] {
				v.Remember(o)
			}
			return nil
		})
	})
}

// Remember spares [View.Get] the read of an object that a list gave with its spec. If the
// call has read the object before, that version stays.
func (v *View) Remember(o xc.Object) {
	if !v.isDrafted(o.Ref) {
		v.actual().objects.put(o.Ref, o)
	}
}

// Referrers returns what refers to an object, read once. Do not change the list.
func (v *View) Referrers(ctx context.Context, ref object.Ref) (xc.Referrers, error) {
	return v.actual().referrers.get(ref, func() (xc.Referrers, error) { return v.XC.Referrers(ctx, ref) })
}

// ActivePolicies returns a namespace's service policies in order, read once. Do not change the list.
func (v *View) ActivePolicies(ctx context.Context, namespace string) ([]object.Ref, error) {
	if draft, ok := v.drafts[waap.ActiveListOf(namespace)]; ok {
		return draft.activePolicies()
	}
	return v.actual().policies.get(namespace, func() ([]object.Ref, error) { return v.XC.ActivePolicies(ctx, namespace) })
}
