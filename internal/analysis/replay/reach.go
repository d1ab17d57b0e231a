package replay

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A reach is the requests whose fate a change could alter. It decides nothing: it only
// keeps the logs of a busy site readable, and where in doubt it is too wide.
type reach struct {
	// requests are looked for in both logs, and detections only among the WAF's events.
	requests, detections selection
	// These are looked for only in the access logs: the requests that may have gone
	// past the WAF, and those that a rate limit counts.
	uninspected, metered selection
	// unexcused are the requests that may lose an exclusion.
	unexcused selection
	// stops and frees say which ways the change could go.
	stops, frees bool
	// stages are the controls that it touches, unless it may touch anyStage.
	stages   []waap.Stage
	anyStage bool
	// firewalls says that a firewall changes, or which one a site uses.
	firewalls bool
}

func (r *reach) everything() {
	r.requests.all, r.stops, r.frees, r.anyStage, r.firewalls = true, true, true, true, true
}

func (r *reach) touch(stages ...waap.Stage) { r.stages = append(r.stages, stages...) }

func (r *reach) touches(stage waap.Stage) bool { return r.anyStage || slices.Contains(r.stages, stage) }

// namedAddresses returns the addresses that the change is about, if it is about nothing else.
func (r *reach) namedAddresses() (addresses []string) {
	others := r.requests.all || len(r.requests.values) != 1 || !r.detections.empty() || !r.metered.empty()
	for _, text := range r.requests.values[byAddress] {
		prefix := netip.MustParsePrefix(text)
		others, addresses = others || !prefix.IsSingleIP(), append(addresses, prefix.Addr().String())
	}
	if others {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

// add widens the reach by one draft, of an object that some sites use. after is the tenant
// as the whole plan leaves it.
func (r *reach) add(ctx context.Context, after *tenant.View, d plan.Draft, users []*waap.Site) {
	was, is := object.At[object.Doc](d.Base.Doc, "spec"), object.At[object.Doc](d.After, "spec")
	if !d.Base.Exists() || !object.Equal(d.Base.Doc["metadata"], d.After["metadata"]) {
		r.everything()
		return
	}
	for _, member := range changedMembers(was, is) {
		gone, added, moved := object.CompareLists(was[member], is[member])
		switch kind := d.Base.Kind; {
		case kind == catalog.AppFirewall, member == "app_firewall", member == "disable_waf":
			r.detections.all, r.detections.anySignature, r.firewalls = true, true, true
			r.touch(waap.AppFirewall) // which way it goes is for the sites to say
		case kind == catalog.IPPrefixSet:
			r.stops, r.frees, r.anyStage = true, true, true
			prefixes := prefixesIn(slices.Concat(gone, added))
			r.requests.addPrefixes(prefixes...)
			if slices.ContainsFunc(users, func(s *waap.Site) bool { return s.LimitsBy(d.Base.Ref) }) {
				r.metered.addPrefixes(prefixes...)
			}
		case member == "waf_exclusion_rules":
			r.addExclusions(was[member], is[member])
		case member == "waf_exclusion":
			r.addExclusions(object.At[any](was, member, "waf_exclusion_inline_rules", "rules"), object.At[any](is, member, "waf_exclusion_inline_rules", "rules"))
			if !object.Equal(object.At[any](was, member, "waf_exclusion_policy"), object.At[any](is, member, "waf_exclusion_policy")) {
				r.everything()
			}
		case kind != catalog.HTTPLoadBalancer:
			r.everything()
		case member == "blocked_clients", member == "ddos_mitigation_rules":
			r.stops, r.frees = r.stops || len(added) > 0, r.frees || len(gone) > 0
			r.touch(waap.BlockedClients, waap.DDoSRules)
			r.requests.addClientRules(slices.Concat(gone, added))
		case member == "trusted_clients":
			r.stops, r.frees = r.stops || len(gone) > 0, r.frees || len(added) > 0
			r.requests.addClientRules(slices.Concat(gone, added))
			r.requests.all = r.requests.all || moved
			r.touch(trustable...)
		case member == "active_service_policies", member == "no_service_policies", member == "service_policies_from_namespace":
			r.stops, r.frees = true, true
			r.requests.addPolicies(ctx, after, d)
			r.touch(waap.ServicePolicies, waap.AppFirewall, waap.BotDefense, waap.MaliciousUsers)
		case member == "rate_limit", member == "api_rate_limit":
			r.stops, r.frees = r.stops || is[member] != nil, r.frees || was[member] != nil
			r.metered.addLimits(object.At[object.Doc](was, member), object.At[object.Doc](is, member))
			r.touch(waap.RateLimits)
		case member == "disable_rate_limit": // it comes and goes with one of those
		default:
			r.everything()
		}
	}
}

// trustable are the stages that a trusted client can skip.
var trustable = []waap.Stage{
	waap.DDoSRules, waap.IPReputation, waap.ThreatMesh, waap.APIRules, waap.APIValidation, waap.MaliciousUsers,
	waap.BotDefense, waap.Malware, waap.AppFirewall,
}

// addLimits takes a load balancer's rate limit before and after. Only rules for an API have a path.
func (s *selection) addLimits(was, is object.Doc) {
	s.all = s.all || hasContent(was["rate_limiter"]) || hasContent(is["rate_limiter"])
	for _, member := range changedMembers(was, is) {
		gone, added, moved := object.CompareLists(was[member], is[member])
		isRules := member == "api_endpoint_rules" || member == "server_url_rules"
		s.all = s.all || moved || member == "policies" || (!isRules && was != nil && is != nil)
		for _, rule := range slices.Concat(gone, added) {
			start, _, _ := strings.Cut(object.At[string](rule, "api_endpoint_path")+object.At[string](rule, "base_path"), "{")
			s.add(byPath, start)
		}
	}
}

// addClientRules takes blocked and trusted clients, and DDoS rules.
func (s *selection) addClientRules(rules []any) {
	for _, rule := range rules {
		source := object.At[any](rule, "ddos_client_source")
		address, isAddress := strings.CutPrefix(object.At[string](rule, "user_identifier"), "IP-")
		switch {
		case isAddress:
			s.addPrefixes(address)
		case s.addMatchers(rule), !hasContent(object.At[any](source, "tls_fingerprint_matcher")) && s.addMatchers(source):
		default:
			s.all = true
		}
	}
}

// addMatchers adds the clients that a rule or a list names by address, network, country
// or JA4, under any of XC's names for those, and reports whether there are any.
func (s *selection) addMatchers(doc any) bool {
	prefixes := slices.Concat(texts(doc, "ip_prefix"), texts(doc, "ipv6_prefix"), texts(doc, "prefix_list", "prefixes"), texts(doc, "prefix_list", "ipv6_prefixes"))
	if !object.At[bool](doc, "ip_prefix_list", "invert_match") {
		prefixes = slices.Concat(prefixes, texts(doc, "ip_prefix_list", "ip_prefixes"), texts(doc, "ip_prefix_list", "ipv6_prefixes"))
	}
	networks := slices.Concat(texts(doc, "as_number"), texts(doc, "asn_list", "as_numbers"))
	countries := texts(doc, "country_list")
	fingerprints := slices.Concat(texts(doc, "ja4_tls_fingerprint", "exact_values"), texts(doc, "ja4_tls_fingerprint_matcher", "exact_values"))
	s.addPrefixes(prefixes...)
	s.add(byNetwork, networks...)
	s.add(byCountry, countries...)
	s.add(byJA4, fingerprints...)
	return len(prefixes)+len(networks)+len(countries)+len(fingerprints) > 0
}

// addExclusions takes a list before and after. Only its first match applies, so a
// changed rule can also undo what an overlapping one excludes.
func (r *reach) addExclusions(was, is any) {
	goneItems, addedItems, moved := object.CompareLists(was, is)
	var gone, added, before []waap.Exclusion
	for rules, items := range map[*[]waap.Exclusion]any{&gone: goneItems, &added: addedItems, &before: was} {
		if object.Convert(items, rules) != nil || moved {
			r.everything()
			return
		}
	}
	r.frees = r.frees || len(added) > 0
	r.touch(waap.AppFirewall)
	for _, rule := range gone {
		extended := slices.ContainsFunc(added, func(next waap.Exclusion) bool { return next.Name() == rule.Name() && next.Includes(rule.Effect) })
		if !extended {
			r.stops = true
			r.unexcused.add(byPath, pathStart(rule.Scope))
		}
	}
	all := slices.Concat(before, added)
	for _, rule := range slices.Concat(gone, added) {
		r.detections.add(byPath, pathStart(rule.Scope))
		for _, other := range all {
			if !other.Overlaps(rule.Scope) {
				continue
			}
			if other.Blinds() {
				r.uninspected.add(byPath, pathStart(rule.Scope))
			}
			signatures := other.Control.Signatures
			r.detections.anySignature = r.detections.anySignature || other.Skip != nil || len(signatures) < len(other.Control.All())
			for _, d := range signatures {
				r.detections.signatures = append(r.detections.signatures, fmt.Sprint(d.SignatureID)) // 0 is no filter's value
			}
		}
	}
}

// pathStart returns how every path of a scope begins.
func pathStart(scope waap.Scope) string {
	pattern, anchored := strings.CutPrefix(scope.PathRegex, "^")
	re, err := regexp.Compile(strings.TrimSuffix(pattern, "$"))
	if !anchored || err != nil || strings.Contains(pattern, "|") {
		return scope.PathPrefix
	}
	start, _ := re.LiteralPrefix()
	return start
}
