package tenant

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Fleet is the load balancers that a job is about.
type Fleet struct {
	// Namespaces hold them. There is at least one.
	Namespaces []string
	// Selected lists them by namespace and name. It is nil for all of those namespaces.
	Selected []object.Ref
}

// Has reports whether a load balancer of the Fleet's namespaces belongs to it.
func (f Fleet) Has(lb object.Ref) bool {
	_, selected := slices.BinarySearchFunc(f.Selected, lb, compareRefs)
	return selected || f.Selected == nil
}

// Names returns the names of the Fleet's load balancers in one namespace, or nil if it has all.
func (f Fleet) Names(namespace string) []string {
	var names []string
	for _, lb := range f.Selected {
		if lb.Namespace == namespace {
			names = append(names, lb.Name)
		}
	}
	return names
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
		lb, err := v.FindLoadBalancer(ctx, namespace, items[0])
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
// Afterwards, [View.Get] has them all.
func (v *View) FindLoadBalancers(ctx context.Context, namespace string, items []string) ([]xc.Object, error) {
	if err := plan.CheckCount(len(items)); err != nil {
		return nil, err
	}
	if len(items) == 1 && !IsSelector(items) {
		lb, err := v.Unambiguous(v.FindLoadBalancer(ctx, namespace, items[0]))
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
	search := &fleetSearch{view: v, patternNamespaces: writable, remember: plan.MaxObjects}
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

// A fleetSearch resolves a selector, with one pass through each namespace's load balancers.
type fleetSearch struct {
	view *View
	// patternNamespaces are where "*" and labels select.
	patternNamespaces []string
	// remember is how many of the load balancers that they select the View is to remember.
	remember int

	selector
	mu sync.Mutex
	// named has what fits each of the selector's names.
	named []bestFit
	// matched is what its pattern selects.
	matched []object.Ref
}

// run returns the load balancers that items name, each once. Its error names every item that
// it could not resolve.
func (s *fleetSearch) run(ctx context.Context, namespace string, items []string) ([]object.Ref, error) {
	var badItems error
	s.selector, badItems = parseSelector(namespace, items)
	s.named = make([]bestFit, len(s.names))
	if len(s.pattern) == 0 {
		s.patternNamespaces = nil
	}
	unreadable := s.readNamespaces(ctx)

	var refs []object.Ref
	failures := []error{badItems}
	for i, name := range s.names {
		lb, err := s.resolveName(ctx, name, s.named[i].found, unreadable)
		failures = append(failures, err)
		refs = append(refs, lb.Ref)
	}
	failures = append(failures, s.checkPattern(unreadable))
	if err := fault.Join(failures...); err != nil {
		return nil, err
	}

	slices.SortFunc(s.matched, compareRefs)
	seen := map[object.Ref]bool{}
	refs = slices.DeleteFunc(append(refs, s.matched...), func(ref object.Ref) bool {
		repeated := seen[ref]
		seen[ref] = true
		return repeated
	})
	if len(refs) == 1 {
		s.view.SetTarget(refs[0])
	}
	return refs, nil
}

// readNamespaces reads every namespace that an item needs, and returns the errors by namespace.
func (s *fleetSearch) readNamespaces(ctx context.Context) map[string]error {
	namespaces := slices.Clone(s.patternNamespaces)
	for _, name := range s.names {
		namespaces = append(namespaces, s.view.Namespaces(name.namespace)...)
	}
	slices.Sort(namespaces)

	unreadable := map[string]error{}
	for _, r := range fanout.Map(slices.Compact(namespaces), func(namespace string) (struct{}, error) {
		return struct{}{}, s.readNamespace(ctx, namespace)
	}) {
		if r.Err != nil {
			unreadable[r.Item] = r.Err
			s.view.Missed(r.Item, "the search for the "+string(catalog.HTTPLoadBalancer), r.Err)
		}
	}
	return unreadable
}

func (s *fleetSearch) readNamespace(ctx context.Context, namespace string) error {
	patternApplies := slices.Contains(s.patternNamespaces, namespace)
	listed := 0
	err := s.view.EachLoadBalancer(ctx, namespace, func(lb xc.Object) {
		listed++
		s.offer(lb, patternApplies && s.matches(lb.Labels))
	})
	if err == nil && listed == 0 && patternApplies {
		return s.view.XC.Verify(ctx, namespace) // a misspelt namespace would hide the sites that were meant
	}
	return err
}

// offer keeps a load balancer for the names that it fits, and for the pattern if it matched.
func (s *fleetSearch) offer(lb xc.Object, matched bool) {
	var domains []string
	if len(s.names) > 0 {
		domains = domainsOf(lb)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, name := range s.names {
		s.named[i].offer(lb, name.fit(lb.Ref, domains))
	}
	if !matched {
		return
	}
	s.matched = append(s.matched, lb.Ref)
	if len(s.matched) <= s.remember {
		s.view.Remember(lb)
	}
}

// resolveName returns the one load balancer that fits a name best.
func (s *fleetSearch) resolveName(ctx context.Context, name siteName, found []xc.Object, unreadable map[string]error) (xc.Object, error) {
	searched := s.view.Namespaces(name.namespace)
	var failure error
	for _, namespace := range searched {
		failure = cmp.Or(failure, unreadable[namespace])
	}
	switch {
	case len(found) > 1:
		return xc.Object{}, errSeveral(found)
	case len(found) == 1 && failure != nil:
		return s.view.Unambiguous(found[0], nil)
	case len(found) == 1:
		s.view.Remember(found[0])
		return found[0], nil
	case failure != nil:
		return xc.Object{}, failure
	}
	return xc.Object{}, s.view.notFound(ctx, catalog.HTTPLoadBalancer, searched, name.describe())
}

// checkPattern fails if "*" or the labels select nothing, or may select more than was seen.
func (s *fleetSearch) checkPattern(unreadable map[string]error) error {
	pattern := strings.Join(s.pattern, ", ")
	for _, namespace := range s.patternNamespaces {
		//guard:selector-incomplete unreadable[namespace] != nil => false
		if unreadable[namespace] != nil {
			cause := fault.From(unreadable[namespace])
			return fault.New(cause.Code, "%.100q cannot be resolved, because the load balancers of %s could not all be read: %s", pattern, namespace, cause.What).
				Then("give a namespace that can be read, or name the load balancers").Because(cause)
		}
	}
	if len(s.pattern) > 0 && len(s.matched) == 0 {
		return fault.New(fault.NotFound, "%.100q selects no load balancer in %s", pattern, prose.List(s.patternNamespaces)).
			Then("see the labels in list_objects for kind http_loadbalancer")
	}
	return nil
}
