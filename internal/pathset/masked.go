package pathset

import (
	"maps"
	"slices"
)

// A MaskedMatcher tries an expression on a text of which some parts are masked. Each such
// part stands for one or more characters, none of them a slash. Any number of goroutines may
// use it, since all its states are worked out when it is made.
type MaskedMatcher struct {
	// letters divide all characters into ranges that the expression treats alike. Each letter is
	// the first character of its range, and stands for all of it.
	letters []rune
	start   *state
}

// NewMaskedMatcher returns the matcher for an expression that must match a whole text. It
// returns nil if the expression is not RE2, or is too large to follow quickly.
func NewMaskedMatcher(expression string) *MaskedMatcher {
	const (
		maxInstructions = 1500
		maxStates       = 1000
	)
	program := compile(expression)
	if program == nil || len(program.Inst) > maxInstructions {
		return nil
	}
	letters := append(lettersOf(program), '/', '/'+1)
	slices.Sort(letters)
	a := &automaton{program: program, letters: slices.Compact(letters), states: map[string]*state{}}
	start := a.stateAt(a.beginning())
	for queue := []*state{start}; len(queue) > 0; queue = queue[1:] {
		if len(a.states) > maxStates {
			return nil
		}
		if queue[0].moves == nil {
			queue = append(queue, a.moves(queue[0])...)
		}
	}
	return &MaskedMatcher{letters: a.letters, start: start}
}

// Match takes the known pieces of a text, which has a masked part between each two. It reports
// whether the expression matches every text that this may be, and whether it matches any.
func (m *MaskedMatcher) Match(pieces []string) (every, some bool) {
	states := []*state{m.start}
	for i, piece := range pieces {
		if i > 0 {
			states = m.readMasked(states)
		}
		for _, c := range piece {
			letter := m.letterFor(c)
			for j, s := range states {
				states[j] = s.moves[letter]
			}
		}
	}
	every = true
	for _, s := range states {
		every = every && s.accepts
		some = some || s.accepts
	}
	return every, some
}

// letterFor returns the index of the letter that stands for a character.
func (m *MaskedMatcher) letterFor(c rune) int {
	i, exact := slices.BinarySearch(m.letters, c)
	if exact {
		return i
	}
	return i - 1
}

// readMasked returns every state that a masked part can lead to.
func (m *MaskedMatcher) readMasked(from []*state) []*state {
	reached := map[*state]bool{}
	for queue := from; len(queue) > 0; queue = queue[1:] {
		for i, next := range queue[0].moves {
			if m.letters[i] != '/' && !reached[next] {
				reached[next] = true
				queue = append(queue, next)
			}
		}
	}
	return slices.Collect(maps.Keys(reached))
}
