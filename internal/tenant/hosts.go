package tenant

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A HostSearch is the load balancers with a domain that fits one of some hostnames.
type HostSearch struct {
	found []xc.Object
	// unreadable has the error of each list that could not be read whole.
	unreadable map[collection]error
}

// SearchHosts reads the load balancers of some namespaces, each list once for all the
// hosts. A list that cannot be read is a gap. Afterwards, [View.Get] has all that it found.
func (v *View) SearchHosts(ctx context.Context, namespaces, hosts []string) HostSearch {
	s := HostSearch{unreadable: map[collection]error{}}
	for _, kind := range siteKinds {
		if !slices.ContainsFunc(hosts, func(host string) bool { return !servedExactly(s.found, host) }) {
			break
		}
		results := fanout.Map(namespaces, func(namespace string) ([]xc.Object, error) {
			return v.listServing(ctx, collection{kind, namespace}, hosts)
		})
		for _, r := range results {
			s.found = append(s.found, r.Value...)
			if r.Err != nil {
				s.unreadable[collection{kind, r.Item}] = r.Err
				v.missedSearch(kind, r.Item, r.Err)
			}
		}
	}
	return s
}

func (v *View) listServing(ctx context.Context, list collection, hosts []string) ([]xc.Object, error) {
	var found []xc.Object
	err := v.Each(ctx, list.withSpecs(), func(_ context.Context, lb xc.Object) error {
		domains := domainsOf(lb)
		if slices.ContainsFunc(hosts, func(host string) bool { return waap.DomainFit(domains, host) > 0 }) {
			found = append(found, lb)
			v.Remember(lb)
		}
		return nil
	})
	return found, err
}

// servedExactly reports whether one of some load balancers is an HTTP one with host as a domain.
func servedExactly(lbs []xc.Object, host string) bool {
	return slices.ContainsFunc(lbs, func(lb xc.Object) bool {
		return lb.Kind == catalog.HTTPLoadBalancer && waap.DomainFit(domainsOf(lb), host) == waap.ExactFit
	})
}

// After returns the search as it would come out with a View's drafts. It reads nothing.
func (s HostSearch) After(drafts *View) HostSearch {
	s.found = slices.DeleteFunc(slices.Clone(s.found), func(lb xc.Object) bool { return drafts.isDrafted(lb.Ref) })
	for ref, draft := range drafts.drafts {
		if waap.IsLoadBalancer(ref.Kind) && !draft.destroyed {
			s.found = append(s.found, draft.object)
		}
	}
	return s
}

// Serving returns the load balancers of some namespaces with a domain that fits one of the
// search's hosts. If a list that may hold another could not be read, it also returns that
// list's namespace and error.
func (s HostSearch) Serving(host string, namespaces []string) (found []xc.Object, unreadable string, err error) {
	for _, lb := range s.found {
		if slices.Contains(namespaces, lb.Namespace) && waap.DomainFit(domainsOf(lb), host) > 0 {
			found = append(found, lb)
		}
	}
	kinds := siteKinds
	if servedExactly(found, host) {
		kinds = siteKinds[:1]
		found = slices.DeleteFunc(found, func(lb xc.Object) bool { return lb.Kind != catalog.HTTPLoadBalancer })
	}
	for _, kind := range kinds {
		for _, namespace := range namespaces {
			if err := s.unreadable[collection{kind, namespace}]; err != nil {
				return found, namespace, err
			}
		}
	}
	return found, "", nil
}
