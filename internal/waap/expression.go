package waap

import (
	"maps"
	"slices"
)

// A Reading is where a regular expression may stand after a text of which some parts are not known.
type Reading struct {
	// letters are sorted, and each stands for those up to the next.
	letters []rune
	states  []*state
}

// StartReading returns the Reading of an empty text. It fails for an expression that is too
// intricate to follow quickly. The expression must have no anchors.
func StartReading(expression string) (Reading, bool) {
	const maxInstructions, maxStates = 1500, 1000
	m := newAutomaton(expression)
	if m.Prog == nil || len(m.Inst) > maxInstructions {
		return Reading{}, false
	}
	letters := slices.Compact(slices.Sorted(slices.Values(append(m.letters(), '/', '/'+1))))
	start := m.state(positions{uint32(m.Start)}) //nolint:gosec // an index
	for queue := []*state{start}; len(queue) > 0; queue = queue[1:] {
		if len(m.states) > maxStates {
			return Reading{}, false
		}
		if queue[0].moves == nil {
			queue = append(queue, m.moves(queue[0], letters)...)
		}
	}
	return Reading{letters, []*state{start}}, true
}

// Text reads on through a known text.
func (r Reading) Text(text string) Reading {
	r.states = slices.Clone(r.states)
	for _, c := range text {
		letter, exact := slices.BinarySearch(r.letters, c)
		if !exact {
			letter--
		}
		for i, s := range r.states {
			r.states[i] = s.moves[letter]
		}
	}
	return r
}

// Unknown reads on through one or more characters, which may be slashes if slashes is set.
func (r Reading) Unknown(slashes bool) Reading {
	reached := map[*state]bool{}
	for queue := slices.Clone(r.states); len(queue) > 0; queue = queue[1:] {
		for i, next := range queue[0].moves {
			if (slashes || r.letters[i] != '/') && !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	r.states = slices.Collect(maps.Keys(reached))
	return r
}

// Anything reads on through any text, or none.
func (r Reading) Anything() Reading {
	r.states = append(r.Unknown(true).states, r.states...)
	return r
}

// Matches reports whether the expression matches all that was read, whatever its unknown parts are.
func (r Reading) Matches() bool {
	return !slices.ContainsFunc(r.states, func(s *state) bool { return !s.accepts })
}
