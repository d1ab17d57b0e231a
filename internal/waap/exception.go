package waap

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// An ExceptionKind says which list an [Exception] is in.
type ExceptionKind string

// The kinds.
const (
	ExclusionRule ExceptionKind = "exclusion"
	TrustedClient ExceptionKind = "trusted_client"
	BlockedClient ExceptionKind = "blocked_client"
	// PolicyRelief is a service policy's rule with a waf_action.
	PolicyRelief ExceptionKind = "policy_rule"
)

// An Exception is a rule by which a site treats some requests unlike the rest.
type Exception struct {
	Kind ExceptionKind
	At   Place
	Rule
	// Does says in a phrase what it does, and to which requests.
	Does string
	// Effect is what it turns off of the WAF.
	Effect Effect
	// Client is set for a trusted or a blocked client.
	Client *ClientRule
	// Sole says that it is the only rule of an exclusion policy, which XC does not let be empty.
	Sole bool
	// PassesOn says that it is a policy's rule which leaves the decision to a later one.
	PassesOn bool
	// PolicyChanged is when a policy's rule may last have been written.
	PolicyChanged time.Time

	// The rest is set only while the rule is live.

	// Breadth says how it goes beyond a narrow rule, if it does.
	Breadth string
	// ShadowedBy names what leaves it nothing to do, for as long as it lives.
	ShadowedBy string
	// Wakes names the later rules that would turn off more for some of its requests, were it removed.
	Wakes []string
}

// Exceptions returns the site's exclusions, trusted and blocked clients, and the policy
// rules that relax its WAF, whether live or not. Those of an unreadable object are missing.
func (s *Site) Exceptions(at time.Time) []Exception {
	return s.ExceptionsThat(func(Rule) bool { return true }, at)
}

// ExceptionsThat is [Site.Exceptions] for some rules, and spares the work of comparing the rest.
func (s *Site) ExceptionsThat(wanted func(Rule) bool, at time.Time) []Exception {
	var all []Exception
	for _, list := range s.ExclusionLists() {
		all = append(all, list.exceptions(wanted, at)...)
	}
	all = slices.Concat(all,
		s.clientExceptions(TrustedClient, "trusted_clients", s.Spec.TrustedClients, at),
		s.clientExceptions(BlockedClient, "blocked_clients", s.Spec.BlockedClients, at),
		s.policyExceptions(at))
	return slices.DeleteFunc(all, func(e Exception) bool { return !wanted(e.Rule) })
}

// appliesAsLongAs reports whether r is switched on, and stays for as long as other does.
func (r Rule) appliesAsLongAs(other Rule) bool { return !r.Metadata.Disable && r.outlasts(other) }

func (l *ExclusionList) exceptions(wanted func(Rule) bool, at time.Time) []Exception {
	all := make([]Exception, len(l.Rules))
	for i, note := range l.Notes() {
		rule, e := l.Rules[i], &all[i]
		*e = Exception{Kind: ExclusionRule, At: note.At, Rule: rule.Rule, Effect: rule.Effect, Does: rule.phrase() + " for " + rule.requests()}
		e.Sole = len(l.Rules) == 1 && l.At.Kind == catalog.WAFExclusionPolicy
		if !rule.Live(at) || !wanted(rule.Rule) {
			continue
		}
		e.Breadth = note.Breadth
		if j := slices.IndexFunc(note.CoveredBy, func(earlier *Exclusion) bool { return earlier.appliesAsLongAs(rule.Rule) }); j >= 0 {
			e.ShadowedBy = note.CoveredBy[j].Name()
			continue
		}
		excludesMore := func(later Exclusion) bool { return !rule.Includes(later.Effect) }
		if !slices.ContainsFunc(l.Rules[i+1:], excludesMore) {
			continue // without comparing their paths, which is slow
		}
		for _, later := range Successors(l.Rules, rule.Name(), at) {
			if excludesMore(later) {
				e.Wakes = append(e.Wakes, later.Name())
			}
		}
	}
	return all
}

func (e Effect) phrase() string {
	switch {
	case e.Skip != nil:
		return "skips the WAF"
	case !e.relaxes():
		return "excludes nothing"
	}
	return "excludes " + prose.List(prose.Each(e.Control.All(), Detection.String))
}

// requests writes the scope like the start of a request, with * for what it leaves open.
func (s Scope) requests() string {
	path := cmp.Or(s.PathPrefix, "/") + "*"
	if s.PathRegex != "" {
		path = " paths matching " + s.PathRegex
	}
	return strings.TrimSpace(strings.Join(s.Methods, ",") + " " + cmp.Or(s.Domain, "*"+s.Suffix) + path)
}

// The widest prefixes that are taken for one organisation's addresses.
const (
	widestIPv4 = 16
	widestIPv6 = 32
)

// MatchesStrangers reports whether the rule goes beyond one organisation's addresses,
// or names a header, which anyone can send.
func (r ClientRule) MatchesStrangers() bool {
	if prefix, ok := r.Prefix(); ok {
		return prefix.Bits() < widestIPv4 || (prefix.Addr().Is6() && prefix.Bits() < widestIPv6)
	}
	return r.ASNumber != 0 || r.Header != nil
}

