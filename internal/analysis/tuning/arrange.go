package tuning

import (
	"reflect"
	"slices"
	"strings"
)

// joinAlike joins the exclusions that differ only in their paths, since a person is asked to
// review only so much.
func joinAlike(exclusions []Exclusion) []Exclusion {
	var joined []Exclusion
	for _, e := range exclusions {
		i := slices.IndexFunc(joined, e.canJoin)
		if i < 0 {
			joined = append(joined, e)
			continue
		}
		into := &joined[i]
		into.Scope.PathRegex = "^(" + alternativesOf(into.Scope.PathRegex) + "|" + alternativesOf(e.Scope.PathRegex) + ")$"
		into.requests += e.requests
	}
	return joined
}

// canJoin reports whether two exclusions differ only in path expressions that fit in one.
func (e Exclusion) canJoin(other Exclusion) bool {
	const maxExpression = 256
	a := e.Scope
	b := other.Scope
	sameRequests := a.Domain == b.Domain && a.Suffix == b.Suffix && slices.Equal(a.Methods, b.Methods)
	bothAreExpressions := a.PathRegex != "" && b.PathRegex != ""
	fit := len(a.PathRegex)+len(b.PathRegex)+len("()") <= maxExpression
	return sameRequests && bothAreExpressions && fit && reflect.DeepEqual(e.Control, other.Control)
}

// alternativesOf returns /a for ^/a$, and /a|/b for ^(/a|/b)$.
func alternativesOf(expression string) string {
	inner := withoutEnds(expression)
	if strings.HasPrefix(inner, "(") { // a path starts with a slash, so this is a list already
		return withoutEnds(inner)
	}
	return inner
}

// withoutEnds drops the first and the last byte.
func withoutEnds(text string) string { return text[1 : len(text)-1] }

// narrowestFirst returns exclusions in the order in which to add them. XC applies only the first
// rule that matches, so one inside another's scope goes first and repeats the other's detections.
func narrowestFirst(exclusions []Exclusion) []Exclusion {
	type nested struct {
		Exclusion
		// depth counts the exclusions whose scopes hold its own.
		depth int
	}
	all := make([]nested, len(exclusions))
	for i, e := range exclusions {
		all[i].Exclusion = e
		for k, wider := range exclusions {
			if k == i || wider.Site != e.Site || !wider.Scope.Covers(e.Scope) {
				continue
			}
			all[i].depth++
			for _, d := range wider.Control.All() {
				all[i].Control = withDetection(all[i].Control, d)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b nested) int { return b.depth - a.depth })
	ordered := make([]Exclusion, len(all))
	for i, n := range all {
		ordered[i] = n.Exclusion
	}
	return ordered
}
