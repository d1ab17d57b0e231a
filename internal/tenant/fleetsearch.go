package tenant

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A fleetSearch looks for names, hosts and labels, all in one pass through each namespace's
// load balancers.
type fleetSearch struct {
	view *View
	// patternNamespaces are searched for the pattern, which is the items that are "*" or test a label.
	patternNamespaces []string
	// maxRemembered is how many of the pattern's matches the View keeps, to spare later reads.
	maxRemembered int

	selector
	mu sync.Mutex
	// lookups has one for each name or host.
	lookups []*lookup
	// patternFailure says why the pattern may select more than was seen.
	patternFailure error
	// matched is what the pattern selects.
	matched []object.Ref
}

// run returns the load balancers that items name, each once. Its error names every item that
// it could not resolve.
func (s *fleetSearch) run(ctx context.Context, namespace string, items []string) ([]object.Ref, error) {
	var badItems error
	s.selector, badItems = parseSelector(namespace, items)
	for _, name := range s.names {
		s.lookups = append(s.lookups, &lookup{siteName: name})
	}
	if len(s.pattern) == 0 {
		s.patternNamespaces = nil
	}
	s.readLists(ctx)

	var refs []object.Ref
	failures := []error{badItems}
	for _, l := range s.lookups {
		lb, err := s.resolveName(ctx, l)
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
	lookups []*lookup
	// forPattern says that the pattern needs it.
	forPattern bool
}

// readLists reads every list that an item needs, one kind after the other.
func (s *fleetSearch) readLists(ctx context.Context) {
	listed := map[string]int{}
	for _, kind := range siteKinds {
		results := fanout.Map(s.listsOf(kind), func(list listRead) (int, error) { return s.read(ctx, list) })
		for _, r := range results {
			listed[r.Item.namespace] += r.Value
			s.recordFailure(r.Item, r.Err)
		}
	}
	// XC lists a misspelt namespace as empty, so an empty one is checked to exist.
	for _, namespace := range s.patternNamespaces {
		if listed[namespace] == 0 && s.patternFailure == nil {
			list := listRead{collection: collection{catalog.HTTPLoadBalancer, namespace}, forPattern: true}
			s.recordFailure(list, s.view.XC.Verify(ctx, namespace))
		}
	}
}

// listsOf returns the lists of one kind that some item needs.
func (s *fleetSearch) listsOf(kind catalog.Kind) []listRead {
	lookupsIn := map[string][]*lookup{}
	for _, namespace := range s.patternNamespaces {
		lookupsIn[namespace] = nil
	}
	for _, l := range s.lookups {
		if !l.needs(kind) {
			continue
		}
		for _, namespace := range s.view.Namespaces(l.namespace) {
			lookupsIn[namespace] = append(lookupsIn[namespace], l)
		}
	}

	var lists []listRead
	for _, namespace := range slices.Sorted(maps.Keys(lookupsIn)) {
		lists = append(lists, listRead{
			collection: collection{kind, namespace},
			lookups:    lookupsIn[namespace],
			forPattern: slices.Contains(s.patternNamespaces, namespace),
		})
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
	if len(list.lookups) > 0 {
		domains = domainsOf(lb)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range list.lookups {
		if l.offer(lb, domains) {
			s.view.Remember(lb)
		}
	}
	if !list.forPattern || !s.matches(lb.Labels) {
		return
	}
	s.matched = append(s.matched, lb.Ref)
	if len(s.matched) <= s.maxRemembered {
		s.view.Remember(lb)
	}
}

// recordFailure tells the items that need a list that it could not be read whole.
func (s *fleetSearch) recordFailure(list listRead, err error) {
	if err == nil {
		return
	}
	failure := listFailure{collection: list.collection, err: err}
	isGap := list.forPattern
	for _, l := range list.lookups {
		l.failures = append(l.failures, failure)
		isGap = isGap || l.dependsOn(failure)
	}
	if isGap {
		s.view.missedSearch(list.kind, list.namespace, err)
	}
	//guard:selector-incomplete list.forPattern && => false &&
	if list.forPattern && s.patternFailure == nil {
		cause := fault.From(err)
		s.patternFailure = fault.New(cause.Code, "%.100q cannot be resolved, because the load balancers of %s could not all be read: %s",
			strings.Join(s.pattern, ", "), list.namespace, cause.What).
			Then("give a namespace that can be read, or name the load balancers").Because(cause)
	}
}

// resolveName returns the one load balancer that fits a name best.
func (s *fleetSearch) resolveName(ctx context.Context, l *lookup) (xc.Object, error) {
	found := l.best()
	switch {
	case len(found) == 0:
		return xc.Object{}, s.view.whyNotFound(ctx, l)
	case len(found) > 1:
		return xc.Object{}, errSeveral(found)
	case l.firstFailure().err != nil:
		return found[0], s.view.checkSearchComplete(found[0].Ref)
	}
	return found[0], nil
}

// checkPattern fails if "*" or the labels select nothing, or may select more than was seen.
func (s *fleetSearch) checkPattern() error {
	if s.patternFailure == nil && len(s.pattern) > 0 && len(s.matched) == 0 {
		return fault.New(fault.NotFound, "%.100q selects no load balancer in %s", strings.Join(s.pattern, ", "), prose.List(s.patternNamespaces)).
			Then("see the labels in list_objects for kind http_loadbalancer")
	}
	return s.patternFailure
}
