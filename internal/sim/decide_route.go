package sim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// route is what the chosen route says about the WAF.
type route struct {
	index      int
	owner      *object // the load balancer or route object that holds the references below
	firewall   any     // a reference; nil inherits the load balancer's
	exclusions any     // likewise
	wafOff     bool
}

// route returns the first route that matches the request. Its index is -1 if none does.
func (x *exchange) route() route {
	for i, entry := range at[[]any](x.lb.spec, "routes") {
		if has(entry, "route_state_disabled") {
			continue
		}
		for _, kind := range []string{"simple_route", "redirect_route", "direct_response_route"} {
			r := at[Doc](entry, kind)
			if r != nil && x.fitsRoute(r) {
				options := at[Doc](r, "advanced_options")
				return route{
					index:      i,
					owner:      x.lb,
					firewall:   options["app_firewall"],
					exclusions: options["waf_exclusion_policy"],
					wafOff:     has(options, "disable_waf"),
				}
			}
		}
		custom := x.follow(x.lb, catalog.Route, at[any](entry, "custom_route_object", "route_ref"))
		if custom == nil {
			continue
		}
		for _, r := range at[[]any](custom.spec, "routes") {
			if slices.ContainsFunc(at[[]any](r, "match"), x.fitsRoute) {
				chosen := route{index: i, owner: custom, exclusions: at[any](r, "waf_exclusion_policy"), wafOff: has(r, "waf_type", "disable_waf")}
				if refs := at[[]any](r, "waf_type", "app_firewall", "app_firewall"); len(refs) > 0 {
					chosen.firewall = refs[0]
				}
				return chosen
			}
		}
	}
	return route{index: -1}
}

func (x *exchange) fitsRoute(match any) bool {
	exact := at[string](match, "path", "path")
	regex := at[string](match, "path", "regex")
	ports := cmp.Or(strings.Join(values(match, "incoming_port.port"), ""), at[string](match, "incoming_port", "port_ranges"))
	// Only a route object matches on query_params. In a simple route that member is not a list, and
	// says how to rewrite the query.
	lacksParameter := slices.ContainsFunc(at[[]any](match, "query_params"), func(m any) bool {
		return !x.fitsExactOrRegex(m, parameters(x.Query)[at[string](m, "key")], routesAreAnchored)
	})
	return strings.HasPrefix(x.encodedPath, at[string](match, "path", "prefix")) &&
		(exact == "" || exact == x.encodedPath) &&
		(regex == "" || x.fitsRegex(regex, x.encodedPath, routesAreAnchored)) &&
		(ports == "" || x.onPort(strings.Split(ports, ","))) &&
		x.hasMethod(values(match, "http_method")) && x.hasHeaders(at[[]any](match, "headers"), routesAreAnchored) && !lacksParameter
}

// routesAreAnchored says that a route's expressions, which are Envoy's, must match a whole value.
const routesAreAnchored = true
