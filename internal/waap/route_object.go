package waap

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// RouteObject is the spec of a route, to which a load balancer's custom route refers.
// A reference in it that names no namespace is to the route object's own.
type RouteObject struct {
	Routes []CustomRoute `json:"routes"`
}

// A CustomRoute is one entry of a [RouteObject].
type CustomRoute struct {
	// Match holds alternatives: the route takes a request that fits any of them.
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
}

func (o *RouteObject) compile(c *compiler) any {
	rules := make([]*rule[destination], len(o.Routes))
	for i, route := range o.Routes {
		path := item("routes", i)
		when, matches := route.alternatives()
		then := route.destination(c, path)
		then.matches = &matches
		rules[i] = &rule[destination]{when: conditions{when}, at: c.place(path, ""), then: then}
	}
	return rules
}

func (r CustomRoute) destination(c *compiler, path string) destination {
	d := destination{kind: ToOrigin, noPolicies: r.Policies.Disable}
	switch {
	case r.Redirect != nil:
		d.kind = Redirect
	case r.Direct != nil:
		d.kind = DirectResponse
	}
	wafPath := path + ".waf_type"
	switch {
	case r.WAF.Disable != nil:
		d.firewallAt = c.place(wafPath, "")
	case len(r.WAF.Own.Firewalls) > 0:
		d.firewallAt = c.place(wafPath, "")
		d.firewall = c.refer(wafPath, catalog.AppFirewall, r.WAF.Own.Firewalls[0])
	}
	d.exclusions = c.referIfSet(path+".waf_exclusion_policy", catalog.WAFExclusionPolicy, r.ExclusionPolicy)
	return d
}

// alternatives returns the condition on which the route takes a request, and its matches.
func (r CustomRoute) alternatives() (condition, []*RouteMatch) {
	if len(r.Match) == 0 {
		// F5 does not say whether it then takes all requests or none. The placeholder header
		// makes [RouteMatch.Conditional] true, so that the route is not taken to be certain.
		uncertain := &RouteMatch{Headers: []HeaderMatch{{}}}
		return needing(FactUndocumented), []*RouteMatch{uncertain}
	}
	var alternatives conditions
	var matches []*RouteMatch
	for _, m := range r.Match {
		parameters := valueConditions(m.Query, (*query).parameter, (*pattern).matchesWhole)
		alternatives = append(alternatives, append(m.conditions(), parameters...).all)

		match := m.RouteMatch
		match.Headers = slices.Concat(m.Headers, m.Query) // either makes it conditional
		matches = append(matches, &match)
	}
	return alternatives.any, matches
}

// linkRoutes returns the site's routes, with each reference to a route object replaced by that
// object's routes. An object that is missing or disabled has none.
func (s *Site) linkRoutes() []*rule[destination] {
	var routes []*rule[destination]
	for _, r := range s.own.routes {
		if r.then.object == (partKey{}) {
			routes = append(routes, r)
			continue
		}
		custom, err := compiled[[]*rule[destination]](s, r.then.object)
		if err != nil && !Gone(err) {
			custom = []*rule[destination]{{when: conditions{needing(FactObject)}, at: r.at, then: destination{unread: true}}}
		}
		routes = append(routes, custom...)
	}
	return routes
}
