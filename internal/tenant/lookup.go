package tenant

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A lookup collects the load balancers that fit one name, while a [fleetSearch] reads the lists.
type lookup struct {
	siteName
	// allKinds makes it look at CDN load balancers even if an HTTP one fits exactly.
	allKinds bool

	// found has every load balancer that fits at all.
	found []candidate
	// failures are the lists that it needed and that could not be read, in the order of [siteKinds].
	failures []listFailure
}

// A candidate is a load balancer, and how well it fits a name: see [siteName.fit].
type candidate struct {
	xc.Object
	fit int
}

// A listFailure is a list of load balancers that could not be read whole.
type listFailure struct {
	collection
	err error
}

// needs reports whether the lists of a kind are still worth reading for the name.
func (l *lookup) needs(kind catalog.Kind) bool {
	if !slices.Contains(l.kinds, kind) {
		return false
	}
	return l.allKinds || !l.hasExactHTTP()
}

// offer adds a load balancer if it fits, and reports whether it does.
func (l *lookup) offer(lb xc.Object, domains []string) bool {
	fit := l.fit(lb.Ref, domains)
	if fit > 0 {
		l.found = append(l.found, candidate{Object: lb, fit: fit})
	}
	return fit > 0
}

// hasExactHTTP reports whether an HTTP load balancer has exactly that name or domain.
func (l *lookup) hasExactHTTP() bool {
	return slices.ContainsFunc(l.found, func(c candidate) bool {
		return c.Kind == catalog.HTTPLoadBalancer && c.fit >= waap.ExactFit
	})
}

// all returns every load balancer that fits.
func (l *lookup) all() []xc.Object {
	all := make([]xc.Object, len(l.found))
	for i, c := range l.found {
		all[i] = c.Object
	}
	return all
}

// best returns the load balancers that fit best. There are several only if they tie.
func (l *lookup) best() []xc.Object {
	var best []xc.Object
	bestFit := 0
	for _, c := range l.found {
		if c.fit > bestFit {
			bestFit = c.fit
			best = nil
		}
		if c.fit == bestFit {
			best = append(best, c.Object)
		}
	}
	return best
}

// dependsOn reports whether the answer is in doubt without a list. Many roles and tenants
// have no access to CDN load balancers, and that must not keep them from their HTTP ones.
func (l *lookup) dependsOn(failed listFailure) bool {
	noAccess := fault.Is(failed.err, fault.UpstreamForbidden) || fault.Is(failed.err, fault.NotFound)
	return failed.kind != catalog.CDNLoadBalancer || !noAccess || !l.hasExactHTTP()
}

// firstFailure returns the first failure that leaves the answer in doubt. If there is none,
// its error is nil.
func (l *lookup) firstFailure() listFailure {
	i := slices.IndexFunc(l.failures, l.dependsOn)
	if i < 0 {
		return listFailure{}
	}
	return l.failures[i]
}
