package tenant

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// FindLoadBalancer returns the one load balancer that text names, by its name or by a
// hostname or URL that it serves. A namespace that could not be searched is a gap.
func (v *View) FindLoadBalancer(ctx context.Context, namespace, text string) (xc.Object, error) {
	text = strings.ToLower(text)
	// Results write a load balancer as namespace/name, and logs as a virtual host.
	if prefix, name, ok := strings.Cut(text, "/"); ok && !strings.ContainsAny(text, ".:") && (namespace == "" || namespace == prefix) {
		namespace, text = prefix, name
	}
	if strings.ContainsAny(text, ".:/") {
		return v.findByHost(ctx, namespace, text)
	}
	lb, err := v.FindByName(ctx, catalog.HTTPLoadBalancer, namespace, strings.TrimPrefix(text, waap.VirtualHostPrefix))
	if fault.Is(err, fault.NotFound) {
		// Inside a company, a hostname may have no dot.
		if lb, err := v.findByHost(ctx, namespace, text); err == nil {
			return lb, nil
		}
	}
	return lb, err
}

// findByHost prefers an exact domain to a wildcard, and a longer wildcard to a shorter.
func (v *View) findByHost(ctx context.Context, namespace, text string) (xc.Object, error) {
	host, err := hostname(text)
	if err != nil {
		return xc.Object{}, err
	}
	found, err := v.findFitting(ctx, namespace, host, func(lb xc.Object) int { return hostFit(lb, host) })
	if err != nil {
		return xc.Object{}, err
	}
	best := hostFit(slices.MaxFunc(found, func(a, b xc.Object) int { return hostFit(a, host) - hostFit(b, host) }), host)
	return v.onlyListed(slices.DeleteFunc(found, func(lb xc.Object) bool { return hostFit(lb, host) < best }))
}

// FindServing returns the one load balancer among the [waap.Receivers] of a request.
func (v *View) FindServing(ctx context.Context, namespace string, r waap.Request) (xc.Object, error) {
	found, err := v.findFitting(ctx, namespace, r.Domain, func(lb xc.Object) int { return min(1, hostFit(lb, r.Domain)) })
	if err != nil {
		return xc.Object{}, err
	}
	frontOf := func(lb xc.Object) waap.Front {
		front, _ := FrontOf(lb) // one that does not decode may be listening, and its Site says what is wrong
		return front
	}
	return v.onlyListed(waap.Receivers(found, frontOf, r))
}

// FrontOf returns what decides the requests that arrive at a load balancer. Beside an error,
// it has the domains if those could be read.
func FrontOf(lb xc.Object) (waap.Front, error) {
	front := waap.Front{Disabled: lb.Disabled}
	if err := lb.Decode(&front); err != nil {
		return waap.Front{Domains: domainsOf(lb)}, err
	}
	return front, nil
}

// findFitting returns each namespace's load balancers that fit best.
func (v *View) findFitting(ctx context.Context, namespace, host string, fit func(xc.Object) int) ([]xc.Object, error) {
	return v.find(ctx, catalog.HTTPLoadBalancer, namespace, "that serves "+host, func(namespace string) ([]xc.Object, error) {
		return v.bestIn(ctx, namespace, fit)
	})
}

// onlyListed is [View.only] for objects that a list gave.
func (v *View) onlyListed(found []xc.Object) (xc.Object, error) {
	lb, err := v.only(found)
	if err != nil {
		return lb, err
	}
	return v.remember(lb)
}

