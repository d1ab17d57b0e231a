package waap

import (
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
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
	var lanes []Lane
	for _, domain := range domains {
		q := s.newQuery(Request{Domain: domain}, at)
		// Routes that treat the WAF alike need to be asked only once.
		skippedBy := map[destination][]Place{}
		for _, route := range firstMatch(s.routes, q).options {
			alike := destination{exclusions: route.then.exclusions, noPolicies: route.then.noPolicies, unread: route.then.unread}
			if _, asked := skippedBy[alike]; !asked {
				skippedBy[alike] = s.skippedFor(q, route, everyIPv4)
			}
			_, w := s.firewallOn(&route.then)
			lanes = append(lanes, Lane{domain, route.at, route.then.paths, w, skippedBy[alike]})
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

// unrelatedPaths have nothing in common.
var unrelatedPaths = []string{"/0", "/login", "/Zq-7/x_y/w.php"}

// seemsCatchAll reports whether matchers hold for paths that have nothing in common,
// whatever else a request has. That is good for a finding, and not for a decision.
func (list conditions) seemsCatchAll(q query) bool {
	return !slices.ContainsFunc(unrelatedPaths, func(path string) bool {
		q.Path, q.encodedPath, q.decodedPath = path, path, path
		match := list.all(&q)
		return match != yes && match != unknown(FactAnchoring)
	})
}

// An ExclusionNote is what holds of an exclusion at any time, and on any site.
type ExclusionNote struct {
	At Place
	// Breadth is [Exclusion.Breadth] in one phrase.
	Breadth string
	// EveryPath says that it seems to match every path.
	EveryPath bool
	// CoveredBy are the earlier rules that match all its requests, while they live.
	CoveredBy []*Exclusion
}

// Notes returns one for each rule. They are made once, however many sites share the list.
func (l *ExclusionList) Notes() []ExclusionNote {
	l.noted.Do(func() {
		l.notes = make([]ExclusionNote, len(l.Rules))
		for i, e := range l.Rules {
			note := ExclusionNote{At: Place{l.At.Ref, item(l.At.Path, i), e.Name()}, Breadth: prose.List(e.Breadth())}
			note.EveryPath = e.Blinds() && Scope{PathPrefix: e.PathPrefix, PathRegex: e.PathRegex}.conditions().seemsCatchAll(query{})
			for j := range i {
				if l.Rules[j].PlainlyCovers(e.Scope) {
					note.CoveredBy = append(note.CoveredBy, &l.Rules[j])
				}
			}
			l.notes[i] = note
		}
	})
	return l.notes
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
	// CatchAll says that requests reach it, and that it seems to match them all.
	CatchAll bool
}

// Policies returns the service policies in force, in their order. The error is that of
// reading the namespace's list, if the site uses it.
func (s *Site) Policies(at time.Time) ([]PolicyInForce, error) {
	if active := ActiveListOf(s.Namespace); s.Uses(active) {
		if err := s.err(keyOf(active)); err != nil {
			return nil, err
		}
	}
	anyRequest := s.newQuery(Request{}, at)
	w := s.policies.walk(anyRequest)
	list := make([]PolicyInForce, len(s.policies.policies))
	var lastReached object.Ref
	for i, p := range s.policies.policies {
		list[i] = PolicyInForce{Link: p.Link, Spec: p.spec}
		if w.reached[i] {
			lastReached = p.To
		} else {
			list[i].Behind = lastReached
		}
		for _, r := range p.rules {
			standIn := r.at == Place{Ref: r.at.Ref} // for an object that could not be read
			if !standIn && r.live(at) && r.then.verb != Deny && r.then.waf.relaxes() {
				catchAll := w.mayMatch(r) && r.when.seemsCatchAll(*anyRequest)
				list[i].Relaxing = append(list[i].Relaxing, RelaxingRule{r.at, r.then.waf, catchAll})
			}
		}
	}
	return list, s.Err
}
