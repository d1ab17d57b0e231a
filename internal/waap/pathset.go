package waap

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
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
	whole, part := relate(a.expression(true), b.expression(true)), relate(a.expression(false), b.expression(false))
	return relation{whole.onlyFirst || part.onlyFirst, whole.onlySecond || part.onlySecond, whole.both || part.both}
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

// MatchesAllOf reports whether an expression certainly matches every whole text that another does.
func MatchesAllOf(expression, other string) bool {
	return !relate("/(?:"+expression+")", "/(?:"+other+")").onlySecond // as paths
}

// relate runs two expressions side by side over every path at once. Line breaks,
// which no path holds, are left out.
func relate(first, second string) relation {
	const maxStates = 2000
	a, b := newAutomaton(first), newAutomaton(second)
	if a.Prog == nil || b.Prog == nil {
		return anyRelation
	}
	letters := slices.Concat(a.letters(), b.letters())
	slices.Sort(letters)
	letters = slices.DeleteFunc(slices.Compact(letters), func(r rune) bool { return r == '\n' || r > unicode.MaxRune })

	var found relation
	var id []byte
	queue, seen := [][2]positions{{a.afterSlash(), b.afterSlash()}}, map[string]bool{}
	for ; len(queue) > 0 && found != anyRelation; queue = queue[1:] {
		if len(seen) > maxStates {
			return anyRelation
		}
		inA, inB := a.accepts(queue[0][0]), b.accepts(queue[0][1])
		found = relation{found.onlyFirst || (inA && !inB), found.onlySecond || (inB && !inA), found.both || (inA && inB)}
		fromA, fromB := a.follow(queue[0][0], 0), b.follow(queue[0][1], 0)
		for _, letter := range letters {
			next := [2]positions{a.read(fromA, letter), b.read(fromB, letter)}
			if len(next[0])+len(next[1]) == 0 {
				continue
			}
			if id = next[1].appendID(next[0].appendID(id[:0])); !seen[string(id)] {
				seen[string(id)], queue = true, append(queue, next)
			}
		}
	}
	return found
}

// An automaton is a compiled expression, and positions are the instructions at which
// it may stand after some text.
type (
	automaton struct{ *syntax.Prog }
	positions []uint32
)

func (p positions) appendID(id []byte) []byte {
	id = binary.AppendUvarint(id, uint64(len(p)))
	for _, at := range p {
		id = binary.AppendUvarint(id, uint64(at))
	}
	return id
}

// newAutomaton returns the zero value for what is not RE2, or looks for word boundaries.
func newAutomaton(expression string) automaton {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return automaton{}
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil || slices.ContainsFunc(prog.Inst, func(i syntax.Inst) bool {
		return i.Op == syntax.InstEmptyWidth && syntax.EmptyOp(i.Arg)&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0 //nolint:gosec // Arg holds these flags
	}) {
		return automaton{}
	}
	return automaton{prog}
}

// letters returns a character from each run of characters that it treats alike.
func (m automaton) letters() []rune {
	letters := []rune{0, '\n' + 1}
	for _, inst := range m.Inst {
		for _, r := range inst.Rune {
			letters = append(letters, r, r+1)
			for other := unicode.SimpleFold(r); other != r && syntax.Flags(inst.Arg)&syntax.FoldCase != 0; other = unicode.SimpleFold(other) { //nolint:gosec // Arg holds these flags
				letters = append(letters, other, other+1)
			}
		}
	}
	return letters
}

// follow takes every step that reads nothing, where the given anchors hold.
func (m automaton) follow(from positions, anchors syntax.EmptyOp) positions {
	var reached positions
	var visit func(uint32)
	visit = func(at uint32) {
		if slices.Contains(reached, at) {
			return
		}
		reached = append(reached, at)
		switch inst := m.Inst[at]; {
		case inst.Op == syntax.InstAlt, inst.Op == syntax.InstAltMatch:
			visit(inst.Out)
			visit(inst.Arg)
		case inst.Op == syntax.InstCapture, inst.Op == syntax.InstNop, inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^anchors == 0: //nolint:gosec // Arg holds these flags
			visit(inst.Out)
		}
	}
	for _, at := range from {
		visit(at)
	}
	return reached
}

func (m automaton) read(from positions, letter rune) (next positions) {
	for _, at := range from {
		if inst := &m.Inst[at]; len(inst.Rune) > 0 && inst.MatchRune(letter) {
			next = append(next, inst.Out)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func (m automaton) afterSlash() positions {
	return m.read(m.follow(positions{uint32(m.Start)}, syntax.EmptyBeginText|syntax.EmptyBeginLine), '/') //nolint:gosec // an index
}

func (m automaton) accepts(at positions) bool {
	return slices.ContainsFunc(m.follow(at, syntax.EmptyEndText|syntax.EmptyEndLine), func(at uint32) bool { return m.Inst[at].Op == syntax.InstMatch })
}
