package waap

import (
	"slices"
	"sync"
	"time"
)

// This file answers questions about one rule by itself, or about two side by side.

// Outlasts reports whether r expires no earlier than other.
func (r Rule) Outlasts(other Rule) bool {
	if r.Expires.IsZero() {
		return true
	}
	return !other.Expires.IsZero() && !r.Expires.Before(other.Expires.Time)
}

// Intersect returns the requests that are in both scopes. overlap is false if there are
// certainly none. exact is false if no scope can name just those, and both then holds more.
func (s Scope) Intersect(other Scope) (both Scope, overlap, exact bool) {
	both, shared := s.intersect(other)
	return both, shared != no, shared == yes
}

// PathStart returns text with which every path in the scope begins.
func (s Scope) PathStart() string { return s.paths().start }

// A Test reports whether a rule may match a request, and whether it certainly does.
// It knows no site, so a prefix set that the rule refers to may hold any address.
type Test func(Request) (may, certain bool)

// newTest compiles the conditions when they are first needed.
func newTest(compile func() conditions) Test {
	compiled := sync.OnceValue(compile)
	return func(request Request) (may, certain bool) {
		matches := compiled().all(onNoSite(request, time.Time{}))
		return matches != no, matches == yes
	}
}

// Test returns the test for the rule's client.
func (r ClientRule) Test() Test { return newTest(r.conditions) }

// Test returns the test for the rule's clients.
func (r DDoSRule) Test() Test {
	return newTest(func() conditions { return conditions{r.condition()} })
}

// Test returns the test for the requests in the scope.
func (s APIScope) Test() Test {
	return newTest(func() conditions { return s.conditions(&compiler{}, "") })
}

// Test returns the test for the requests that all the matchers hold for.
func (m Matchers) Test() Test {
	return newTest(func() conditions { return m.conditions(&compiler{}, "") })
}

// HasUnknownMatchers reports whether the rule is narrowed by members that the model does not read.
func (s PolicyRuleSpec) HasUnknownMatchers() bool { return s.opaque != 0 }

// The widest prefixes that are taken for one organisation's addresses.
const (
	widestIPv4 = 16
	widestIPv6 = 32
)

// MatchesStrangers reports whether the rule goes beyond one organisation's addresses,
// or names a header, which anyone can send.
func (r ClientRule) MatchesStrangers() bool {
	prefix, byAddress := r.Prefix()
	switch {
	case !byAddress:
		return r.ASNumber != 0 || r.Header != nil
	case prefix.Addr().Is6():
		return prefix.Bits() < widestIPv6
	}
	return prefix.Bits() < widestIPv4
}

// AsStrictAs reports whether r certainly refuses every client that other would: it counts
// the same users, and allows no higher rate, no larger burst and no shorter lockout.
func (r Rate) AsStrictAs(other Rate) bool {
	mine := r.limit(Place{}, true)
	theirs := other.limit(Place{}, true)
	if mine.Requests == 0 || mine.Per == 0 || theirs.Per == 0 {
		return false
	}
	sameUsers := r.Users == other.Users || (r.Users != nil && other.Users != nil && *r.Users == *other.Users)
	noFaster := float64(mine.Requests)*theirs.Per.Seconds() <= float64(theirs.Requests)*mine.Per.Seconds()
	noLargerBurst := mine.Requests*mine.Burst <= theirs.Requests*theirs.Burst
	noMilderAlgorithm := mine.TokenBucket || !theirs.TokenBucket
	return sameUsers && noFaster && noLargerBurst && noMilderAlgorithm && mine.Lockout >= theirs.Lockout
}

// Needed reports whether an exclusion of the site may, and certainly does, bear on a
// request: it is the one that the request meets, and it turns off something that was found.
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

// standsIn reports whether the rule only stands for an object that could not be read.
func (r *rule[T]) standsIn() bool { return r.at == Place{Ref: r.at.Ref} || r.at.Rule == "" }

// A Relief is a rule of a service policy that lets requests on with less of the WAF.
type Relief struct {
	At      Place
	Expires time.Time
	Effect  Effect
	// Action is what the rule then does with a request, such as [Allow].
	Action  string
	LogOnly bool
	// Reachable says that a request may get to the rule now, or once another has expired.
	Reachable bool
	// CatchAll says that it seems to match every request.
	CatchAll bool
}

// Reliefs returns those of the site's service policies, whether or not they have expired.
func (s *Site) Reliefs(at time.Time) []Relief {
	anyRequest := s.newQuery(Request{}, at)
	var reliefs []Relief
	for _, p := range s.policies.policies {
		for _, r := range p.rules {
			if r.standsIn() || r.then.verb == Deny || !r.then.waf.relaxes() {
				continue
			}
			reliefs = append(reliefs, Relief{
				At: r.at, Expires: r.expires, Effect: r.then.waf, Action: r.then.verb, LogOnly: r.then.logOnly,
				Reachable: s.mayEverReach(r, at), CatchAll: r.when.seemsCatchAll(*anyRequest),
			})
		}
	}
	return reliefs
}

func (s *Site) mayEverReach(r *rule[action], now time.Time) bool {
	moments := []time.Time{now}
	for _, p := range s.policies.policies {
		for _, other := range p.rules {
			if other.expires.After(now) {
				moments = append(moments, other.expires)
			}
		}
	}
	return slices.ContainsFunc(moments, func(at time.Time) bool {
		return s.policies.walk(s.newQuery(Request{}, at)).mayMatch(r)
	})
}
