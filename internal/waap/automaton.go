package waap

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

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
	letters = slices.DeleteFunc(slices.Compact(letters), func(r rune) bool { return r == '\n' })

	var found relation
	queue, seen := [][2]*state{{a.state(a.afterSlash()), b.state(b.afterSlash())}}, map[[2]*state]bool{}
	for ; len(queue) > 0 && found != anyRelation; queue = queue[1:] {
		if len(seen) > maxStates {
			return anyRelation
		}
		inA, inB := queue[0][0].accepts, queue[0][1].accepts
		found = relation{found.onlyFirst || (inA && !inB), found.onlySecond || (inB && !inA), found.both || (inA && inB)}
		fromA, fromB := a.moves(queue[0][0], letters), b.moves(queue[0][1], letters)
		var last [2]*state // most letters lead where the one before does
		for i := range letters {
			if next := [2]*state{fromA[i], fromB[i]}; next != last && !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
			last = [2]*state{fromA[i], fromB[i]}
		}
	}
	return found
}

// An automaton is a compiled expression, and positions are the instructions at which
// it may stand after some text.
type (
	automaton struct {
		*syntax.Prog
		states map[string]*state
	}
	positions []uint32
)

// A state is some positions, and what has been worked out about them.
type state struct {
	at      positions
	accepts bool
	// moves has the state after each letter.
	moves []*state
}

func (m automaton) state(at positions) *state {
	id := make([]byte, 0, 64)
	for _, position := range at {
		id = binary.AppendUvarint(id, uint64(position))
	}
	s := m.states[string(id)]
	if s == nil {
		s = &state{at: at, accepts: m.accepts(at)}
		m.states[string(id)] = s
	}
	return s
}

// moves must be given the same letters each time.
func (m automaton) moves(s *state, letters []rune) []*state {
	if s.moves == nil {
		from := m.follow(s.at, 0)
		s.moves = make([]*state, len(letters))
		for i, letter := range letters {
			s.moves[i] = m.state(m.read(from, letter))
		}
	}
	return s.moves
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
	return automaton{prog, map[string]*state{}}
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
	return slices.DeleteFunc(letters, func(r rune) bool { return r > unicode.MaxRune })
}

// follow takes every step that reads nothing, where the given anchors hold.
func (m automaton) follow(from positions, anchors syntax.EmptyOp) positions {
	var reached positions
	visited := make([]bool, len(m.Inst))
	var visit func(uint32)
	visit = func(at uint32) {
		if visited[at] {
			return
		}
		reached, visited[at] = append(reached, at), true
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
