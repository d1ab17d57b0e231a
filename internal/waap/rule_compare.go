package waap

import (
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

// A Test reports whether a rule may match a request, and whether it certainly does.
// It knows no site, so a prefix set that the rule refers to may hold any address.
type Test func(Request) (may, certain bool)

// newTest compiles the conditions when they are first needed.
func newTest(compile func() conditions) Test {
	compiled := sync.OnceValue(compile)
	return func(request Request) (may, certain bool) {
		matches := compiled().all(queryWithoutSite(request, time.Time{}))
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
func (s PolicyRuleSpec) HasUnknownMatchers() bool { return s.unreadNeeds != 0 }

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
	const byAddress = true // either value would do, since the users are compared below
	mine := r.limit(Place{}, byAddress)
	theirs := other.limit(Place{}, byAddress)
	if mine.Requests == 0 || mine.Per == 0 || theirs.Per == 0 {
		return false
	}
	sameUsers := r.Users == other.Users || (r.Users != nil && other.Users != nil && *r.Users == *other.Users)
	noFaster := float64(mine.Requests)*theirs.Per.Seconds() <= float64(theirs.Requests)*mine.Per.Seconds()
	noLargerBurst := mine.Requests*mine.Burst <= theirs.Requests*theirs.Burst
	noMilderAlgorithm := mine.TokenBucket || !theirs.TokenBucket
	return sameUsers && noFaster && noLargerBurst && noMilderAlgorithm && mine.Lockout >= theirs.Lockout
}
