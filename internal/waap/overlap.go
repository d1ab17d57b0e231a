package waap

import "slices"

// Overlaps answers [Scope.Overlaps] for many pairs of one list of exclusions. It compiles
// each expression once, where comparing 250 rules pair by pair would do so 62,000 times.
// It is for one goroutine.
type Overlaps struct {
	list []Exclusion
	// automata has one for each rule, and letters the characters that tell any of them apart.
	automata []automaton
	letters  []rune
}

// NewOverlaps prepares to compare the rules of a list.
func NewOverlaps(list []Exclusion) *Overlaps { return &Overlaps{list: list} }

// Between reports whether a request may be in the scopes of both rule i and rule j.
func (o *Overlaps) Between(i, j int) bool {
	first := o.list[i].Scope
	second := o.list[j].Scope
	if !first.withAnyPath().Overlaps(second.withAnyPath()) {
		return false
	}
	firstPaths := first.paths()
	secondPaths := second.paths()
	switch {
	case !firstPaths.plainRelation(secondPaths).both:
		return false
	case firstPaths.regex == "" && secondPaths.regex == "":
		return true
	case firstPaths.mayFollow(secondPaths), secondPaths.mayFollow(firstPaths):
		return true
	}
	if o.automata == nil {
		o.compile()
	}
	return o.shareAPath(o.automata[i], o.automata[j])
}

func (s Scope) withAnyPath() Scope {
	return Scope{Domain: s.Domain, Suffix: s.Suffix, Methods: s.Methods}
}

// compile reads each expression as unanchored, which is the reading that matches more.
func (o *Overlaps) compile() {
	for _, rule := range o.list {
		compiled := newAutomaton(rule.paths().expression(false))
		o.automata = append(o.automata, compiled)
		if compiled.Prog != nil {
			o.letters = append(o.letters, compiled.letters()...)
		}
	}
	slices.Sort(o.letters)
	o.letters = slices.DeleteFunc(slices.Compact(o.letters), func(r rune) bool { return r == '\n' })
}

// shareAPath looks for a path that both accept. If the search grows too large, they may.
func (o *Overlaps) shareAPath(a, b automaton) bool {
	const maxStates = 2000
	if a.Prog == nil || b.Prog == nil {
		return true
	}
	start := [2]*state{a.state(a.afterSlash()), b.state(b.afterSlash())}
	seen := map[[2]*state]bool{start: true}
	for queue := [][2]*state{start}; len(queue) > 0; queue = queue[1:] {
		inA := queue[0][0]
		inB := queue[0][1]
		if (inA.accepts && inB.accepts) || len(seen) > maxStates {
			return true
		}
		fromA := a.moves(inA, o.letters)
		fromB := b.moves(inB, o.letters)
		var previous [2]*state // most letters lead where the one before does
		for i := range o.letters {
			next := [2]*state{fromA[i], fromB[i]}
			if next != previous && !seen[next] {
				seen[next] = true
				if a.mayStillAccept(next[0], o.letters) && b.mayStillAccept(next[1], o.letters) {
					queue = append(queue, next)
				}
			}
			previous = next
		}
	}
	return false
}

// mayStillAccept is false for a state that does not accept and that no letter leaves.
func (m automaton) mayStillAccept(s *state, letters []rune) bool {
	return s.accepts || slices.ContainsFunc(m.moves(s, letters), func(next *state) bool { return next != s })
}
