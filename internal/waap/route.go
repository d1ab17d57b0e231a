package waap

import (
	"cmp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/pathset"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A Route is one entry of a load balancer's routes, of which only the first that matches applies.
type Route struct {
	Disabled *Marker      `json:"route_state_disabled"`
	Simple   *SimpleRoute `json:"simple_route"`
	Redirect *RouteMatch  `json:"redirect_route"`
	Direct   *RouteMatch  `json:"direct_response_route"`
	Custom   *struct {
		Ref Reference `json:"route_ref"`
	} `json:"custom_route_object"`
}

// A RouteMatch says which requests a route takes.
type RouteMatch struct {
	Method string `json:"http_method"`
	Path   struct {
		Prefix string `json:"prefix"`
		Exact  string `json:"path"`
		Regex  string `json:"regex"`
	} `json:"path"`
	Headers []HeaderMatch `json:"headers"`
	Port    PortChoice    `json:"incoming_port"`
}

// Conditional reports whether the route also depends on headers or the port.
func (m *RouteMatch) Conditional() bool {
	return len(m.Headers) > 0 || m.Port != PortChoice{}
}

// paths is the route's path as it was written.
func (m *RouteMatch) paths() string { return m.Path.Prefix + m.Path.Exact + m.Path.Regex }

// methods returns the scope that has the route's method, and every domain and path.
func (m *RouteMatch) methods() Scope { return Scope{Methods: []string{cmp.Or(m.Method, "ANY")}} }

func (m *RouteMatch) conditions() conditions {
	method := Methods{Methods: m.methods().Methods}
	headers := valueConditions(m.Headers, (*query).header, (*pattern).matchesWhole)
	return append(nonEmpty(method.condition(), m.pathCondition(), Ports{Ranges: m.Port.ranges()}.condition()), headers...)
}

// pathSet returns the paths that the route matches, before they are decoded.
func (m *RouteMatch) pathSet() pathset.Set {
	switch {
	case m.Path.Regex != "":
		return pathset.AnchoredRegex(m.Path.Regex)
	case m.Path.Exact != "":
		return pathset.Exact(m.Path.Exact)
	}
	return pathset.Prefix(m.Path.Prefix)
}

func (m *RouteMatch) pathCondition() condition {
	if m.pathSet().IsAll() {
		return nil
	}
	var fits func(path string) truth
	switch {
	case m.Path.Regex != "":
		fits = newPattern(m.Path.Regex).matchesWhole
	case m.Path.Exact != "":
		fits = Texts{Exact: []string{m.Path.Exact}}.compile()
	default:
		fits = Texts{Prefixes: []string{m.Path.Prefix}}.compile()
	}
	return func(q *query) truth {
		if q.Path == "" {
			return unknown(FactPath)
		}
		return fits(q.encodedPath)
	}
}

// A HeaderMatch is how routes and client rules match a header, and how a route object
// matches a query parameter.
type HeaderMatch struct {
	Name     string  `json:"name"`
	Key      string  `json:"key"`
	Exact    *string `json:"exact"`
	Regex    string  `json:"regex"`
	Presence *bool   `json:"presence"`
	Invert   bool    `json:"invert_match"`
}

// valueConditions compiles matchers of named values. matches says how their expressions are anchored.
func valueConditions(list []HeaderMatch, from source, matches func(*pattern, string) truth) conditions {
	compiled := make(conditions, len(list))
	for i, m := range list {
		name := strings.ToLower(m.Name) + m.Key
		regex := newPattern(m.Regex)
		fits := func(value string) truth {
			if m.Regex != "" {
				return matches(regex, value)
			}
			return known(m.Exact == nil || *m.Exact == value)
		}
		compiled[i] = condition(func(q *query) truth {
			values, missing := from(q, name)
			switch {
			case missing != 0:
				return unknown(missing)
			case m.Presence != nil && !*m.Presence && m.Exact == nil && m.Regex == "":
				return unknown(FactUndocumented)
			case len(values) > 1: // F5 does not say whether repeated values are joined
				return either(some(values, fits), fits(strings.Join(values, ",")), FactUndocumented)
			default:
				return some(values, fits)
			}
		}).inverted(m.Invert)
	}
	return compiled
}

// A SimpleRoute sends requests to an origin, and may override the WAF.
type SimpleRoute struct {
	RouteMatch
	Pools   []WeightedPool `json:"origin_pools"`
	Options struct {
		Firewall        *Reference `json:"app_firewall"`
		DisableWAF      *Marker    `json:"disable_waf"`
		ExclusionPolicy *Reference `json:"waf_exclusion_policy"`
	} `json:"advanced_options"`
}

// A WeightedPool is one of the origins to which a route sends requests.
type WeightedPool struct {
	// Pool is nil where the origin is a cluster.
	Pool *Reference `json:"pool"`
}

func (c *compiler) pools(path string, pools []WeightedPool) {
	for i, p := range pools {
		c.referIfSet(item(path, i), catalog.OriginPool, p.Pool)
	}
}

// A RouteKind says what a route does with the requests that it takes.
type RouteKind string

// The kinds of route.
const (
	DefaultRoute RouteKind = "default"
	ToOrigin     RouteKind = "origin"
	Redirect     RouteKind = "redirect"
	// DirectResponse is an answer that XC gives itself.
	DirectResponse RouteKind = "direct_response"
)

// A destination is what a route decides for the requests that it takes.
type destination struct {
	kind RouteKind
	// paths is the route's path as it was written, if it has just one.
	paths string
	// matches holds the alternatives by which the route takes a request. It is a pointer so
	// that a destination can be a map key.
	matches *[]*RouteMatch
	// firewallAt is where the route chooses a firewall or turns the WAF off. It is zero if
	// the route inherits the load balancer's.
	firewallAt Place
	// firewall is zero if there is none.
	firewall partKey
	// exclusions is the policy that applies in place of the load balancer's own rules.
	exclusions partKey
	noPolicies bool
	// object is the route object whose routes take this one's place.
	object partKey
	// unread says that this is the stand-in for a route object.
	unread bool
}

func (d *destination) skipsPolicies() truth {
	if d.unread {
		return unknown(FactObject)
	}
	return known(d.noPolicies)
}

// mayTurnOffGeneratedPolicies reports whether a route turns off the stages that XC builds from service
// policies of its own, when it turns off the tenant's. F5 does not say.
func mayTurnOffGeneratedPolicies(routes choice[destination]) truth {
	off, _ := routes.holds(func(d *destination) truth { return known(d.noPolicies) })
	return off.and(unknown(FactUndocumented))
}

func (c *compiler) routes(list []Route) []*rule[destination] {
	var rules []*rule[destination]
	add := func(path string, m *RouteMatch, d destination) {
		d.paths = m.paths()
		d.matches = &[]*RouteMatch{m}
		rules = append(rules, &rule[destination]{when: m.conditions(), at: c.place(path, ""), then: d})
	}
	for i, route := range list {
		path := item("routes", i)
		switch {
		case route.Disabled != nil:
		case route.Simple != nil:
			add(path, &route.Simple.RouteMatch, route.Simple.destination(c, path+".simple_route"))
		case route.Redirect != nil:
			add(path, route.Redirect, destination{kind: Redirect})
		case route.Direct != nil:
			add(path, route.Direct, destination{kind: DirectResponse})
		case route.Custom != nil:
			add(path, &RouteMatch{}, destination{object: c.refer(path+".custom_route_object.route_ref", catalog.Route, route.Custom.Ref)})
		}
	}
	origin := "default_route_pools"
	if c.Kind == catalog.CDNLoadBalancer {
		origin = "origin_pool"
	}
	add(origin, &RouteMatch{}, destination{kind: DefaultRoute})
	return rules
}

func (r *SimpleRoute) destination(c *compiler, path string) destination {
	c.pools(path+".origin_pools", r.Pools)
	d := destination{kind: ToOrigin}
	options := path + ".advanced_options."
	if r.Options.DisableWAF != nil {
		d.firewallAt = c.place(options+"disable_waf", "")
	} else if r.Options.Firewall != nil {
		d.firewallAt = c.place(options+"app_firewall", "")
		d.firewall = c.refer(options+"app_firewall", catalog.AppFirewall, *r.Options.Firewall)
	}
	d.exclusions = c.referIfSet(options+"waf_exclusion_policy", catalog.WAFExclusionPolicy, r.Options.ExclusionPolicy)
	return d
}

// RouteTaken is the route that takes a request.
type RouteTaken struct {
	Kind RouteKind
	At   Place
	// Needs is what it takes to tell, if several routes may. At is then the first of
	// them, and Kind is empty.
	Needs Facts
}

// routeTaken describes a choice of routes, which always has the default route last.
func routeTaken(routes choice[destination]) RouteTaken {
	first := routes.options[0]
	if routes.needs != 0 {
		return RouteTaken{At: first.at, Needs: routes.needs}
	}
	return RouteTaken{Kind: first.then.kind, At: first.at}
}
