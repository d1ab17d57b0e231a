package waap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A Route is one entry of a load balancer's routes, which apply first match only.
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

func (m *RouteMatch) conditions() conditions {
	method := Methods{Methods: []string{cmp.Or(m.Method, "ANY")}}
	headers := valueConditions(m.Headers, (*query).header, (*pattern).matchesWhole)
	return append(present(method.condition(), m.pathCondition(), Ports{Ranges: m.Port.ranges()}.condition()), headers...)
}

func (m *RouteMatch) pathCondition() condition {
	path, regex := m.Path, newPattern(m.Path.Regex)
	if m.paths() == "" || path.Prefix == "/" {
		return nil
	}
	literal := Texts{Prefixes: []string{path.Prefix}}
	if path.Exact != "" {
		literal = Texts{Exact: []string{path.Exact}}
	}
	fits := literal.compile()
	return func(q *query) truth {
		switch {
		case q.Path == "":
			return either(yes, known(path.Regex != "" && regex.everyPath()), FactPath)
		case path.Regex != "":
			return regex.matchesWhole(q.encodedPath)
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

// valueConditions takes the way in which a regular expression is anchored.
func valueConditions(list []HeaderMatch, from source, matches func(*pattern, string) truth) conditions {
	compiled := make(conditions, len(list))
	for i, m := range list {
		name, regex := strings.ToLower(m.Name)+m.Key, newPattern(m.Regex)
		fits := func(value string) truth {
			if m.Regex != "" {
				return matches(regex, value)
			}
			return known(m.Exact == nil || *m.Exact == value)
		}
		compiled[i] = condition(func(q *query) truth {
			switch values, missing := from(q, name); {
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
	// matches holds the alternatives by which the route takes a request.
	matches *[]*RouteMatch
	// firewallAt is zero where the route inherits the firewall, and firewall is where
	// it has none.
	firewallAt Place
	firewall   key
	// exclusions is the policy that applies in place of the load balancer's own rules.
	exclusions key
	noPolicies bool
	// object is the route object whose routes stand here, and unread says that it could
	// not be read.
	object key
	unread bool
}

func (d *destination) skipsPolicies() truth {
	if d.unread {
		return unknown(FactObject)
	}
	return known(d.noPolicies)
}

// undocumentedOn is whether a route turns off the stages that XC builds from service
// policies of its own, when it turns off the tenant's. F5 does not say.
func undocumentedOn(routes choice[destination]) truth {
	off, _ := routes.holds(func(d *destination) truth { return known(d.noPolicies) })
	return off.and(unknown(FactUndocumented))
}

func (c *compiler) routes(list []Route) []*rule[destination] {
	var rules []*rule[destination]
	add := func(path string, m *RouteMatch, d destination) {
		d.paths, d.matches = m.paths(), &[]*RouteMatch{m}
		rules = append(rules, &rule[destination]{when: m.conditions(), at: c.place(path, ""), then: d})
	}
	for i, route := range list {
		switch path := item("routes", i); {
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
	d, options := destination{kind: ToOrigin}, path+".advanced_options."
	if r.Options.DisableWAF != nil {
		d.firewallAt = c.place(options+"disable_waf", "")
	} else if r.Options.Firewall != nil {
		d.firewallAt, d.firewall = c.place(options+"app_firewall", ""), c.refer(options+"app_firewall", catalog.AppFirewall, *r.Options.Firewall)
	}
	d.exclusions = c.referIfSet(options+"waf_exclusion_policy", catalog.WAFExclusionPolicy, r.Options.ExclusionPolicy)
	return d
}

// RouteObject is the spec of a route, to which a load balancer's custom route refers.
// Its references start from its own namespace.
type RouteObject struct {
	Routes []struct {
		// Match holds alternatives.
		Match []struct {
			RouteMatch
			Query []HeaderMatch `json:"query_params"`
		} `json:"match"`
		Redirect *Marker `json:"route_redirect"`
		Direct   *Marker `json:"route_direct_response"`
		WAF      struct {
			Own struct {
				Firewalls []Reference `json:"app_firewall"`
			} `json:"app_firewall"`
			Disable *Marker `json:"disable_waf"`
		} `json:"waf_type"`
		ExclusionPolicy *Reference `json:"waf_exclusion_policy"`
		Policies        struct {
			Disable bool `json:"disable"`
		} `json:"service_policy"`
	} `json:"routes"`
}

func (o *RouteObject) compile(c *compiler) any {
	rules := make([]*rule[destination], len(o.Routes))
	for i, route := range o.Routes {
		path := item("routes", i)
		d := destination{kind: ToOrigin, noPolicies: route.Policies.Disable}
		if route.Redirect != nil {
			d.kind = Redirect
		} else if route.Direct != nil {
			d.kind = DirectResponse
		}
		if route.WAF.Disable != nil {
			d.firewallAt = c.place(path+".waf_type", "")
		} else if own := route.WAF.Own.Firewalls; len(own) > 0 {
			d.firewallAt, d.firewall = c.place(path+".waf_type", ""), c.refer(path+".waf_type", catalog.AppFirewall, own[0])
		}
		d.exclusions = c.referIfSet(path+".waf_exclusion_policy", catalog.WAFExclusionPolicy, route.ExclusionPolicy)

		var alternatives conditions
		d.matches = new([]*RouteMatch)
		for _, m := range route.Match {
			whole := m.RouteMatch
			whole.Headers = slices.Concat(m.Headers, m.Query) // either makes it conditional
			*d.matches = append(*d.matches, &whole)
			alternatives = append(alternatives, append(m.conditions(), valueConditions(m.Query, (*query).parameter, (*pattern).matchesWhole)...).all)
		}
		if len(alternatives) == 0 { // F5 does not say whether it then takes all requests or none
			alternatives = conditions{lacking(FactUndocumented)}
			*d.matches = []*RouteMatch{{Headers: make([]HeaderMatch, 1)}}
		}
		rules[i] = &rule[destination]{when: conditions{alternatives.any}, at: c.place(path, ""), then: d}
	}
	return rules
}

// linkRoutes puts the routes of each route object in its place. One that is gone has none.
func (s *Site) linkRoutes() []*rule[destination] {
	var routes []*rule[destination]
	for _, r := range s.own.routes {
		if r.then.object == (key{}) {
			routes = append(routes, r)
			continue
		}
		custom, err := compiled[[]*rule[destination]](s, r.then.object)
		if err != nil && !Gone(err) {
			custom = []*rule[destination]{{when: conditions{lacking(FactObject)}, at: r.at, then: destination{unread: true}}}
		}
		routes = append(routes, custom...)
	}
	return routes
}

// RouteTaken is the route that takes a request.
type RouteTaken struct {
	Kind RouteKind
	At   Place
	// Needs is what it takes to tell, if several routes may. At is then the first of
	// them, and Kind is empty.
	Needs Facts
}

func taken(routes choice[destination]) RouteTaken {
	first := routes.options[0]
	if routes.needs != 0 {
		return RouteTaken{At: first.at, Needs: routes.needs}
	}
	return RouteTaken{Kind: first.then.kind, At: first.at}
}
