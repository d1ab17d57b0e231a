package waap

import (
	"cmp"
	"regexp"
	"strings"
)

// A pathSet is the paths that a prefix, an exact path or a regular expression matches.
type pathSet struct {
	// start is text with which they all begin.
	start string
	// exact says that start is the only path.
	exact bool
	// regex is empty for a prefix or an exact path.
	regex string
}

// ExactPath returns the path_regex that matches one path, however XC anchors it.
func ExactPath(path string) string { return "^" + regexp.QuoteMeta(path) + "$" }

func regexPaths(regex string) pathSet {
	rest, anchored := strings.CutPrefix(regex, "^")
	if !anchored || strings.Contains(strings.ReplaceAll(strings.ReplaceAll(rest, `\\`, ""), `\|`, ""), "|") {
		return pathSet{regex: regex}
	}
	const special = `\.+*?()|[]{}^$`
	var start []byte
	for rest != "" {
		if len(rest) > 1 && rest[0] == '\\' && strings.IndexByte(special+"/-", rest[1]) >= 0 {
			rest = rest[1:]
		} else if strings.IndexByte(special, rest[0]) >= 0 {
			break
		}
		start, rest = append(start, rest[0]), rest[1:]
	}
	switch {
	case rest == "$":
		return pathSet{start: string(start), exact: true}
	case rest == ".*", rest == ".*$":
		return pathSet{start: string(start)}
	case rest != "" && strings.IndexByte("*?{", rest[0]) >= 0: // the last character may be absent
		start = start[:max(0, strings.LastIndexByte(string(start), '/'))]
	}
	return pathSet{start: string(start), regex: regex}
}

// A relation says which parts of two sets may hold a path, under either anchoring of
// regular expressions. What cannot be worked out may.
type relation struct{ onlyFirst, onlySecond, both bool }

var anyRelation = relation{true, true, true}

// plainRelation is [pathSet.relation] as far as it shows without running an expression.
func (a pathSet) plainRelation(b pathSet) relation {
	aInB := a == b || b.holdsAllFrom(a.start)
	bInA := a == b || a.holdsAllFrom(b.start)
	reaches := func(short, long pathSet) bool {
		return strings.HasPrefix(long.start, short.start) && (!short.exact || long.start == short.start)
	}
	return relation{!aInB, !bInA, reaches(a, b) || reaches(b, a)}
}

func (a pathSet) holdsAllFrom(start string) bool {
	return !a.exact && a.regex == "" && strings.HasPrefix(cmp.Or(start, "/"), a.start)
}

func (a pathSet) relation(b pathSet) relation {
	plain := a.plainRelation(b)
	if !plain.both || a == b || a.regex+b.regex == "" {
		return plain
	}
	whole := relate(a.expression(true), b.expression(true))
	if whole.onlyFirst && whole.onlySecond && (whole.both || a.mayFollow(b) || b.mayFollow(a)) {
		return anyRelation // the slower search could add nothing
	}
	part := relate(a.expression(false), b.expression(false))
	return relation{whole.onlyFirst || part.onlyFirst, whole.onlySecond || part.onlySecond, whole.both || part.both}
}

// mayFollow reports whether, unless XC anchors expressions, a path of b stays one, and
// becomes one of a, if a match of a is put behind it.
func (a pathSet) mayFollow(b pathSet) bool {
	floats := a.regex != "" && !strings.ContainsAny(strings.ReplaceAll(a.regex, "[^", ""), "^$") && !strings.Contains(a.regex, `\A`)
	return floats && !b.exact && !strings.Contains(b.regex, "$") && !strings.Contains(b.regex, `\z`)
}

// expression returns one that matches the whole of each path in the set.
func (a pathSet) expression(anchored bool) string {
	switch {
	case a.exact:
		return regexp.QuoteMeta(a.start)
	case a.regex == "":
		return regexp.QuoteMeta(a.start) + ".*"
	case anchored:
		return a.regex
	}
	return ".*(?:" + a.regex + ").*"
}
