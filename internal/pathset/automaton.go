package pathset

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// An automaton reads a path one character at a time, and is in one state after each. It is
// made from the program that Go compiles an expression to, and works out each state when
// that is first reached.
type automaton struct {
	program *syntax.Prog
	// letters are the characters that it is ever given. Each stands for those up to the
	// next, which the program treats alike.
	letters []rune
	// states are keyed by their positions.
	states map[string]*state
}

// A state is the instructions at which the program may stand after some text.
type state struct {
	positions []uint32
	// accepts says that the expression matches that text whole.
	accepts bool
	// moves has the state after each letter, or is nil until it is needed.
	moves []*state
}

// compileTogether returns automata that share their letters, and so can run side by side.
// One is nil if its expression is not RE2, or looks for word boundaries.
func compileTogether(expressions ...string) []*automaton {
	automata := make([]*automaton, len(expressions))
	var letters []rune
	for i, expression := range expressions {
		program := compile(expression)
		if program != nil {
			automata[i] = &automaton{program: program, states: map[string]*state{}}
			letters = append(letters, lettersOf(program)...)
		}
	}
	slices.Sort(letters)
	letters = slices.DeleteFunc(slices.Compact(letters), func(r rune) bool { return r == '\n' })
	for _, a := range automata {
		if a != nil {
			a.letters = letters
		}
	}
	return automata
}

func compile(expression string) *syntax.Prog {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || slices.ContainsFunc(program.Inst, testsWordBoundary) {
		return nil
	}
	return program
}

func testsWordBoundary(inst syntax.Inst) bool {
	return anchorsOf(inst)&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0
}

// anchorsOf returns what must hold at a place in the text for an instruction to go on there.
func anchorsOf(inst syntax.Inst) syntax.EmptyOp {
	if inst.Op != syntax.InstEmptyWidth {
		return 0
	}
	return syntax.EmptyOp(inst.Arg) //nolint:gosec // Arg holds these flags
}

// lettersOf returns the first character of each run of characters that a program treats alike.
func lettersOf(program *syntax.Prog) []rune {
	letters := []rune{0, '\n' + 1}
	for _, inst := range program.Inst {
		ignoresCase := syntax.Flags(inst.Arg)&syntax.FoldCase != 0 //nolint:gosec // Arg holds these flags
		for _, r := range inst.Rune {
			letters = append(letters, r, r+1)
			for other := unicode.SimpleFold(r); ignoresCase && other != r; other = unicode.SimpleFold(other) {
				letters = append(letters, other, other+1)
			}
		}
	}
	return slices.DeleteFunc(letters, func(r rune) bool { return r > unicode.MaxRune })
}

// beginning returns the positions before any text is read.
func (a *automaton) beginning() []uint32 {
	start := []uint32{uint32(a.program.Start)} //nolint:gosec // an index
	return a.follow(start, syntax.EmptyBeginText|syntax.EmptyBeginLine)
}

// afterSlash returns the state after the first character of any path.
func (a *automaton) afterSlash() *state { return a.read(a.beginning(), '/') }

// moves returns the state after each letter.
func (a *automaton) moves(s *state) []*state {
	if s.moves == nil {
		from := a.follow(s.positions, noAnchors)
		s.moves = make([]*state, len(a.letters))
		for i, letter := range a.letters {
			s.moves[i] = a.read(from, letter)
		}
	}
	return s.moves
}

// isDeadEnd reports whether a state does not accept, and no letter leaves it.
func (a *automaton) isDeadEnd(s *state) bool {
	return !s.accepts && !slices.ContainsFunc(a.moves(s), func(next *state) bool { return next != s })
}

// noAnchors is what holds in the middle of a text.
const noAnchors syntax.EmptyOp = 0

// follow returns the positions that can be reached without reading, where some anchors hold.
func (a *automaton) follow(from []uint32, anchors syntax.EmptyOp) []uint32 {
	var reached []uint32
	visited := make([]bool, len(a.program.Inst))
	var visit func(uint32)
	visit = func(position uint32) {
		if visited[position] {
			return
		}
		visited[position] = true
		reached = append(reached, position)
		inst := a.program.Inst[position]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			visit(inst.Out)
			visit(inst.Arg)
		case syntax.InstCapture, syntax.InstNop, syntax.InstEmptyWidth:
			if anchorsOf(inst)&^anchors == 0 {
				visit(inst.Out)
			}
		default: // it reads a character, or ends the program
		}
	}
	for _, position := range from {
		visit(position)
	}
	return reached
}

// read returns the state after one letter is read from some positions.
func (a *automaton) read(from []uint32, letter rune) *state {
	var next []uint32
	for _, position := range from {
		inst := &a.program.Inst[position]
		if len(inst.Rune) > 0 && inst.MatchRune(letter) {
			next = append(next, inst.Out)
		}
	}
	slices.Sort(next)
	return a.stateAt(slices.Compact(next))
}

// stateAt returns the one state for some positions.
func (a *automaton) stateAt(positions []uint32) *state {
	key := make([]byte, 0, 64)
	for _, position := range positions {
		key = binary.AppendUvarint(key, uint64(position))
	}
	known := a.states[string(key)]
	if known != nil {
		return known
	}
	atTheEnd := a.follow(positions, syntax.EmptyEndText|syntax.EmptyEndLine)
	isMatch := func(position uint32) bool { return a.program.Inst[position].Op == syntax.InstMatch }
	s := &state{positions: positions, accepts: slices.ContainsFunc(atTheEnd, isMatch)}
	a.states[string(key)] = s
	return s
}
