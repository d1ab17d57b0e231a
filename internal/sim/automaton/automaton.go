// Package automaton reads regular expressions as Elasticsearch does, for the simulated tenant.
//
// Lucene turns each part of an expression into a minimal deterministic automaton, combines
// these, and gives up when a step needs too many states. This package does the same, so that
// it refuses what Elasticsearch refuses. It shares nothing with the code that writes the
// server's expressions, and the CI stage "lucene" compares it with Lucene itself.
package automaton

import (
	"errors"
	"math/rand/v2"
	"slices"
	"unicode"
	"unicode/utf16"
)

// Elasticsearch's default limits.
const (
	maxLength = 1000
	maxStates = 10_000
)

// The errors for an expression that is over a limit.
var (
	ErrTooLong    = errors.New("the length of the regex has exceeded the allowed maximum of [1000]")
	ErrTooComplex = errors.New("determinizing the regex would result in more than 10000 states")
)

// An Automaton tells whether an expression matches the whole of a value.
type Automaton struct {
	alphabet alphabet
	machine  machine
}

// Compile reads an expression.
func Compile(expression string) (*Automaton, error) {
	if len(utf16.Encode([]rune(expression))) > maxLength {
		return nil, ErrTooLong
	}
	tree, err := parse(expression)
	if err != nil {
		return nil, err
	}
	letters := alphabetOf(tree)
	m, err := letters.build(tree)
	if err != nil {
		return nil, err
	}
	return &Automaton{letters, m}, nil
}

// Matches reports whether the expression matches all of value.
func (a *Automaton) Matches(value string) bool {
	at := 0
	for _, r := range value {
		at = a.machine[at].next[a.alphabet.letterOf(r)]
		if at == dead {
			return false
		}
	}
	return a.machine[at].accepts
}

// Walk returns a value that leads through the automaton at random. It often matches.
func (a *Automaton) Walk(random *rand.Rand) string {
	const longest = 400
	var value []rune
	at := 0
	for len(value) < longest {
		// Choosing among the next states, and not the letters, gets past a leading ".*".
		letterTo := map[int]int{}
		var targets []int
		for _, letter := range random.Perm(len(a.alphabet)) {
			to := a.machine[at].next[letter]
			if to != dead && !slices.Contains(targets, to) {
				targets = append(targets, to)
				letterTo[to] = letter
			}
		}
		if len(targets) == 0 || (a.machine[at].accepts && random.IntN(3) == 0) {
			break
		}
		at = targets[random.IntN(len(targets))]
		value = append(value, a.alphabet[letterTo[at]])
	}
	return string(value)
}

// An alphabet cuts Unicode into the ranges of characters that an expression treats alike. It lists
// the first character of each, and a letter is an index in that list.
type alphabet []rune

func alphabetOf(tree node) alphabet {
	starts := alphabet{0}
	for _, r := range tree.ranges {
		starts = append(starts, r.first, min(r.last+1, unicode.MaxRune))
	}
	for _, operand := range tree.operands {
		starts = append(starts, alphabetOf(operand)...)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func (a alphabet) letterOf(r rune) int {
	i, exact := slices.BinarySearch(a, r)
	if exact {
		return i
	}
	return i - 1
}
