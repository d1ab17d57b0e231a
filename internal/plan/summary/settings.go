package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// forGood is the lifetime of a setting, which cannot expire.
const forGood = ", permanently"

func (t *telling) mode(before, after object.Doc) {
	switch {
	case after["blocking"] != nil:
		t.say("Switches", "", "", " to blocking"+forGood+": what it detects will be refused")
	case after["monitoring"] != nil:
		t.say("Switches", "", "", " to monitoring"+forGood+": it will block nothing")
	default:
		t.say("Switches", "", "", " to XC's default mode"+forGood)
	}
	clear(before)
	clear(after)
}

func (t *telling) firewall(before, after object.Doc) {
	was, is := t.reference(before["app_firewall"]), t.reference(after["app_firewall"])
	switch {
	case was == is:
		return
	case is == "":
		t.say("Turns off the WAF", "", "of", forGood)
	case was == "":
		t.say("Attaches firewall", is, "to", forGood)
	default:
		t.say("Attaches firewall", is, "to", " in place of "+was+forGood)
	}
	clear(before)
	clear(after)
}

// reference returns "namespace/name", or "" for no reference.
func (t *telling) reference(ref any) string {
	if ref == nil {
		return ""
	}
	return cmp.Or(object.At[string](ref, "namespace"), t.Target.Namespace) + "/" + object.At[string](ref, "name")
}

func (t *telling) policies(before, after object.Doc) {
	inForce := func(spec object.Doc) string {
		own := prose.Each(object.At[[]any](spec, "active_service_policies", "policies"), t.reference)
		switch {
		case len(own) > 0:
			return strings.Join(own, ", then ")
		case spec["no_service_policies"] != nil:
			return "none"
		}
		return "those of its namespace"
	}
	if was, is := inForce(before), inForce(after); was != is {
		t.say("Sets the service policies", "", "of", " to "+is+forGood+"; now they are "+was)
		clear(before)
		clear(after)
	}
}

func (t *telling) prefixes(before, after object.Doc) {
	held := func(spec object.Doc) (all []string) {
		for _, member := range []string{"ipv4_prefixes", "prefix", "ipv6_prefixes", "ipv6_prefix"} {
			for _, entry := range takeList(spec, member) {
				all = append(all, address(cmp.Or(object.At[string](entry), object.At[string](entry, "ipv4_prefix"), object.At[string](entry, "ipv6_prefix"))))
			}
		}
		return all
	}
	was, is := held(before), held(after)
	for _, prefix := range without(is, was) {
		t.say("Adds", prefix, "to", forGood)
	}
	for _, prefix := range without(was, is) {
		t.say("Removes", prefix, "from", "")
	}
}

func (t *telling) rateLimits(before, after object.Doc) {
	was, is := rate(object.At[any](before, "rate_limit", "rate_limiter")), rate(object.At[any](after, "rate_limit", "rate_limiter"))
	switch {
	case object.Equal(before["rate_limit"], after["rate_limit"]):
	case is != "" && (is != was || exempt(before["rate_limit"]) != exempt(after["rate_limit"])):
		t.say("Limits each client to", is, "on all of", exempt(after["rate_limit"])+forGood)
		t.unexplained(limitDetails(before), limitDetails(after))
	case after["rate_limit"] == nil:
		t.say("Removes the rate limit of", cmp.Or(was, "its policies"), "from", "")
	default:
		return
	}
	apiWas, apiIs := object.At[object.Doc](before, "api_rate_limit"), object.At[object.Doc](after, "api_rate_limit")
	list := ruleList{
		noun: "rate limit",
		added: func(rule any) {
			t.say("Limits each client to", ruleRate(rule), "for "+scope(rule)+" in", exempt(apiIs)+forGood)
		},
		removed: func(rule any) { t.say("Removes the rate limit of", ruleRate(rule), "for "+scope(rule)+" from", "") },
	}
	for _, member := range []string{"api_endpoint_rules", "server_url_rules"} {
		t.rules(list, takeList(apiWas, member), takeList(apiIs, member))
	}
	if apiWas != nil && apiIs != nil {
		t.exemptions(apiWas, apiIs)
	}
	// What is left of a limit that stays is not explained.
	for _, spec := range []object.Doc{before, after} {
		if take(spec, "rate_limit", "disable_rate_limit"); apiWas == nil || apiIs == nil {
			take(spec, "api_rate_limit")
		}
	}
}

// exemptions explains a change to the addresses that all paths' limits leave alone.
func (t *telling) exemptions(before, after object.Doc) {
	addresses := func(limit object.Doc) []string {
		delete(limit, "no_ip_allowed_list")
		return prose.Each(texts(takeList(limit, "ip_allowed_list", "prefixes"), takeList(limit, "ip_allowed_list", "ipv6_prefixes")), address)
	}
	was, is := addresses(before), addresses(after)
	for _, prefix := range without(is, was) {
		t.say("Exempts", prefix, "from every rate limit of", forGood)
	}
	for _, prefix := range without(was, is) {
		t.say("Stops exempting", prefix, "from the rate limits of", "")
	}
}

// limitDetails returns what a site's limit does besides counting: a lockout, and policies.
func limitDetails(spec object.Doc) object.Doc {
	return object.Doc{"spec": object.Doc{"rate_limit": object.Doc{
		"lockout": object.At[any](spec, "rate_limit", "rate_limiter", "action_block"), "policies": object.At[any](spec, "rate_limit", "policies"),
	}}}
}

func ruleRate(rule any) string {
	return cmp.Or(rate(object.At[any](rule, "inline_rate_limiter")), "the rate in limiter "+diff.Quote(object.At[string](rule, "ref_rate_limiter", "name")))
}

// rate gives "100 requests per minute", or "" for no limiter.
func rate(limiter any) string {
	counts := texts(object.At[any](limiter, "total_number"), object.At[any](limiter, "threshold"))
	if len(counts) == 0 {
		return ""
	}
	period := strings.ToLower(cmp.Or(object.At[string](limiter, "unit"), "SECOND"))
	if times := texts(object.At[any](limiter, "period_multiplier")); len(times) > 0 && times[0] != "1" {
		period = times[0] + " " + period + "s"
	}
	return fmt.Sprintf("%s requests per %s", counts[0], period)
}

func exempt(limit any) string {
	sets := prose.Each(object.At[[]any](limit, "custom_ip_allowed_list", "rate_limiter_allowed_prefixes"), func(ref any) string {
		return "prefix set " + diff.Quote(object.At[string](ref, "name"))
	})
	prefixes := texts(object.At[any](limit, "ip_allowed_list", "prefixes"), object.At[any](limit, "ip_allowed_list", "ipv6_prefixes"))
	if all := slices.Concat(prose.Each(prefixes, address), sets); len(all) > 0 {
		return ", except " + prose.List(all)
	}
	return ""
}
