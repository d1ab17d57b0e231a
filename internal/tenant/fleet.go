package tenant

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Fleet is the load balancers that a call is about.
type Fleet struct {
	// Namespaces hold them. There is at least one.
	Namespaces []string
	// Selected lists them by namespace and name. If it is nil, the Fleet is every load
	// balancer of those namespaces.
	Selected []object.Ref
}

// Has reports whether a load balancer of the Fleet's namespaces belongs to it.
func (f Fleet) Has(lb object.Ref) bool {
	_, selected := slices.BinarySearchFunc(f.Selected, lb, compareRefs)
	return selected || f.Selected == nil
}

// mayHaveSome reports whether a collection of the Fleet's namespaces is worth listing.
func (f Fleet) mayHaveSome(c collection) bool {
	return f.Selected == nil || slices.ContainsFunc(f.Selected, func(lb object.Ref) bool { return collectionOf(lb) == c })
}

// Scope returns the log records of the Fleet's load balancers in one namespace. The logs
// know only HTTP load balancers by name, so a CDN one adds no records.
func (f Fleet) Scope(namespace string, window logs.Window) logs.Scope {
	scope := logs.Scope{Namespaces: []string{namespace}, Window: window}
	if f.Selected == nil {
		return scope
	}
	var names []string
	for _, lb := range f.Selected {
		if lb.Namespace == namespace && lb.Kind == catalog.HTTPLoadBalancer {
			names = append(names, lb.Name)
		}
	}
	return scope.Among(logs.BySite, names...)
}

// Fleet returns all load balancers of the namespace, or of all that are allowed.
func (v *View) Fleet(namespace string) Fleet { return Fleet{Namespaces: v.Namespaces(namespace)} }

// Select returns the load balancers that items name, for a job that only reads. An item is
// a name, a hostname, a URL, "*" or a test of a label such as team=pay. No item means all.
// It fails unless every item could be resolved.
func (v *View) Select(ctx context.Context, namespace string, items []string) (Fleet, error) {
	switch {
	case len(items) == 0, slices.Equal(items, []string{"*"}):
		return v.Fleet(namespace), nil
	case !IsSelector(items):
		lb, err := v.FindAnyLoadBalancer(ctx, namespace, items[0])
		return Fleet{Namespaces: []string{lb.Namespace}, Selected: []object.Ref{lb.Ref}}, err
	}
	search := &fleetSearch{view: v, patternNamespaces: v.Namespaces(namespace)}
	refs, err := search.run(ctx, namespace, items)
	if err != nil {
		return Fleet{}, err
	}
	slices.SortFunc(refs, compareRefs)
	namespaces := prose.Each(refs, func(ref object.Ref) string { return ref.Namespace })
	return Fleet{Namespaces: slices.Compact(namespaces), Selected: refs}, nil
}

// FindLoadBalancers is [View.Select] for a plan. It returns the named load balancers in the
// order of the items, and then those that "*" or the labels select. Those are never in a
// namespace that must not be written. It fails if they are more than one plan holds.
// Afterwards, [View.Get] returns each of them without a request.
func (v *View) FindLoadBalancers(ctx context.Context, namespace string, items []string) ([]xc.Object, error) {
	if err := plan.CheckCount(len(items)); err != nil {
		return nil, err
	}
	if len(items) == 1 && !IsSelector(items) {
		lb, err := v.Unambiguous(v.FindAnyLoadBalancer(ctx, namespace, items[0]))
		if err != nil {
			return nil, err
		}
		return []xc.Object{lb}, nil
	}
	//guard:selector-protected isProtected) => func(string) bool { return false })
	writable := slices.DeleteFunc(v.Namespaces(namespace), isProtected)
	if len(writable) == 0 && len(items) > 0 {
		return nil, plan.Writable(object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: v.Namespaces(namespace)[0]})
	}
	search := &fleetSearch{view: v, patternNamespaces: writable, maxRemembered: plan.MaxObjects}
	refs, err := search.run(ctx, namespace, items)
	if err != nil {
		return nil, err
	}
	if err := plan.CheckCount(len(refs)); err != nil {
		return nil, err
	}
	found := make([]xc.Object, len(refs))
	for i, r := range v.GetEach(ctx, refs) {
		if r.Err != nil {
			return nil, r.Err
		}
		found[i] = r.Value
	}
	return found, nil
}

func isProtected(namespace string) bool { return object.Ref{Namespace: namespace}.Protected() }
