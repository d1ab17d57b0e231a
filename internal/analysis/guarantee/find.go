package guarantee

import (
	"context"
	"maps"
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

// candidates are the load balancers that some guarantees may be about.
type candidates struct {
	found []candidate
	// unreadable has the error of each namespace whose load balancers could not all be read.
	unreadable map[string]error
}

// listCandidates reads the load balancers of the guarantees' namespaces, each list once.
func listCandidates(ctx context.Context, view *tenant.View, all []Guarantee) candidates {
	var namespaces []string
	for _, g := range all {
		namespaces = append(namespaces, view.Namespaces(g.namespace)...)
	}
	slices.Sort(namespaces)

	results := fanout.Map(slices.Compact(namespaces), func(namespace string) ([]candidate, error) {
		var found []candidate
		err := view.EachLoadBalancer(ctx, namespace, func(lb xc.Object) {
			c := candidate{lb.Ref, tenant.FrontOf(lb)}
			if slices.ContainsFunc(all, func(g Guarantee) bool { return g.mayMean(c) }) {
				found = append(found, c)
				view.Remember(lb)
			}
		})
		return found, err
	})
	listed := candidates{unreadable: map[string]error{}}
	for _, r := range results {
		listed.found = append(listed.found, r.Value...)
		if r.Err != nil {
			listed.unreadable[r.Item] = r.Err
			view.Missed(r.Item, "the http_loadbalancer list", r.Err)
		}
	}
	return listed
}

// afterChange returns the candidates with the changed load balancers as after has them.
func (c candidates) afterChange(ctx context.Context, after *tenant.View, changed []object.Ref) candidates {
	c.found = slices.DeleteFunc(slices.Clone(c.found), func(old candidate) bool { return slices.Contains(changed, old.ref) })
	c.unreadable = maps.Clone(c.unreadable)
	for _, ref := range changed {
		if !waap.IsLoadBalancer(ref.Kind) {
			continue
		}
		lb, err := after.Get(ctx, ref)
		switch {
		case err == nil:
			c.found = append(c.found, candidate{ref, tenant.FrontOf(lb)})
		case !fault.Is(err, fault.NotFound):
			c.unreadable[ref.Namespace] = err
		}
	}
	return c
}

// sites returns the site of each guarantee, in their order.
func (c candidates) sites(ctx context.Context, view *tenant.View, all []Guarantee) []siteLookup {
	results := fanout.Map(all, func(g Guarantee) (*waap.Site, error) {
		ref, err := c.choose(g, view.Namespaces(g.namespace))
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

// choose returns the one load balancer that receives a guarantee's request. It fails if
// one of the searched namespaces may hide a better one.
func (c candidates) choose(g Guarantee, searched []string) (object.Ref, error) {
	for _, namespace := range searched {
		if err := c.unreadable[namespace]; err != nil {
			cause := fault.From(err)
			return object.Ref{}, fault.New(cause.Code, "the load balancers of %s could not be read (%s), and one of them may serve the request", namespace, cause.Code).
				Then("if none does, give the request its namespace")
		}
	}
	meant := slices.DeleteFunc(slices.Clone(c.found), func(lb candidate) bool { return !g.mayMean(lb) })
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
