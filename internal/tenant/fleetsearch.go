package tenant

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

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
	named []nameSearch
	// patternFailure says why the pattern may select more than was seen.
	patternFailure error
	// matched is what its pattern selects.
	matched []object.Ref
}

// A nameSearch is the search for the load balancer of one name.
type nameSearch struct {
	siteName
	best bestFit
	// failure is the error of a list that may hold a better one.
	failure error
}

// needs reports whether a list may hold a load balancer that fits better than those seen.
func (n *nameSearch) needs(list collection) bool {
	inNamespace := n.namespace == "" || n.namespace == list.namespace
	return inNamespace && slices.Contains(n.kinds, list.kind) && n.best.fit < waap.ExactFit
}

// run returns the load balancers that items name, each once. Its error names every item that
// it could not resolve.
func (s *fleetSearch) run(ctx context.Context, namespace string, items []string) ([]object.Ref, error) {
	var badItems error
	s.selector, badItems = parseSelector(namespace, items)
	for _, name := range s.names {
		s.named = append(s.named, nameSearch{siteName: name})
	}
	if len(s.pattern) == 0 {
		s.patternNamespaces = nil
	}
	s.readLists(ctx)

	var refs []object.Ref
	failures := []error{badItems}
	for _, name := range s.named {
		lb, err := s.resolveName(ctx, name)
		failures = append(failures, err)
		refs = append(refs, lb.Ref)
	}
	failures = append(failures, s.checkPattern())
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

// A listRead is one list of load balancers, and the items that need it.
type listRead struct {
	collection
	names   []*nameSearch
	pattern bool
}

// readLists reads every list that an item needs, one kind after the other.
func (s *fleetSearch) readLists(ctx context.Context) {
	listed := map[string]int{}
	for _, kind := range siteKinds {
		results := fanout.Map(s.listsOf(kind), func(list listRead) (int, error) { return s.read(ctx, list) })
		for _, r := range results {
			listed[r.Item.namespace] += r.Value
			s.noteFailure(r.Item, r.Err)
		}
	}
	// A misspelt namespace has no load balancers, and would hide those that were meant.
	for _, namespace := range s.patternNamespaces {
		if listed[namespace] == 0 && s.patternFailure == nil {
			list := listRead{collection: collection{catalog.HTTPLoadBalancer, namespace}, pattern: true}
			s.noteFailure(list, s.view.XC.Verify(ctx, namespace))
		}
	}
}

// listsOf returns the lists of one kind that some item needs.
func (s *fleetSearch) listsOf(kind catalog.Kind) []listRead {
	namespaces := slices.Clone(s.patternNamespaces)
	for _, name := range s.names {
		namespaces = append(namespaces, s.view.Namespaces(name.namespace)...)
	}
	slices.Sort(namespaces)

	var lists []listRead
	for _, namespace := range slices.Compact(namespaces) {
		list := listRead{collection: collection{kind, namespace}, pattern: slices.Contains(s.patternNamespaces, namespace)}
		for i := range s.named {
			if s.named[i].needs(list.collection) {
				list.names = append(list.names, &s.named[i])
			}
		}
		if list.pattern || len(list.names) > 0 {
			lists = append(lists, list)
		}
	}
	return lists
}

// read offers each load balancer of a list to the items that need it, and counts them.
func (s *fleetSearch) read(ctx context.Context, list listRead) (int, error) {
	listed := 0
	err := s.view.Each(ctx, list.withSpecs(), func(_ context.Context, lb xc.Object) error {
		listed++
		s.offer(lb, list)
		return nil
	})
	return listed, err
}

func (s *fleetSearch) offer(lb xc.Object, list listRead) {
	var domains []string
	if len(list.names) > 0 {
		domains = domainsOf(lb)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range list.names {
		name.best.offer(lb, name.fit(lb.Ref, domains))
	}
	if !list.pattern || !s.matches(lb.Labels) {
		return
	}
	s.matched = append(s.matched, lb.Ref)
	if len(s.matched) <= s.remember {
		s.view.Remember(lb)
	}
}

// noteFailure tells the items that need a list that it could not be read whole.
func (s *fleetSearch) noteFailure(list listRead, err error) {
	if err == nil {
		return
	}
	s.view.missedSearch(list.kind, list.namespace, err)
	for _, name := range list.names {
		name.failure = cmp.Or(name.failure, err)
	}
	//guard:selector-incomplete list.pattern && => false &&
	if list.pattern && s.patternFailure == nil {
		cause := fault.From(err)
		s.patternFailure = fault.New(cause.Code, "%.100q cannot be resolved, because the load balancers of %s could not all be read: %s",
			strings.Join(s.pattern, ", "), list.namespace, cause.What).
			Then("give a namespace that can be read, or name the load balancers").Because(cause)
	}
}

// resolveName returns the one load balancer that fits a name best.
func (s *fleetSearch) resolveName(ctx context.Context, name nameSearch) (xc.Object, error) {
	found := name.best.found
	switch {
	case len(found) > 1:
		return xc.Object{}, errSeveral(found)
	case len(found) == 1 && name.failure != nil:
		return s.view.Unambiguous(found[0], nil)
	case len(found) == 1:
		s.view.Remember(found[0])
		return found[0], nil
	case name.failure != nil:
		return xc.Object{}, name.failure
	}
	return xc.Object{}, s.view.notFound(ctx, name.kinds[0], s.view.Namespaces(name.namespace), name.describe())
}

// checkPattern fails if "*" or the labels select nothing, or may select more than was seen.
func (s *fleetSearch) checkPattern() error {
	if s.patternFailure == nil && len(s.pattern) > 0 && len(s.matched) == 0 {
		return fault.New(fault.NotFound, "%.100q selects no load balancer in %s", strings.Join(s.pattern, ", "), prose.List(s.patternNamespaces)).
			Then("see the labels in list_objects for kind http_loadbalancer")
	}
	return s.patternFailure
}