func (s *Site) clientExceptions(kind ExceptionKind, path string, list []ClientRule, at time.Time) []Exception {
	all := make([]Exception, len(list))
	prefixes := make([]netip.Prefix, len(list))
	for i, rule := range list {
		prefixes[i], _ = rule.Prefix()
	}
	// replaces reports whether one rule does all that another does, to all its clients and for as long.
	replaces := func(i, j int) bool {
		wider := prefixes[i].Overlaps(prefixes[j]) && prefixes[i].Bits() <= prefixes[j].Bits()
		sameAS := list[i].ASNumber != 0 && list[i].ASNumber == list[j].ASNumber
		return (wider || sameAS) && list[i].appliesAsLongAs(list[j].Rule) && (kind == BlockedClient || list[i].skipsAllOf(list[j]))
	}
	for i, rule := range list {
		e := &all[i]
		*e = Exception{Kind: kind, At: Place{s.Ref, item(path, i), rule.Name()}, Rule: rule.Rule, Client: &list[i], Does: "blocks " + rule.Client()}
		if kind == TrustedClient {
			e.Effect, e.Does = rule.relief()
		}
		if !rule.Live(at) {
			continue
		}
		if rule.MatchesStrangers() {
			e.Breadth = "can be matched by strangers"
		}
		for j := range list {
			// Of two that replace each other, the first stays.
			if j != i && e.ShadowedBy == "" && replaces(j, i) && (j < i || !replaces(i, j)) {
				e.ShadowedBy = list[j].Name()
			}
		}
	}
	return all
}

// relief returns what a trusted client is spared of the WAF, and all that it skips in a phrase.
func (r ClientRule) relief() (Effect, string) {
	trust, documented := r.trust()
	if !documented {
		return trust.waf, "trusts " + r.Client() + ", and does not say with what"
	}
	skipped := prose.Each(trust.skips, func(s Stage) string { return string(s) })
	if trust.waf.Skip != nil {
		skipped = slices.Insert(skipped, 0, "the WAF")
	}
	return trust.waf, "skips " + prose.List(skipped) + " for " + r.Client()
}

func (r ClientRule) skipsAllOf(other ClientRule) bool {
	mine, documented := r.trust()
	theirs, _ := other.trust()
	return documented && mine.waf.Includes(theirs.waf) && len(missingFrom(mine.skips, theirs.skips)) == 0
}

func (s *Site) policyExceptions(at time.Time) []Exception {
	anyRequest := s.newQuery(Request{}, at)
	w := s.policies.walk(anyRequest)
	var all []Exception
	for _, p := range s.policies.policies {
		for _, r := range p.rules {
			if r.standsIn() || r.then.verb == Deny || !r.then.waf.relaxes() {
				continue
			}
			e := Exception{Kind: PolicyRelief, At: r.at, Effect: r.then.waf, Does: r.then.waf.phrase() + " for the requests that it matches"}
			e.Metadata.Name, e.Expires = r.at.Rule, Time{r.expires}
			e.PassesOn, e.PolicyChanged = r.then.logOnly || r.then.verb != Allow, s.Find(r.at.Ref).Changed
			switch {
			case !r.live(at):
			case !s.mayEverReach(r, w):
				e.ShadowedBy = "an earlier rule or policy"
			case r.when.seemsCatchAll(*anyRequest):
				e.Breadth = "applies to every request"
			}
			all = append(all, e)
		}
	}
	return all
}

// standsIn reports whether the rule only stands for an object that could not be read.
func (r *rule[T]) standsIn() bool { return r.at == Place{Ref: r.at.Ref} || r.at.Rule == "" }

// mayEverReach reports whether a request may get to a policy's rule now, or once some other rule has expired.
func (s *Site) mayEverReach(r *rule[action], now walk) bool {
	if now.mayMatch(r) {
		return true
	}
	for _, p := range s.policies.policies {
		for _, other := range p.rules {
			if !other.expires.IsZero() && s.policies.walk(s.newQuery(Request{}, other.expires)).mayMatch(r) {
				return true
			}
		}
	}
	return false
}

// Needed reports whether one of the site's exclusions, as they are at a time, may and
// certainly does bear on a request: it is the one that the request meets, and turns off
// something that was found in it.
func (s *Site) Needed(e Exception, r Request, at time.Time) (may, certain bool) {
	if r.Inspection == nil || r.Inspection.Partial {
		return true, false
	}
	needed := some(r.Inspection.Hits, e.Effect.excludes)
	if needed != no {
		needed = needed.and(s.meets(s.newQuery(r, at), e.At))
	}
	return needed != no, needed == yes
}

// meets reports whether an exclusion is the one that applies to a request, by whichever route.
func (s *Site) meets(q *query, exclusion Place) truth {
	routes := firstMatch(s.routes, q)
	var met, missed bool
	for _, route := range routes.options {
		_, chosen := s.exclusionsOn(q, &route.then)
		for _, r := range chosen.options {
			if r != nil && r.at == exclusion {
				met = true
			} else {
				missed = true
			}
		}
	}
	return either(known(met), known(!missed), FactPath)
}
