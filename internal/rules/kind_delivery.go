package rules

import (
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

// routeDeliveryPaths are the same for a route to an origin.
var routeDeliveryPaths = []string{
	"origin_pools", "auto_host_rewrite", "host_rewrite", "disable_host_rewrite",
	"advanced_options.timeout", "advanced_options.priority", "advanced_options.retry_policy", "advanced_options.default_retry_policy",
	"advanced_options.no_retry_policy", "advanced_options.common_hash_policy", "advanced_options.specific_hash_policy",
	"advanced_options.request_headers_to_add", "advanced_options.response_headers_to_add", "advanced_options.response_headers_to_remove",
}

// delivery is those members. A change to one is mentioned, and is no risk.
var delivery = &Kind{holders: sites, members: topMembers(deliveryPaths), compare: compareDelivery}

func topMembers(paths []string) []string {
	var members []string
	for _, path := range paths {
		members = union(members, ParsePath(path)[0])
	}
	return members
}

func compareDelivery(c *comparison) {
	for _, text := range deliveryPaths {
		path := ParsePath(text)
		before := take(c.before, path...)
		after := take(c.after, path...)
		if !c.creates && !object.Equal(before, after) {
			c.noteDelivery("spec." + text)
		}
	}
}

func (c *comparison) noteDelivery(what string) {
	c.note(Neutral).say(clause{verb: "Changes", what: what, link: "of", term: ", which has no bearing on which requests are stopped"})
}

// advertisement is where a site can be reached from.
var advertisement = &Kind{
	holders: sites,
	members: []string{"do_not_advertise", "advertise_custom", "advertise_on_public", "advertise_on_public_default_vip"},
	compare: compareAdvertisement,
}

func compareAdvertisement(c *comparison) {
	// With no choice made, XC advertises a site on the internet.
	isPublic := func(spec object.Doc) bool { return spec["do_not_advertise"] == nil && spec["advertise_custom"] == nil }
	if c.creates || isPublic(c.wholeBefore) || !isPublic(c.wholeAfter) {
		return // any other change may take the site off the air, and is unclaimed
	}
	c.explained(c.kind.members...)
	change := c.note(Looser)
	change.say(clause{verb: "Puts", rest: " on the internet", term: permanently})
	_, firewall, _ := c.ownFirewalls()
	if firewall == (object.Ref{}) {
		change.risk(WAFOff, "The load balancer will be on the internet with no WAF.")
		return
	}
	change.check(checkReplacement(object.Ref{}, firewall))
}
