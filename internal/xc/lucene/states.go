package lucene

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// maxStates is a fifth of the 10,000 states that Elasticsearch allows an expression's
// automaton. Lucene builds it in stages, and may need more on the way than are counted here.
const maxStates = 2000

// tooComplex reports whether a translated expression needs more than maxStates in a
// deterministic automaton. A short one can: ".*a.{20}" must remember the last 21 characters.
func tooComplex(text string) bool {
	tree, err := Parse(text)
	if err != nil {
		return true
	}
	if !hasRepeat(tree) && !hasClass(tree) {
		return false // plain alternatives need a state for each character at most
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > 2*maxStates {
		return true
	}
	return countStates(program) > maxStates
}

func hasRepeat(tree *syntax.Regexp) bool {
	isRepeat := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat
	return isRepeat || slices.ContainsFunc(tree.Sub, hasRepeat)
}

func hasClass(tree *syntax.Regexp) bool {
	isClass := tree.Op == syntax.OpCharClass || tree.Op == syntax.OpAnyChar
	return isClass || slices.ContainsFunc(tree.Sub, hasClass)
}

// countStates runs the subset construction, and stops once it is past maxStates. A state
// is the set of instructions that the program can be waiting at.
func countStates(program *syntax.Prog) int {
	alphabet := distinctCharacters(program)
	accepted := acceptedCharacters(program, alphabet)
	start := waitingAt(program, []uint32{uint32(program.Start)}) //nolint:gosec // an index
	states := instructionLists{members: map[string]bool{}}
	moves := instructionLists{members: map[string]bool{}}
	states.add(start)
	// moved has, for each character, the instructions to which it leads from one state.
	moved := make([][]uint32, len(alphabet))
	for queue := [][]uint32{start}; len(queue) > 0 && len(states.members) <= maxStates; queue = queue[1:] {
		for _, at := range queue[0] {
			for _, character := range accepted[at] {
				moved[character] = append(moved[character], program.Inst[at].Out)
			}
		}
		for character, move := range moved {
			moved[character] = move[:0]
			if len(move) == 0 || !moves.add(move) {
				continue // most characters make a move that another has made
			}
			next := waitingAt(program, move)
			if states.add(next) {
				queue = append(queue, next)
			}
		}
	}
	return len(states.members)
}

// acceptedCharacters returns, for each instruction, the indexes in alphabet of the characters that it reads.
func acceptedCharacters(program *syntax.Prog, alphabet []rune) [][]int {
	accepted := make([][]int, len(program.Inst))
	for at := range program.Inst {
		for character, r := range alphabet {
			if program.Inst[at].MatchRune(r) {
				accepted[at] = append(accepted[at], character)
			}
		}
	}
	return accepted
}

// distinctCharacters returns a character of each stretch that the program treats alike.
func distinctCharacters(program *syntax.Prog) []rune {
	alphabet := []rune{0}
	for _, inst := range program.Inst {
		for _, r := range inst.Rune {
			alphabet = append(alphabet, r, r+1)
		}
	}
	slices.Sort(alphabet)
	return slices.Compact(alphabet)
}

// waitingAt follows the instructions that read nothing, and returns those at which they end.
func waitingAt(program *syntax.Prog, pending []uint32) []uint32 {
	var waiting []uint32
	visited := make([]bool, len(program.Inst))
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[at] {
			continue
		}
		visited[at] = true
		switch inst := program.Inst[at]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		default:
			waiting = append(waiting, at)
		}
	}
	slices.Sort(waiting)
	return waiting
}

// instructionLists remembers lists of instructions.
type instructionLists struct {
	members map[string]bool
	key     []byte // reused, since most lists are known already
}

// add reports whether the list is new.
func (s *instructionLists) add(instructions []uint32) bool {
	s.key = s.key[:0]
	for _, at := range instructions {
		s.key = binary.BigEndian.AppendUint32(s.key, at)
	}
	if s.members[string(s.key)] {
		return false
	}
	s.members[string(s.key)] = true
	return true
}
