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

// A finding is the site that serves a guarantee's request, or why that is not known.
type finding struct {
	site *waap.Site
	err  error
}

// A candidate is a load balancer that some guarantee may be about.
type candidate struct {
	ref   object.Ref
	front waap.Front
}

// mayMean reports whether the guarantee may be about a load balancer.
func (g Guarantee) mayMean(c candidate) bool {
	otherNamespace := g.namespace != "" && g.namespace != c.ref.Namespace
	otherName := g.loadBalancer != "" && g.loadBalancer != c.ref.Name
	return !otherNamespace && !otherName && waap.Fit(c.front.Domains, g.request.Domain) > 0
}

// A listing is the candidates of one namespace.
type listing = fanout.Result[string, []candidate]

// findSites returns a finding for each guarantee, in their order.
func findSites(ctx context.Context, view *tenant.View, all []Guarantee) []finding {
	var namespaces []string
	for _, g := range all {
		namespaces = append(namespaces, view.Namespaces(g.namespace)...)
	}
	slices.Sort(namespaces)
	listings := fanout.Map(slices.Compact(namespaces), func(namespace string) ([]candidate, error) {
		return listCandidates(ctx, view, namespace, all)
	})
	found := make([]finding, len(all))
	for i, r := range fanout.Map(all, func(g Guarantee) (*waap.Site, error) {
		ref, err := g.choose(listings, view.Namespaces(g.namespace))
		if err != nil {
			return nil, err
		}
		return view.Site(ctx, ref)
	}) {
		found[i] = finding{r.Value, r.Err}
	}
	return found
}

func listCandidates(ctx context.Context, view *tenant.View, namespace string, all []Guarantee) (kept []candidate, err error) {
	err = view.EachLoadBalancer(ctx, namespace, func(lb xc.Object) {
		c := candidate{lb.Ref, tenant.FrontOf(lb)}
		if slices.ContainsFunc(all, func(g Guarantee) bool { return g.mayMean(c) }) {
			kept = append(kept, c)
			view.Remember(lb)
		}
	})
	view.Tolerate(namespace, "the http_loadbalancer list", err)
	return kept, err
}

// choose returns the one load balancer that fits best, provided that none is out of sight.
func (g Guarantee) choose(listings []listing, searched []string) (object.Ref, error) {
	var meant []candidate
	for _, l := range listings {
		if l.Err != nil && slices.Contains(searched, l.Item) {
			cause := fault.From(l.Err)
			return object.Ref{}, fault.New(cause.Code, "the load balancers of %s could not be read (%s), and one of them may serve the request", l.Item, cause.Code).
				Then("if none does, give the request its namespace")
		}
		for _, c := range l.Value {
			if g.mayMean(c) {
				meant = append(meant, c)
			}
		}
	}
	best := waap.Receivers(meant, func(c candidate) waap.Front { return c.front }, g.request)
	switch len(best) {
	case 1:
		return best[0].ref, nil
	case 0:
		which := "no load balancer"
		if g.loadBalancer != "" {
			which += " named " + g.loadBalancer
		}
		return object.Ref{}, fault.New(fault.NotFound, "%s in %s serves %s", which, prose.List(searched), g.request.Domain).
			Then("correct the request, or F5XC_ALLOWED_NAMESPACES")
	}
	ids := prose.Each(best, func(c candidate) string { return c.ref.ID() })
	slices.Sort(ids)
	return object.Ref{}, fault.Invalid("%s all serve %s", prose.List(ids), g.request.Domain).Then("give the request its namespace and load_balancer")
}
