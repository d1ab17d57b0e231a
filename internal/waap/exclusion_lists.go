package waap

import (
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// An ExclusionList is a load balancer's own exclusions, or those of a policy.
type ExclusionList struct {
	At    Place
	Rules []Exclusion

	compiled   []*rule[action]
	traitsOnce sync.Once
	traits     []ExclusionTraits
}

func (p *ExclusionPolicy) compile(c *compiler) any {
	return c.exclusions("waf_exclusion_rules", p.Rules)
}

func (c *compiler) exclusions(path string, rules []Exclusion) *ExclusionList {
	list := &ExclusionList{At: c.place(path, ""), Rules: rules}
	for i, e := range rules {
		if e.Metadata.Disable {
			continue
		}
		list.compiled = append(list.compiled, &rule[action]{
			when:    e.conditions(),
			expires: e.Expires.Time,
			at:      c.place(item(path, i), e.Name()),
			then:    action{waf: e.Effect},
		})
	}
	return list
}

// exclusionsOn returns the list in which a route's requests are looked up, and the
// rule that applies.
func (s *Site) exclusionsOn(q *query, route *destination) (Place, choice[action]) {
	if route.unread {
		return Place{}, unreadExclusions(Place{})
	}
	if route.exclusions != (partKey{}) {
		return s.policyExclusions(q, route.exclusions)
	}
	inline := s.own.inline
	older := s.own.older
	policy := s.own.inherited.exclusions
	var at Place
	var chosen choice[action]
	switch {
	case policy != (partKey{}):
		at, chosen = s.policyExclusions(q, policy)
	case len(inline.Rules) == 0 && len(older.Rules) > 0:
		return older.At, firstMatch(older.compiled, q)
	default:
		at = inline.At
		chosen = firstMatch(inline.compiled, q)
	}
	if len(older.Rules) == 0 {
		return at, chosen
	}
	// F5 does not say whether the older list still counts beside a newer one, or before it.
	inOlder := firstMatch(older.compiled, q)
	if inOlder.options[0] == nil { // no older rule can match
		return at, chosen
	}
	olderRules := slices.DeleteFunc(inOlder.options, func(r *rule[action]) bool { return r == nil })
	return at, choice[action]{
		options: append(olderRules, chosen.options...),
		needs:   chosen.needs | inOlder.needs | FactUndocumented,
	}
}

// policyExclusions is exclusionsOn for an exclusion policy. One that is gone has no rules.
func (s *Site) policyExclusions(q *query, policy partKey) (Place, choice[action]) {
	at := Place{Ref: policy.Value(), Path: "waf_exclusion_rules"}
	list, err := compiled[*ExclusionList](s, policy)
	switch {
	case err == nil:
		return at, firstMatch(list.compiled, q)
	case Gone(err):
		return at, firstMatch[action](nil, q)
	}
	return at, unreadExclusions(at)
}

// unreadExclusions stands in for a list that could not be read. At worst, it skips the WAF.
func unreadExclusions(at Place) choice[action] {
	worst := &rule[action]{at: at, then: action{waf: Effect{Skip: &Marker{}}}}
	return ruleOrNone(worst, FactObject)
}

// EffectAt returns what the exclusion in a place turns off, or the zero Effect if there is none.
func (s *Site) EffectAt(at Place) Effect {
	for _, list := range s.ExclusionLists() {
		i := slices.IndexFunc(list.compiled, func(r *rule[action]) bool { return r.at == at })
		if i >= 0 {
			return list.compiled[i].then.waf
		}
	}
	return Effect{}
}

// ExclusionLists returns the lists that the site and its routes have, and that could be
// read. A list that is shared by many sites is the same value in each.
func (s *Site) ExclusionLists() []*ExclusionList {
	lists := []*ExclusionList{s.own.inline, s.own.older}
	for _, l := range s.reached {
		list, err := compiled[*ExclusionList](s, l.to)
		if err == nil && !slices.Contains(lists, list) {
			lists = append(lists, list)
		}
	}
	return slices.DeleteFunc(lists, func(l *ExclusionList) bool { return len(l.Rules) == 0 })
}

// ExclusionTraits are the facts about an exclusion that depend on neither the time nor the site.
type ExclusionTraits struct {
	At Place
	// Breadth is [Exclusion.Breadth] in one phrase.
	Breadth string
	// EveryPath says that the exclusion skips inspection, and seems to match every path.
	EveryPath bool
	// CoveredBy are the earlier rules that match all its requests, until they expire.
	CoveredBy []*Exclusion
}

// Traits returns the traits of each rule, in order. They are worked out once, however many sites share the list.
func (l *ExclusionList) Traits() []ExclusionTraits {
	l.traitsOnce.Do(func() {
		for i := range l.Rules {
			l.traits = append(l.traits, l.traitsOf(i))
		}
	})
	return l.traits
}

func (l *ExclusionList) traitsOf(i int) ExclusionTraits {
	e := l.Rules[i]
	onlyPaths := Scope{PathPrefix: e.PathPrefix, PathRegex: e.PathRegex}
	traits := ExclusionTraits{
		At:        Place{Ref: l.At.Ref, Path: item(l.At.Path, i), Rule: e.Name()},
		Breadth:   prose.List(e.Breadth()),
		EveryPath: e.SkipsInspection() && onlyPaths.conditions().seemsCatchAll(query{}),
	}
	for j := range i {
		if l.Rules[j].PlainlyCovers(e.Scope) {
			traits.CoveredBy = append(traits.CoveredBy, &l.Rules[j])
		}
	}
	return traits
}

// Needed reports whether a request may need an exclusion of the site, and whether it certainly does.
// A request needs the exclusion that applies to it, if that turns off something which the firewall found.
func (s *Site) Needed(exclusion Place, effect Effect, r Request, at time.Time) (may, certain bool) {
	if r.Inspection == nil || r.Inspection.Partial {
		return true, false
	}
	needed := some(r.Inspection.Hits, effect.excludes)
	if needed != no {
		needed = needed.and(s.meets(s.newQuery(r, at), exclusion))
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
