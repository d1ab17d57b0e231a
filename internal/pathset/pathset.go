// Package pathset compares the sets of request paths that XC's rules match. A rule names
// them by a prefix, by one exact path, or by a regular expression. Every path starts with a
// slash and has no line break.
//
// F5 does not say whether an expression must match the whole path (anchored) or any part of
// it (unanchored). So an answer here holds under both readings, and where it cannot be worked
// out, it is the careful one: the sets may overlap, and neither covers the other.
package pathset

import (
	"cmp"
	"regexp"
	"strings"
)

// A Set is some paths. The zero value is all of them. Sets that are == are the same paths.
type Set struct {
	// start is text with which they all begin.
	start string
	// exact says that start is the only path.
	exact bool
	// regex is empty for a prefix or an exact path.
	regex string
}

// Prefix returns the paths that start with some text.
func Prefix(text string) Set {
	if text == "/" {
		return Set{}
	}
	return Set{start: text}
}

// Exact returns the set of one path.
func Exact(path string) Set { return Set{start: path, exact: true} }

// Regex returns the paths that an expression matches. One that only spells out a prefix or
// an exact path gives the same Set as [Prefix] or [Exact].
func Regex(expression string) Set {
	if MatchesAll(expression) {
		return Set{}
	}
	start, rest := cutLiteralStart(expression)
	switch {
	case start == "": // nothing is known of how the paths begin
	case rest == "$":
		return Exact(start)
	case rest == ".*", rest == ".*$":
		return Prefix(start)
	case strings.IndexAny(rest, "*?{") == 0:
		// The last character may be absent, so only the folders before it are certain.
		start = start[:max(0, strings.LastIndexByte(start, '/'))]
	}
	return Set{start: start, regex: expression}
}

// AnchoredRegex is [Regex] for an expression that is known to match whole paths, as a route's does.
func AnchoredRegex(expression string) Set {
	if MatchesAll(expression) {
		return Set{}
	}
	return Set{start: Regex("^" + expression).start, regex: "^(?:" + expression + ")$"}
}

// cutLiteralStart splits an expression after the plain text with which every match begins.
// That is empty unless the expression starts with ^ and has no alternatives.
func cutLiteralStart(expression string) (start, rest string) {
	rest, anchored := strings.CutPrefix(expression, "^")
	if !anchored || hasAlternatives(rest) {
		return "", expression
	}
	const special = `\.+*?()|[]{}^$`
	var text strings.Builder
	for rest != "" {
		escaped := len(rest) > 1 && rest[0] == '\\' && strings.IndexByte(special+"/-", rest[1]) >= 0
		if escaped {
			rest = rest[1:]
		} else if strings.IndexByte(special, rest[0]) >= 0 {
			break
		}
		text.WriteByte(rest[0])
		rest = rest[1:]
	}
	return text.String(), rest
}

func hasAlternatives(expression string) bool {
	withoutBackslashes := strings.ReplaceAll(expression, `\\`, "")
	return strings.Contains(strings.ReplaceAll(withoutBackslashes, `\|`, ""), "|")
}

// MatchesAll reports whether an expression certainly matches every path, as .* and ^/(.*)$ do.
func MatchesAll(expression string) bool {
	// Nearly every expression spells out some text, and is spared the search. The two
	// letters are for (?s) and [\s\S].
	const wildcardSyntax = `^$()[]|.*+?:/\sS`
	if strings.Trim(expression, wildcardSyntax) != "" {
		return false
	}
	return !compareExpressions(".*", expression).OnlyFirst
}

// IsAll reports whether the set certainly holds every path.
func (s Set) IsAll() bool { return s == Set{} }

// Start returns text with which every path in the set begins.
func (s Set) Start() string { return s.start }

// OnePath returns the set's path, if it has only one.
func (s Set) OnePath() (path string, ok bool) { return s.start, s.exact }

// DependsOnAnchoring reports whether the set is larger if XC's expressions are unanchored.
func (s Set) DependsOnAnchoring() bool {
	return s.regex != "" && compareExpressions(s.anchored(), s.unanchored()).OnlySecond
}

// anchored returns an expression that matches the whole of each path in the set, if XC
// anchors expressions.
func (s Set) anchored() string {
	switch {
	case s.exact:
		return regexp.QuoteMeta(s.start)
	case s.regex == "":
		return regexp.QuoteMeta(s.start) + ".*"
	}
	return s.regex
}

// unanchored is [Set.anchored] for the case that XC does not anchor expressions.
func (s Set) unanchored() string {
	if s.regex == "" {
		return s.anchored()
	}
	return ".*(?:" + s.regex + ").*"
}

// A Relation compares two sets: whether some path may be only in the first, only in the second, or in both.
type Relation struct {
	// OnlyFirst is false if the second set certainly covers the first.
	OnlyFirst bool
	// OnlySecond is false if the first set certainly covers the second.
	OnlySecond bool
	// Both is false if they certainly do not overlap.
	Both bool
}

// anyRelation rules nothing out.
var anyRelation = Relation{OnlyFirst: true, OnlySecond: true, Both: true}

func (r Relation) or(other Relation) Relation {
	return Relation{
		OnlyFirst:  r.OnlyFirst || other.OnlyFirst,
		OnlySecond: r.OnlySecond || other.OnlySecond,
		Both:       r.Both || other.Both,
	}
}

// Compare relates two sets.
func Compare(first, second Set) Relation {
	byStart := CompareStarts(first, second)
	noExpression := first.regex == "" && second.regex == ""
	if !byStart.Both || first == second || noExpression {
		return byStart
	}
	ifAnchored := compareExpressions(first.anchored(), second.anchored())
	if ifAnchored.OnlyFirst && ifAnchored.OnlySecond && (ifAnchored.Both || overlapIfUnanchored(first, second)) {
		return anyRelation // the slower search could rule nothing out
	}
	return ifAnchored.or(compareExpressions(first.unanchored(), second.unanchored()))
}

// CompareStarts is [Compare] as far as the texts with which the paths begin can tell. It
// rules out less, and runs no expression.
func CompareStarts(first, second Set) Relation {
	return Relation{
		OnlyFirst:  first != second && !second.holdsAllFrom(first.start),
		OnlySecond: first != second && !first.holdsAllFrom(second.start),
		Both:       first.mayLeadTo(second) || second.mayLeadTo(first),
	}
}

// holdsAllFrom reports whether the set is a prefix that covers every path with some start.
func (s Set) holdsAllFrom(start string) bool {
	return !s.exact && s.regex == "" && strings.HasPrefix(cmp.Or(start, "/"), s.start)
}

// mayLeadTo reports whether a path of s may begin as those of longer do.
func (s Set) mayLeadTo(longer Set) bool {
	if s.exact {
		return longer.start == s.start
	}
	return strings.HasPrefix(longer.start, s.start)
}

// overlapIfUnanchored reports whether two sets certainly share a path if XC does not anchor
// expressions: a path of one can go on with a match of the other.
func overlapIfUnanchored(a, b Set) bool {
	return (a.matchesAnywhere() && b.isOpenEnded()) || (b.matchesAnywhere() && a.isOpenEnded())
}

func (s Set) matchesAnywhere() bool {
	withoutNegations := strings.ReplaceAll(s.regex, "[^", "")
	return s.regex != "" && !strings.ContainsAny(withoutNegations, "^$") && !strings.Contains(s.regex, `\A`)
}

func (s Set) isOpenEnded() bool {
	return !s.exact && !strings.Contains(s.regex, "$") && !strings.Contains(s.regex, `\z`)
}
