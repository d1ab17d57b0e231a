package waap

import (
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"
)

// A Lane is the requests for one of a site's domains that one route may take.
type Lane struct {
	Domain string
	Route  Place
	// Paths is the route's path as it was written, if it has just one.
	Paths string
	// WAF has the route's firewall and its mode, before any rule skips it.
	WAF
	// SkippedBy has the rules that between them take every request in the lane past
	// the firewall. It is empty if some request may be inspected.
	SkippedBy []Place
}

// Outcome is the firewall's mode, unless every request skips it.
func (l Lane) Outcome() WAFMode {
	if len(l.SkippedBy) > 0 && l.Mode != WAFNone {
		return WAFSkipped
	}
	return l.Mode
}

// OwnWAF returns the load balancer's own firewall, which its routes may replace.
func (s *Site) OwnWAF() WAF {
	_, w := s.firewallOn(&destination{unread: s.Err != nil})
	return w
}

// Survey says what the WAF does with the site's requests as a whole. It asks the rules
// that [Site.Decide] asks, about a request of which nothing is known but its domain.
// A route that no request can reach has no lane.
func (s *Site) Survey(at time.Time) []Lane {
	if s.Err != nil {
		return []Lane{{WAF: s.OwnWAF()}}
	}
	domains := s.Spec.Domains
	if len(domains) == 0 {
		domains = []string{""}
	}
	routes := s.reachableRoutes()
	var lanes []Lane
	for _, domain := range domains {
		q := s.newQuery(Request{Domain: domain}, at)
		// Routes that treat the WAF alike need to be asked only once.
		skippedBy := map[destination][]Place{}
		for _, route := range firstMatch(routes, q).options {
			alike := destination{exclusions: route.then.exclusions, noPolicies: route.then.noPolicies, unread: route.then.unread}
			if _, asked := skippedBy[alike]; !asked {
				skippedBy[alike] = s.skippedFor(q, route, everyIPv4)
			}
			_, w := s.firewallOn(&route.then)
			lanes = append(lanes, Lane{Domain: domain, Route: route.at, Paths: route.then.paths, WAF: w, SkippedBy: skippedBy[alike]})
		}
	}
	return lanes
}

// reachableRoutes leaves out each route whose requests an earlier route certainly takes.
func (s *Site) reachableRoutes() []*rule[destination] {
	var reachable []*rule[destination]
	var taken []routeShare
	for _, route := range s.routes {
		if route.then.unread {
			reachable = append(reachable, route)
			continue
		}
		isReached := false
		for _, match := range *route.then.matches {
			share := routeShare{methods: match.methods(), paths: match.pathSet()}
			if slices.ContainsFunc(taken, share.takenBy) {
				continue
			}
			isReached = true
			if !match.Conditional() {
				taken = append(taken, share)
			}
		}
		if isReached || route.then.kind == DefaultRoute { // a list of routes must end with one that always matches
			reachable = append(reachable, route)
		}
	}
	return reachable
}

// everyIPv4 stands for every client: a site that inspects only IPv6 is not protected.
var everyIPv4 = netip.MustParsePrefix("0.0.0.0/0")

// relaxationsFor returns all that may relax the WAF for the clients in a prefix.
func (s *Site) relaxationsFor(q *query, route *rule[destination], from netip.Prefix) relaxations {
	narrowed := *q
	narrowed.from = from
	onlyRoute := choice[destination]{options: []*rule[destination]{route}}
	_, policies := s.policies.decide(&narrowed, onlyRoute)
	_, exclusions := s.exclusionsOn(&narrowed, &route.then)
	return slices.Concat(s.matchingTrustedClients(&narrowed), policies, relaxations{exclusions})
}

// skippedFor returns the rules that take every client in a prefix past the WAF, or nil.
// Where that depends on the address, it asks about each half of the prefix. So it notices
// that 0.0.0.0/1 and 128.0.0.0/1 together are everyone.
func (s *Site) skippedFor(q *query, route *rule[destination], from netip.Prefix) []Place {
	skipped, by := s.relaxationsFor(q, route, from).any((*action).skipsInspection)
	if skipped == yes {
		return []Place{by}
	}
	if skipped.needs()&FactIP == 0 || from.IsSingleIP() {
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

// unrelatedPaths have nothing in common.
var unrelatedPaths = []string{"/0", "/login", "/Zq-7/x_y/w.php"}

// seemsCatchAll reports whether matchers hold for paths that have nothing in common,
// whatever else a request has. That suggests, but does not prove, that they match every path, so
// it is for findings and not for decisions. It also catches expressions such as ^/, which
// match every path only if XC does not anchor them.
func (list conditions) seemsCatchAll(q query) bool {
	return !slices.ContainsFunc(unrelatedPaths, func(path string) bool {
		q.Path = path
		q.encodedPath = path
		q.decodedPath = path
		match := list.all(&q)
		return match != yes && match != unknown(FactAnchoring)
	})
}
