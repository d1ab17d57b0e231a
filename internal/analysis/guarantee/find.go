package guarantee

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A siteLookup is the site that serves a guarantee's request, or why that is not known.
type siteLookup struct {
	site *waap.Site
	err  error
}

// mayBeAbout reports whether the guarantee may be about a load balancer with some domains.
func (g Guarantee) mayBeAbout(lb object.Ref, domains []string) bool {
	otherNamespace := g.namespace != "" && g.namespace != lb.Namespace
	return !otherNamespace && g.mayBeNamed(lb) && waap.DomainFit(domains, g.request.Domain) > 0
}

func (g Guarantee) mayBeNamed(lb object.Ref) bool {
	return g.loadBalancer == "" || g.loadBalancer == lb.Name || g.loadBalancer == lb.SiteName()
}

// named returns those load balancers that the guarantee's load_balancer allows. As everywhere,
// a plain name means a CDN load balancer only if no HTTP one has that name.
func (g Guarantee) named(all []xc.Object) []xc.Object {
	exact := slices.DeleteFunc(slices.Clone(all), func(lb xc.Object) bool { return lb.SiteName() != g.loadBalancer })
	if len(exact) > 0 {
		return exact
	}
	return slices.DeleteFunc(slices.Clone(all), func(lb xc.Object) bool { return !g.mayBeNamed(lb.Ref) })
}

func (g Guarantee) host() tenant.Host {
	return tenant.Host{Namespace: g.namespace, Name: g.request.Domain}
}

// searchHosts looks for the load balancers that serve the guarantees' hosts, as a trace does.
func searchHosts(ctx context.Context, view *tenant.View, all []Guarantee) tenant.HostSearch {
	hosts := make([]tenant.Host, len(all))
	for i, g := range all {
		hosts[i] = g.host()
	}
	return view.SearchHosts(ctx, hosts...)
}

// findSites returns the site of each guarantee, in their order.
func findSites(ctx context.Context, view *tenant.View, search tenant.HostSearch, all []Guarantee) []siteLookup {
	results := fanout.Map(all, func(g Guarantee) (*waap.Site, error) {
		ref, err := g.choose(search, view.Namespaces(g.namespace))
		if err != nil {
			return nil, err
		}
		return view.Site(ctx, ref)
	})
	lookups := make([]siteLookup, len(all))
	for i, r := range results {
		lookups[i] = siteLookup{site: r.Value, err: r.Err}
	}
	return lookups
}

// choose returns the one load balancer that receives the guarantee's request. It fails if
// one of the namespaces may hide a better one.
func (g Guarantee) choose(search tenant.HostSearch, namespaces []string) (object.Ref, error) {
	serving, unreadable, err := search.Serving(g.host())
	if err != nil {
		cause := fault.From(err)
		return object.Ref{}, fault.New(cause.Code, "the load balancers of %s could not be read (%s), and one of them may serve the request", unreadable, cause.Code).
			Then("if none does, give the request its namespace")
	}
	best := waap.Receivers(g.named(serving), tenant.FrontOf, g.request)
	switch len(best) {
	case 1:
		return best[0].Ref, nil
	case 0:
		which := "no load balancer"
		if g.loadBalancer != "" {
			which += " named " + g.loadBalancer
		}
		return object.Ref{}, fault.New(fault.NotFound, "%s in %s serves %s", which, prose.List(namespaces), g.request.Domain).
			Then("correct the request, or F5XC_ALLOWED_NAMESPACES")
	}
	ids := prose.Each(best, func(lb xc.Object) string { return lb.ID() })
	slices.Sort(ids)
	return object.Ref{}, fault.Invalid("%s all serve %s", prose.List(ids), g.request.Domain).Then("give the request its namespace and load_balancer")
}
