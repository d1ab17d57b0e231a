package waap

import (
	"slices"
)

// Facts is a set of things that a decision may depend on.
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

// A truth is yes, no, or unknown. An unknown one is the set of facts that are missing. Yes is the
// empty set of facts, and no is a bit that no fact uses.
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

// needs returns the missing facts, which are none for yes and no.
func (t truth) needs() Facts { return Facts(t &^ no) }

func (t truth) and(u truth) truth {
	if t == no || u == no {
		return no
	}
	return unknown(t.needs() | u.needs()) // which is yes if neither needs anything
}

func (t truth) or(u truth) truth { return t.not().and(u.not()).not() }

func (t truth) not() truth {
	switch t {
	case yes:
		return no
	case no:
		return yes
	}
	return t
}

// either returns the answer when it could be t or u. missing is the facts that would say which. The
// answer is certain only if t and u agree.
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
		result = result.or(test(item))
		if result == yes {
			break
		}
	}
	return result
}

// A condition is a compiled matcher. A nil one is a matcher that was left empty.
type condition func(*query) truth

// everyRequest is the condition that always holds.
func everyRequest(*query) truth { return yes }

// needing returns a condition whose answer is always unknown, because some facts are missing.
func needing(missing Facts) condition { return func(*query) truth { return unknown(missing) } }

// inverted applies a matcher's invert flag. F5 does not say what an inverted
// matcher with nothing in it does.
func (c condition) inverted(invert bool) condition {
	switch {
	case !invert:
		return c
	case c == nil:
		return needing(FactUndocumented)
	}
	return func(q *query) truth { return c(q).not() }
}

// conditions are matchers that must all hold.
type conditions []condition

// nonEmpty leaves out the matchers that were left empty.
func nonEmpty(list ...condition) conditions {
	return slices.Clone(slices.DeleteFunc(list, func(c condition) bool { return c == nil }))
}

func (list conditions) all(q *query) truth {
	result := yes
	for _, c := range list {
		result = result.and(c(q))
		if result == no {
			break
		}
	}
	return result
}

func (list conditions) any(q *query) truth {
	return some(list, func(c condition) truth { return c(q) })
}
