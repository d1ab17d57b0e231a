package pathset

// Overlaps says which sets of a list may share a path. It compiles each expression once,
// where comparing 250 sets pair by pair would do so 62,000 times. It is for one goroutine.
type Overlaps struct {
	sets []Set
	// automata has one for each set, once any is needed.
	automata []*automaton
}

// NewOverlaps prepares to compare the sets of a list.
func NewOverlaps(sets []Set) *Overlaps { return &Overlaps{sets: sets} }

// Between reports whether sets i and j may share a path.
func (o *Overlaps) Between(i, j int) bool {
	first := o.sets[i]
	second := o.sets[j]
	switch {
	case !CompareStarts(first, second).Both:
		return false
	case first.regex == "" && second.regex == "", overlapIfUnanchored(first, second):
		return true
	}
	if o.automata == nil {
		expressions := make([]string, len(o.sets))
		for i, set := range o.sets {
			expressions[i] = set.unanchored() // of the two readings, this one matches more
		}
		o.automata = compileTogether(expressions...)
	}
	return mayShareAPath(o.automata[i], o.automata[j])
}
