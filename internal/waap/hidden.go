package waap

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// Hidden stands for a part of a [Request] that must not be looked at, such as a token. In a
// path it is one or more characters, none of them a slash. A value that is nothing but Hidden
// may be any text. A rule that matches only some of these texts has an unknown result.
const Hidden = "\uE000"

// hiddenMatcher returns the test of a text that has hidden parts.
func (t Texts) hiddenMatcher() func(string) truth {
	all := sync.OnceValue(func() []*pattern {
		sources := slices.Clone(t.Regexes)
		for _, exact := range t.Exact {
			sources = append(sources, "^"+regexp.QuoteMeta(exact)+"$")
		}
		for _, prefix := range t.Prefixes {
			sources = append(sources, "^"+regexp.QuoteMeta(prefix)+".*$")
		}
		for _, suffix := range t.Suffixes {
			sources = append(sources, "^.*"+regexp.QuoteMeta(suffix)+"$")
		}
		return patterns(sources)
	})
	return func(text string) truth {
		return some(all(), func(p *pattern) truth { return p.matches(text) })
	}
}

// matchesHidden is [pattern.matches] for a text that has hidden parts.
func (p *pattern) matchesHidden(text string) truth {
	p.hiddenOnce.Do(func() {
		p.whole = newReader("(?s:" + p.source + ")")
		p.anyPart = newReader("(?s:.*(?:" + p.source + ").*)")
	})
	if text == Hidden || p.whole == nil {
		return unknown(FactPath)
	}
	ends := p.whole.read(text)
	if !slices.ContainsFunc(ends, func(s *state) bool { return !s.accepts }) {
		return yes
	}
	accepts := func(s *state) bool { return s.accepts }
	switch {
	case slices.ContainsFunc(ends, accepts):
		return unknown(FactPath)
	case p.anyPart == nil || slices.ContainsFunc(p.anyPart.read(text), accepts):
		return unknown(FactAnchoring)
	}
	return no
}

// A reader is an expression's whole automaton. It can follow every text at once that a
// hidden part may stand for.
type reader struct {
	// letters are sorted, and each stands for the characters up to the next.
	letters []rune
	start   *state
}

// newReader returns nil for an expression that is too large to follow quickly.
func newReader(expression string) *reader {
	const maxInstructions, maxStates = 1500, 1000
	m := newAutomaton(expression)
	if m.Prog == nil || len(m.Inst) > maxInstructions {
		return nil
	}
	letters := append(m.letters(), '/', '/'+1)
	slices.Sort(letters)
	first := positions{uint32(m.Start)} //nolint:gosec // an index
	r := &reader{letters: slices.Compact(letters), start: m.state(m.follow(first, syntax.EmptyBeginText|syntax.EmptyBeginLine))}
	for queue := []*state{r.start}; len(queue) > 0; queue = queue[1:] {
		if len(m.states) > maxStates {
			return nil
		}
		if queue[0].moves == nil {
			queue = append(queue, m.moves(queue[0], r.letters)...)
		}
	}
	return r
}

// read returns the states in which a text may end.
func (r *reader) read(text string) []*state {
	states := []*state{r.start}
	for _, c := range text {
		if string(c) == Hidden {
			states = r.readHidden(states)
			continue
		}
		letter, exact := slices.BinarySearch(r.letters, c)
		if !exact {
			letter--
		}
		for i, s := range states {
			states[i] = s.moves[letter]
		}
	}
	return states
}

func (r *reader) readHidden(from []*state) []*state {
	reached := map[*state]bool{}
	for queue := from; len(queue) > 0; queue = queue[1:] {
		for i, next := range queue[0].moves {
			if r.letters[i] != '/' && !reached[next] {
				reached[next] = true
				queue = append(queue, next)
			}
		}
	}
	return slices.Collect(maps.Keys(reached))
}

func hasHidden(text string) bool { return strings.Contains(text, Hidden) }