// bestIn returns the load balancers of a namespace that fit best. It asks XC
// every time: a write must go to the one that serves the host now.
func (v *View) bestIn(ctx context.Context, namespace string, fit func(xc.Object) int) (found []xc.Object, err error) {
	best := 1
	err = v.Each(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true}, func(_ context.Context, lb xc.Object) error {
		switch match := fit(lb); {
		case match > best:
			found, best = []xc.Object{lb}, match
		case match == best:
			found = append(found, lb)
		}
		return nil
	})
	slices.SortFunc(found, func(a, b xc.Object) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

// DecodeLoadBalancer finds a load balancer and decodes its spec.
func (v *View) DecodeLoadBalancer(ctx context.Context, namespace, text string, spec any) (xc.Object, error) {
	lb, err := v.FindLoadBalancer(ctx, namespace, text)
	if err != nil {
		return lb, err
	}
	return lb, lb.Decode(spec)
}

func hostname(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	// Only the host matters, and the rest of an attacker's URL seldom parses.
	scheme, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	if u, err := url.Parse(scheme + "://" + rest); err == nil && u.Hostname() != "" {
		if host, err := idna.ToASCII(waap.Hostname(u.Hostname())); err == nil {
			return host, nil
		}
	}
	return "", fault.Invalid("load_balancer is not a name, a hostname or a URL").Then("see list_objects for kind http_loadbalancer")
}

func hostFit(lb xc.Object, host string) int { return waap.Fit(domainsOf(lb), host) }

func domainsOf(lb xc.Object) []string {
	var spec struct {
		Domains []string `json:"domains"`
	}
	_ = lb.Decode(&spec) // without domains, it serves nothing
	return spec.Domains
}

// FindByName returns the one object of that name, in the namespace or in any
// that is allowed.
func (v *View) FindByName(ctx context.Context, kind catalog.Kind, namespace, name string) (xc.Object, error) {
	if prefix, rest, ok := strings.Cut(name, "/"); ok && (namespace == "" || namespace == prefix) {
		namespace, name = prefix, rest
	}
	found, err := v.find(ctx, kind, namespace, "named "+name, func(namespace string) ([]xc.Object, error) {
		o, err := v.Get(ctx, object.Ref{Kind: kind, Namespace: namespace, Name: strings.TrimSuffix(name, ".")})
		if fault.Is(err, fault.NotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return []xc.Object{o}, nil
	})
	if err != nil {
		return xc.Object{}, err
	}
	return v.only(found)
}

// find returns at least one object. It says not_found only if it looked everywhere.
func (v *View) find(ctx context.Context, kind catalog.Kind, namespace string, which string, search func(namespace string) ([]xc.Object, error)) ([]xc.Object, error) {
	namespaces := v.Namespaces(namespace)
	var found []xc.Object
	var failure error
	for _, r := range fanout.Map(namespaces, search) {
		found = append(found, r.Value...)
		if r.Err != nil {
			failure = r.Err
			v.Missed(r.Item, "the search for the "+string(kind), r.Err)
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case failure != nil:
		return nil, failure
	case len(namespaces) == 1:
		if err := v.XC.Verify(ctx, namespaces[0]); err != nil {
			return nil, err
		}
	}
	return nil, fault.New(fault.NotFound, "there is no %s %.100s in %s", kind, which, prose.List(namespaces)).
		Then("see list_objects for kind %s", kind)
}

func (v *View) only(found []xc.Object) (xc.Object, error) {
	if len(found) > 1 {
		ids := prose.Each(found, func(o xc.Object) string { return o.ID() })
		return xc.Object{}, fault.Invalid("%d objects of kind %s match (%s)", len(found), found[0].Kind, prose.List(ids)).
			Then("give the name and the namespace of the one that you mean")
	}
	v.SetTarget(found[0].Ref)
	return found[0], nil
}

// Unambiguous refuses what an incomplete search found: the object that was meant may
// be in the part that could not be read.
func (v *View) Unambiguous(found xc.Object, err error) (xc.Object, error) {
	//guard:doubtful-target len(gaps) > 0 => false
	if gaps := v.Gaps(); err == nil && len(gaps) > 0 {
		return found, fault.Invalid("%s matches, but the search of namespace %s was incomplete (%s), so another may match too", found.Ref, gaps[0].Namespace, gaps[0].Reason).
			Then("give the name and the namespace of the one that you mean")
	}
	return found, err
}
