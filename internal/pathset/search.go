package pathset

// Two expressions are compared by running their automata side by side over every path at
// once. There are only so many pairs of states, so the search ends.

// maxPairs bounds the pairs of states that one search visits.
const maxPairs = 2000

// A pair is where two automata stand after the same text.
type pair struct{ first, second *state }

// compareExpressions relates the paths that two expressions match whole.
func compareExpressions(first, second string) Relation {
	automata := compileTogether(first, second)
	var found Relation
	finished := search(automata[0], automata[1], func(p pair) step {
		found = found.or(Relation{
			OnlyFirst:  p.first.accepts && !p.second.accepts,
			OnlySecond: p.second.accepts && !p.first.accepts,
			Both:       p.first.accepts && p.second.accepts,
		})
		if found == anyRelation {
			return stop
		}
		return goOn
	})
	if !finished {
		return anyRelation
	}
	return found
}

// mayShareAPath is false only if two automata certainly accept no path in common.
func mayShareAPath(first, second *automaton) bool {
	finished := search(first, second, func(p pair) step {
		switch {
		case p.first.accepts && p.second.accepts:
			return stop
		case first.isDeadEnd(p.first), second.isDeadEnd(p.second):
			return skip
		}
		return goOn
	})
	return !finished
}

// A step says how a search goes on from a pair.
type step int

const (
	goOn step = iota
	// skip leaves out the longer paths that lead through the pair.
	skip
	stop
)

// search visits each pair of states that some path leads to. It reports whether it got to
// the end, which it does not if visit stops it, if the pairs are too many, or if either
// expression could not be compiled.
func search(first, second *automaton, visit func(pair) step) (finished bool) {
	if first == nil || second == nil {
		return false
	}
	start := pair{first: first.afterSlash(), second: second.afterSlash()}
	seen := map[pair]bool{start: true}
	for queue := []pair{start}; len(queue) > 0; queue = queue[1:] {
		next := visit(queue[0])
		if next == stop || len(seen) > maxPairs {
			return false
		}
		if next == skip {
			continue
		}
		firstMoves := first.moves(queue[0].first)
		secondMoves := second.moves(queue[0].second)
		var previous pair // neighbouring characters mostly lead to the same pair, which needs no second look-up
		for i := range firstMoves {
			p := pair{first: firstMoves[i], second: secondMoves[i]}
			if p != previous && !seen[p] {
				seen[p] = true
				queue = append(queue, p)
			}
			previous = p
		}
	}
	return true
}
