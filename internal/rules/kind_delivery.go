package rules

import (
	"cmp"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// deliveryPaths lead to the members that say how a site's requests reach its origins and
// how answers are sent. None bears on which requests are stopped.
var deliveryPaths = []string{
	"default_route_pools", "default_pool", "default_pool_list", "origin_pool", "origin_server_subset_rule_list", "add_location",
	"round_robin", "least_active", "random", "ring_hash", "source_ip_stickiness", "cookie_stickiness",
	"more_option.idle_timeout", "more_option.compression_params", "more_option.custom_errors", "more_option.disable_default_error_pages",
	"more_option.request_headers_to_add", "more_option.request_cookies_to_add",
	"more_option.response_headers_to_add", "more_option.response_headers_to_remove",
}

// listenerDeliveryPaths are the same for an HTTPS listener.
var listenerDeliveryPaths = []string{
	"connection_idle_timeout", "default_header", "server_name", "append_server_name", "pass_through",
	"tls_cert_params.certificates", "tls_parameters.tls_certificates",
}

// routeDeliveryPaths are the same for a route to an origin.
var routeDeliveryPaths = []string{
	"origin_pools", "auto_host_rewrite", "host_rewrite", "disable_host_rewrite",
	"advanced_options.timeout", "advanced_options.priority", "advanced_options.retry_policy", "advanced_options.default_retry_policy",
	"advanced_options.no_retry_policy", "advanced_options.common_hash_policy", "advanced_options.specific_hash_policy",
	"advanced_options.request_headers_to_add", "advanced_options.response_headers_to_add", "advanced_options.response_headers_to_remove",
}

// delivery is the kind of the members at [deliveryPaths]. A change to one is mentioned, and is no risk while the site keeps an origin.
var delivery = &Kind{holders: siteKinds, members: topMembers(deliveryPaths), compare: compareDelivery}

func topMembers(paths []string) []string {
	var members []string
	for _, path := range paths {
		members = union(members, ParsePath(path)[0])
	}
	return members
}

// originMembers are the ways to name the origin of the requests that no route matches.
var originMembers = []string{"default_route_pools", "default_pool", "default_pool_list", "origin_pool"}

// hasDefaultOrigin reports whether a site has an origin for any request, in its spec or in a route.
func hasDefaultOrigin(spec object.Doc, routes []waap.Route) bool {
	isSet := func(member string) bool { return !object.Unset(spec[member]) }
	takesAll := func(route waap.Route) bool {
		if route.Disabled != nil || route.Simple == nil {
			return false
		}
		m := route.Simple.RouteMatch
		return m.Path.Prefix == "/" && cmp.Or(m.Method, "ANY") == "ANY" && !m.Conditional()
	}
	return slices.ContainsFunc(originMembers, isSet) || slices.ContainsFunc(routes, takesAll)
}

func compareDelivery(c *comparison) {
	routesBefore, routesAfter, _ := decode[[]waap.Route](c, "routes") // a change to a member that cannot be decoded is unclaimed
	if hasDefaultOrigin(c.wholeBefore, routesBefore) && !hasDefaultOrigin(c.wholeAfter, routesAfter) {
		c.markExplained(originMembers...)
		change := c.addChange(Stricter)
		change.say(clause{verb: "Leaves", rest: " without a default origin", term: permanently})
		change.addRisk(MayStopClients, "Requests that match no route will reach no origin.")
	}
	c.compareDeliveryPaths("spec", c.before, c.after, deliveryPaths)
}

// compareDeliveryPaths explains the members at some paths in two versions of a part of the spec.
func (c *comparison) compareDeliveryPaths(part string, before, after object.Doc, paths []string) {
	for _, text := range paths {
		path := ParsePath(text)
		was := extract(before, path...)
		is := extract(after, path...)
		if !c.creates && !object.Equal(was, is) {
			c.addDeliveryChange(part + "." + text)
		}
	}
}

func (c *comparison) addDeliveryChange(what string) {
	c.addChange(Neutral).say(clause{verb: "Changes", what: what, link: "of", term: ", which has no bearing on which requests are stopped"})
}

// advertisement is where a site can be reached from.
var advertisement = &Kind{
	holders: siteKinds,
	members: []string{"do_not_advertise", "advertise_custom", "advertise_on_public", "advertise_on_public_default_vip"},
	compare: compareAdvertisement,
}

func compareAdvertisement(c *comparison) {
	// With no choice made, XC advertises a site on the internet.
	isPublic := func(spec object.Doc) bool { return spec["do_not_advertise"] == nil && spec["advertise_custom"] == nil }
	if c.creates || isPublic(c.wholeBefore) || !isPublic(c.wholeAfter) {
		return // any other change may take the site off the air, and is unclaimed
	}
	c.markExplained(c.kind.members...)
	change := c.addChange(Looser)
	change.say(clause{verb: "Puts", rest: " on the internet", term: permanently})
	c.checkOwnFirewall(change, "The load balancer will be on the internet with no WAF.")
}

// checkOwnFirewall adds a risk unless the site's firewall blocks. It is for a change that brings
// the site new requests. ifNone is the text of the risk for a site with no firewall.
func (c *comparison) checkOwnFirewall(change *Change, ifNone string) {
	_, firewall, _ := c.ownFirewalls()
	if firewall == (object.Ref{}) {
		change.addRisk(WAFOff, "%s", ifNone)
		return
	}
	change.addCheck(checkReplacement(object.Ref{}, firewall))
}
