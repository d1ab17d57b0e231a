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
	start := waitingAt(program, []uint32{uint32(program.Start)}) //nolint:gosec // an index
	seen := map[string]bool{stateKey(start): true}
	for queue := [][]uint32{start}; len(queue) > 0 && len(seen) <= maxStates; queue = queue[1:] {
		for _, r := range alphabet {
			var moved []uint32
			for _, at := range queue[0] {
				if inst := &program.Inst[at]; inst.Op != syntax.InstMatch && inst.MatchRune(r) {
					moved = append(moved, inst.Out)
				}
			}
			if len(moved) == 0 {
				continue
			}
			next := waitingAt(program, moved)
			if key := stateKey(next); !seen[key] {
				seen[key] = true
				queue = append(queue, next)
			}
		}
	}
	return len(seen)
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

func stateKey(state []uint32) string {
	var key []byte
	for _, at := range state {
		key = binary.BigEndian.AppendUint32(key, at)
	}
	return string(key)
}
