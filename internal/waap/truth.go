package waap

import (
	"slices"
	"time"
)

// Facts is a set of things that a decision may turn on.
type Facts uint32

// The facts.
const (
	FactDomain Facts = 1 << iota
	FactPort
	FactMethod
	FactPath
	FactQuery
	FactHeaders
	FactBody
	FactIP
	FactASN
	FactCountry
	FactLocation
	FactJA3
	FactJA4
	FactUser
	FactClaims
	FactDetections
	// FactReputation is what F5's lists say of an address or a fingerprint.
	FactReputation
	FactAPIGroup
	// FactAnchoring is whether XC's regular expressions must match a whole value.
	FactAnchoring
	// FactObject is the content of an object that is missing or unreadable.
	FactObject
	// FactUndocumented is what XC does with a setting that F5 does not explain.
	FactUndocumented
)

var factNames = []string{
	"domain", "port", "method", "path", "query", "headers", "body", "ip", "asn", "country", "location", "ja3", "ja4", "user",
	"jwt_claims", "detections", "reputation", "api_group", "regex_anchoring", "object", "undocumented_setting",
}

// Names returns a stable name for each fact in the set.
func (f Facts) Names() []string {
	var names []string
	for i, name := range factNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// A truth is yes, no, or else the facts that it takes to tell.
type truth Facts

const (
	yes truth = 0
	no  truth = 1 << 31
)

func unknown(missing Facts) truth { return truth(missing) }

func known(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) certain() bool { return t == yes || t == no }

func (t truth) needs() Facts { return Facts(t &^ no) }

func (t truth) and(u truth) truth {
	if t == no || u == no {
		return no
	}
	return t | u
}

func (t truth) or(u truth) truth { return t.not().and(u.not()).not() }

func (t truth) not() truth {
	if t.certain() {
		return t ^ no
	}
	return t
}

// either is the truth that is t or u, depending on some missing facts.
func either(t, u truth, missing Facts) truth {
	if t == u && t.certain() {
		return t
	}
	return unknown(t.needs() | u.needs() | missing)
}

// some reports whether any item passes a test.
func some[T any](items []T, test func(T) truth) truth {
	result := no
	for _, item := range items {
		if result = result.or(test(item)); result == yes {
			break
		}
	}
	return result
}

// A condition is a compiled matcher. A nil one is a matcher that was left empty.
type condition func(*query) truth

// everyRequest is the condition that always holds.
func everyRequest(*query) truth { return yes }

// lacking is a condition that no request can settle.
func lacking(missing Facts) condition { return func(*query) truth { return unknown(missing) } }

// inverted applies a matcher's invert flag. F5 does not say what an inverted
// matcher with nothing in it does.
func (c condition) inverted(invert bool) condition {
	switch {
	case !invert:
		return c
	case c == nil:
		return lacking(FactUndocumented)
	}
	return func(q *query) truth { return c(q).not() }
}

// conditions are matchers that must all hold.
type conditions []condition

// present leaves out the matchers that were left empty.
func present(list ...condition) conditions {
	return slices.Clone(slices.DeleteFunc(list, func(c condition) bool { return c == nil }))
}

func (list conditions) all(q *query) truth {
	result := yes
	for _, c := range list {
		if result = result.and(c(q)); result == no {
			break
		}
	}
	return result
}

func (list conditions) any(q *query) truth {
	return some(list, func(c condition) truth { return c(q) })
}

// A rule is an entry of any of XC's lists, compiled: a route, a client, a policy's
// rule, an exclusion or a rate limit.
type rule[T any] struct {
	when    conditions
	expires time.Time
	at      Place
	then    T
}

func (r *rule[T]) live(at time.Time) bool { return r.expires.IsZero() || r.expires.After(at) }

func (r *rule[T]) matches(q *query) truth {
	if !r.live(q.at) {
		return no
	}
	return r.when.all(q)
}

// A choice is the rules of which one applies to a request, and the facts that it
// takes to tell which. A nil option stands for no rule at all. The last option is
// the one that applies if every doubtful rule fails to match.
type choice[T any] struct {
	options []*rule[T]
	needs   Facts
}

func (c *choice[T]) add(r *rule[T], match truth) {
	c.options, c.needs = append(c.options, r), c.needs|match.needs()
}

// firstMatch chooses from a list of which only the first rule that matches applies.
func firstMatch[T any](rules []*rule[T], q *query) choice[T] {
	var c choice[T]
	for _, r := range rules {
		if match := r.matches(q); match != no {
			if c.add(r, match); match == yes {
				return c
			}
		}
	}
	c.add(nil, yes)
	return c
}

// holds reports whether what the chosen rule does passes a test. That is certain
// when all the options agree, whichever of them applies. It also returns the place
// of a rule that passes or may: the first if in doubt, and else the last.
func (c choice[T]) holds(test func(*T) truth) (result truth, at Place) {
	result = no
	var first, last *rule[T]
	for i, r := range c.options {
		t := no
		if r != nil {
			t = test(&r.then)
		}
		if t != no {
			if last = r; first == nil {
				first = r
			}
		}
		if i > 0 {
			t = either(result, t, c.needs)
		}
		result = t
	}
	switch result {
	case no:
		return no, Place{}
	case yes:
		return yes, last.at
	}
	return result, first.at
}
