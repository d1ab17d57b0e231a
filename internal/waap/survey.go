package waap

import (
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Lane is the requests for one of a site's domains that one route may take.
type Lane struct {
	Domain string
	Route  Place
	// Paths is the route's path as it was written, if it has just one.
	Paths string
	// Inherits says that the route leaves the firewall to the load balancer.
	Inherits bool
	// Firewall, ChosenAt and Mode are as in [WAF], before any rule skips it.
	Firewall object.Ref
	ChosenAt Place
	Mode     WAFMode
	// SkippedBy has the rules that between them take every request in the lane past
	// the firewall. It is empty if some request may be inspected.
	SkippedBy []Place
	// Bypassed has the rules that do so for every request that no earlier rule singles out.
	Bypassed []Place
}

// Survey says what the WAF does with the site's requests as a whole. It asks the rules
// that [Site.Decide] asks, about a request of which nothing is known but its domain.
// A route that no request can reach has no lane.
func (s *Site) Survey(at time.Time) []Lane {
	if s.Err != nil {
		return []Lane{{Mode: WAFUnknown}}
	}
	domains := s.Spec.Domains
	if len(domains) == 0 {
		domains = []string{""}
	}
	var lanes []Lane
	for _, domain := range domains {
		q := s.newQuery(Request{Domain: domain}, at)
		// Routes that treat the WAF alike need to be asked only once.
		alike := map[destination]Lane{}
		for _, route := range firstMatch(s.routes, q).options {
			kind := destination{exclusions: route.then.exclusions, noPolicies: route.then.noPolicies, unread: route.then.unread}
			lane, asked := alike[kind]
			if !asked {
				lane.SkippedBy, lane.Bypassed = s.skippedFor(q, route, everyIPv4), s.bypasses(q, route)
				alike[kind] = lane
			}
			_, w := s.firewallOn(&route.then)
			lane.Domain, lane.Route, lane.Paths, lane.Inherits = domain, route.at, route.then.paths, w.ChosenAt == s.own.inherited.firewallAt
			lane.Firewall, lane.ChosenAt, lane.Mode = w.Firewall, w.ChosenAt, w.Mode
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

// everyIPv4 stands for every client: a site that inspects only IPv6 is not protected.
var everyIPv4 = netip.MustParsePrefix("0.0.0.0/0")

// reliefsOn returns all that may relax the WAF for the clients in a prefix.
func (s *Site) reliefsOn(q *query, route *rule[destination], from netip.Prefix) reliefs {
	narrowed := *q
	narrowed.from = from
	_, policies := s.policies.decide(&narrowed, choice[destination]{options: []*rule[destination]{route}})
	_, exclusions := s.exclusionsOn(&narrowed, &route.then)
	return slices.Concat(s.trust(&narrowed), policies, reliefs{exclusions})
}

func blinds(a *action) truth { return known(a.waf.Blinds()) }

// skippedFor returns the rules that take every client in a prefix past the WAF, or nil.
// Where that turns on the address it asks about each half, so it finds a whole that was
// written in pieces.
func (s *Site) skippedFor(q *query, route *rule[destination], from netip.Prefix) []Place {
	blind, by := s.reliefsOn(q, route, from).any(blinds)
	if blind == yes {
		return []Place{by}
	}
	if blind.needs()&FactIP == 0 || from.IsSingleIP() {
		return nil
	}
	var rules []Place
	for _, end := range []netip.Addr{from.Addr(), netipx.PrefixLastIP(from)} {
		half := s.skippedFor(q, route, netip.PrefixFrom(end, from.Bits()+1).Masked())
		if half == nil {
			return nil
		}
		rules = append(rules, half...)
	}
	return slices.Compact(rules)
}

func (s *Site) bypasses(q *query, route *rule[destination]) (rules []Place) {
	for _, c := range s.reliefsOn(q, route, everyIPv4) {
		if n := len(c.options); n > 0 && c.options[n-1] != nil && c.options[n-1].then.waf.Blinds() {
			rules = append(rules, c.options[n-1].at)
		}
	}
	return rules
}

// A PolicyInForce is one of the service policies that a site's requests go through.
type PolicyInForce struct {
	Link
	// Spec is nil if the link has an error.
	Spec *ServicePolicy
	// Behind is the policy that leaves no request for this one, if any does.
	Behind object.Ref
	// Relaxing are its live rules that let requests on with less of the WAF.
	Relaxing []RelaxingRule
}

// A RelaxingRule is a policy's rule with a waf_action.
type RelaxingRule struct {
	At Place
	Effect
}

// Policies returns the service policies in force, in their order. The error is that of
// reading the namespace's list, if the site uses it.
func (s *Site) Policies(at time.Time) ([]PolicyInForce, error) {
	if active := ActiveListOf(s.Namespace); s.Uses(active) {
		if err := s.err(keyOf(active)); err != nil {
			return nil, err
		}
	}
	reached := s.policies.walk(s.newQuery(Request{}, at)).reached
	list := make([]PolicyInForce, len(s.policies.policies))
	var lastReached object.Ref
	for i, p := range s.policies.policies {
		list[i] = PolicyInForce{Link: p.Link, Spec: p.spec}
		if reached[i] {
			lastReached = p.To
		} else {
			list[i].Behind = lastReached
		}
		for _, r := range p.rules {
			if r.at.Rule != "" && r.live(at) && r.then.verb != Deny && r.then.waf.relaxes() {
				list[i].Relaxing = append(list[i].Relaxing, RelaxingRule{r.at, r.then.waf})
			}
		}
	}
	return list, s.Err
}
