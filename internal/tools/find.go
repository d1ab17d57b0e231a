package tools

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

// LoadBalancerArgs name one HTTP load balancer.
type LoadBalancerArgs struct {
	LoadBalancer string `json:"load_balancer" jsonschema:"Its name, or a hostname or URL that it serves"`
	Namespace    Word   `json:"namespace,omitempty"`
}

// findLoadBalancer returns the one load balancer that the arguments name. A
// namespace that could not be searched is a gap.
func (e *Env) findLoadBalancer(ctx context.Context, in LoadBalancerArgs) (xc.Object, error) {
	text := strings.ToLower(in.LoadBalancer)
	// Results write a load balancer as namespace/name, and logs as a virtual host.
	if namespace, name, ok := strings.Cut(text, "/"); ok && !strings.ContainsAny(text, ".:") && (in.Namespace == "" || in.Namespace == Word(namespace)) {
		in.Namespace, text = Word(namespace), name
	}
	if strings.ContainsAny(text, ".:/") {
		return e.findByHost(ctx, in.Namespace, text)
	}
	lb, err := e.findByName(ctx, catalog.HTTPLoadBalancer, in.Namespace, Word(strings.TrimPrefix(text, waap.VirtualHostPrefix)))
	if fault.Is(err, fault.NotFound) {
		// Inside a company, a hostname may have no dot.
		if lb, err := e.findByHost(ctx, in.Namespace, text); err == nil {
			return lb, nil
		}
	}
	return lb, err
}

// findByHost prefers an exact domain to a wildcard, and a longer wildcard to a shorter.
func (e *Env) findByHost(ctx context.Context, namespace Word, text string) (xc.Object, error) {
	host, err := hostname(text)
	if err != nil {
		return xc.Object{}, err
	}
	found, err := e.find(ctx, catalog.HTTPLoadBalancer, namespace, "that serves "+host, func(namespace string) ([]xc.Object, error) {
		all, err := e.XC.List(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true})
		return slices.DeleteFunc(all, func(lb xc.Object) bool { return fit(lb, host) == 0 }), err
	})
	if err != nil {
		return xc.Object{}, err
	}
	best := fit(slices.MaxFunc(found, func(a, b xc.Object) int { return fit(a, host) - fit(b, host) }), host)
	return e.only(slices.DeleteFunc(found, func(lb xc.Object) bool { return fit(lb, host) < best }))
}

// loadBalancerAs finds a load balancer and fills a view of its spec.
func (e *Env) loadBalancerAs(ctx context.Context, in LoadBalancerArgs, view any) (xc.Object, error) {
	lb, err := e.findLoadBalancer(ctx, in)
	if err != nil {
		return lb, err
	}
	return lb, lb.Decode(view)
}

// withSpecs returns every object of a kind, in the namespace or in all that are allowed.
func (e *Env) withSpecs(ctx context.Context, kind catalog.Kind, namespace Word) ([]xc.Object, error) {
	return gather(ctx, e, namespace, "the "+string(kind)+" list", func(namespace string) ([]xc.Object, error) {
		return e.XC.List(ctx, xc.Selection{Kind: kind, Namespace: namespace, Specs: true})
	})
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

func fit(lb xc.Object, host string) int {
	var spec struct {
		Domains []string `json:"domains"`
	}
	_ = lb.Decode(&spec) // without domains, it serves nothing
	return waap.Fit(spec.Domains, host)
}

// findByName returns the one object of that name, in the namespace or in any
// that is allowed.
func (e *Env) findByName(ctx context.Context, kind catalog.Kind, namespace, name Word) (xc.Object, error) {
	if prefix, rest, ok := strings.Cut(string(name), "/"); ok && (namespace == "" || namespace == Word(prefix)) {
		namespace, name = Word(prefix), Word(rest)
	}
	found, err := e.find(ctx, kind, namespace, "named "+string(name), func(namespace string) ([]xc.Object, error) {
		o, err := e.XC.Get(ctx, object.Ref{Kind: kind, Namespace: namespace, Name: strings.TrimSuffix(string(name), ".")})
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
	return e.only(found)
}

// find returns at least one object. It says not_found only if it looked everywhere.
func (e *Env) find(ctx context.Context, kind catalog.Kind, namespace Word, which string, search func(namespace string) ([]xc.Object, error)) ([]xc.Object, error) {
	namespaces := e.namespaces(namespace)
	var found []xc.Object
	var failure error
	for _, r := range fanout.Map(namespaces, search) {
		found = append(found, r.Value...)
		if r.Err != nil {
			failure = r.Err
			e.Missed(r.Item, "the search for the "+string(kind), r.Err)
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case failure != nil:
		return nil, failure
	case len(namespaces) == 1:
		if err := e.XC.Verify(ctx, namespaces[0]); err != nil {
			return nil, err
		}
	}
	return nil, fault.New(fault.NotFound, "there is no %s %.100s in %s", kind, which, prose.List(namespaces)).
		Then("see list_objects for kind %s", kind)
}

func (e *Env) only(found []xc.Object) (xc.Object, error) {
	if len(found) > 1 {
		ids := prose.Each(found, func(o xc.Object) string { return o.ID() })
		return xc.Object{}, fault.Invalid("%d objects of kind %s match (%s)", len(found), found[0].Kind, prose.List(ids)).
			Then("give the name and the namespace of the one that you mean")
	}
	e.Target = found[0].Ref
	return found[0], nil
}
