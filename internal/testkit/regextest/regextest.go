// Package regextest makes up regular expressions, and values to try them on.
package regextest

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim/automaton"
)

// characters are mostly those with a meaning in Go's dialect or in Lucene's.
var characters = []rune(`aabbAks01/ é-,^]["\.+*?()|{}$#@&<>~`)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Text returns a few of those characters. Read as an expression, it is often a mistake.
func Text(random *rand.Rand) string {
	text := make([]rune, random.IntN(8))
	for i := range text {
		text[i] = pick(random, characters...)
	}
	return string(text)
}

// GoExpression returns a valid expression in Go's syntax.
func GoExpression(random *rand.Rand) string { return goExpression(random, 4) }

func goExpression(random *rand.Rand, depth int) string {
	if depth == 0 {
		character := regexp.QuoteMeta(string(pick(random, characters...)))
		return pick(random, character, character, "ab", ".", ".*", `\d`, `\w`, "[^/]", class(random))
	}
	inner := func() string { return goExpression(random, random.IntN(depth)) }
	switch random.IntN(6) {
	case 0:
		return "(" + inner() + "|" + pick(random, inner(), "") + ")"
	case 1:
		return "(?:" + inner() + ")" + pick(random, "*", "+", "?", "*?", "{2}", "{0,3}", "{2,}", "{9}")
	case 2:
		return "(?i:" + inner() + ")"
	}
	return inner() + inner() + inner()
}

func class(random *rand.Rand) string {
	member := func(r rune) string { return strings.ReplaceAll(regexp.QuoteMeta(string(r)), "-", `\-`) }
	var text strings.Builder
	text.WriteString(pick(random, "[", "[", "[^"))
	for range 1 + random.IntN(3) {
		a := pick(random, characters...)
		b := pick(random, a, pick(random, characters...))
		text.WriteString(member(min(a, b)) + "-" + member(max(a, b)))
	}
	return text.String() + "]"
}

// Values returns some that an automaton matches, and some that it nearly matches.
func Values(random *rand.Rand, a *automaton.Automaton) []string {
	values := []string{""}
	for range 10 {
		value := []rune(a.Walk(random))
		at := random.IntN(len(value) + 1)
		longer := slices.Insert(slices.Clone(value), at, pick(random, characters...))
		changed := slices.Delete(slices.Clone(longer), min(at+1, len(value)), min(at+2, len(longer)))
		shorter := slices.Delete(slices.Clone(value), at, min(at+1, len(value)))
		values = append(values, string(value), string(longer), string(changed), string(shorter), strings.ToUpper(string(value)), Text(random))
	}
	return values
}
