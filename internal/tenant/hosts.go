package tenant

import (
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// A Host is the hostname of a request, and the namespace in which to look for its load
// balancer. An empty namespace means all that are allowed.
type Host struct {
	Namespace string
	Name      string
}

// A HostSearch has the load balancers, of both kinds, with a domain that fits some hosts.
type HostSearch map[Host]*lookup

// SearchHosts reads each list of load balancers once for all the hosts. A list that cannot be
// read is a gap. Afterwards, [View.Get] has all that it found.
func (v *View) SearchHosts(ctx context.Context, hosts ...Host) HostSearch {
	byHost := HostSearch{}
	for _, host := range hosts {
		// Which load balancer gets a request depends on more than its domains, so all are wanted.
		name := siteName{namespace: host.Namespace, kinds: siteKinds, host: host.Name}
		byHost[host] = &lookup{siteName: name, allKinds: true}
	}
	search := &fleetSearch{view: v, lookups: slices.Collect(maps.Values(byHost))}
	search.readLists(ctx)
	return byHost
}

// After returns the search as it would come out with a View's drafts. It reads nothing.
func (s HostSearch) After(planned *View) HostSearch {
	isDrafted := func(c candidate) bool { return planned.isDrafted(c.Ref) }
	after := HostSearch{}
	for host, before := range s {
		changed := *before
		changed.found = slices.DeleteFunc(slices.Clone(before.found), isDrafted)
		for ref, draft := range planned.drafts {
			if waap.IsLoadBalancer(ref.Kind) && !draft.destroyed {
				changed.offer(draft.object, domainsOf(draft.object))
			}
		}
		after[host] = &changed
	}
	return after
}

// Serving returns the load balancers with a domain that fits one of the search's hosts. If a
// list that may hold another could not be read, it also returns that list's namespace and error.
func (s HostSearch) Serving(host Host) (found []xc.Object, unreadable string, err error) {
	failure := s[host].firstFailure()
	return s[host].all(), failure.namespace, failure.err
}
