package automaton

import (
	"encoding/binary"
	"slices"
)

// dead is the state from which no value matches.
const dead = -1

// A machine is a deterministic automaton, which starts in its first state.
type machine []state

type state struct {
	accepts bool
	// next has the state that follows each letter.
	next []int
}

// build returns the minimal machine for a tree.
func (a alphabet) build(tree node) (machine, error) {
	switch tree.operator {
	case characters:
		return a.oneOf(tree), nil
	case complement:
		m, err := a.build(tree.operands[0])
		if err != nil {
			return nil, err
		}
		return minimize(a.opposite(m)), nil
	default:
	}
	var n network
	start := n.addState()
	end := n.addState()
	n.states[end].accepts = true
	if err := a.addCompound(&n, start, tree, end); err != nil {
		return nil, err
	}
	m, err := n.determinize(len(a))
	if err != nil {
		return nil, err
	}
	return minimize(m), nil
}

// addCompound adds a sequence, a union or a repetition between two states.
func (a alphabet) addCompound(n *network, from int, tree node, to int) error {
	if tree.operator == repetition {
		return a.addRepetition(n, from, tree, to)
	}
	for _, operand := range tree.operands {
		next := to
		if tree.operator == sequence {
			next = n.addState()
		}
		if err := a.addOperand(n, from, operand, next); err != nil {
			return err
		}
		if tree.operator == sequence {
			from = next
		}
	}
	if tree.operator == sequence {
		n.jump(from, to)
	}
	return nil
}

// addOperand makes a machine of an operand first, unless it is a counted repeat such as
// x{9}. Lucene does the same, and the number of states depends on it.
func (a alphabet) addOperand(n *network, from int, operand node, to int) error {
	if operand.operator == repetition && operand.most > 1 {
		return a.addRepetition(n, from, operand, to)
	}
	m, err := a.build(operand)
	if err == nil {
		n.connect(from, m, to)
	}
	return err
}

func (a alphabet) addRepetition(n *network, from int, tree node, to int) error {
	m, err := a.build(tree.operands[0])
	if err != nil {
		return err
	}
	copies := max(tree.least, tree.most)
	if copies*(len(m)-1) > maxStates {
		return ErrTooComplex
	}
	matchesNothing := !slices.ContainsFunc(m, func(s state) bool { return s.accepts })
	backwards := tree.most != unbounded && tree.most < tree.least
	if backwards || (tree.most == unbounded && matchesNothing) {
		return nil // to Lucene, not even the empty string matches
	}
	for i := range copies {
		if i >= tree.least {
			n.jump(from, to)
		}
		next := n.addState()
		n.connect(from, m, next)
		from = next
	}
	if tree.most == unbounded {
		n.connect(from, m, from)
	}
	n.jump(from, to)
	return nil
}

// oneOf returns the machine for one character of a class.
func (a alphabet) oneOf(class node) machine {
	m := machine{{next: allTo(dead, len(a))}, {accepts: true, next: allTo(dead, len(a))}}
	for letter, r := range a {
		listed := slices.ContainsFunc(class.ranges, func(c charRange) bool { return c.first <= r && r <= c.last })
		if listed != class.negated {
			m[0].next[letter] = 1
		}
	}
	return m
}

// allTo returns the transitions of a state in which every letter leads to target.
func allTo(target, letters int) []int { return slices.Repeat([]int{target}, letters) }

// opposite returns a machine for the values that m does not match.
func (a alphabet) opposite(m machine) machine {
	anything := len(m)
	var flipped machine
	for _, s := range m {
		next := slices.Clone(s.next)
		for letter, to := range next {
			if to == dead {
				next[letter] = anything
			}
		}
		flipped = append(flipped, state{accepts: !s.accepts, next: next})
	}
	return append(flipped, state{accepts: true, next: allTo(anything, len(a))})
}

// A network is a non-deterministic automaton: machines side by side, with jumps between
// their states that read nothing. It starts in its first state.
type network struct {
	states []state
	jumps  [][]int
}

// addState adds a state that does not accept, and returns its number.
func (n *network) addState() int {
	n.states = append(n.states, state{})
	n.jumps = append(n.jumps, nil)
	return len(n.states) - 1
}

func (n *network) jump(from, to int) { n.jumps[from] = append(n.jumps[from], to) }

// connect adds a copy of m, which starts at from and goes on at to once it has matched.
func (n *network) connect(from int, m machine, to int) {
	offset := len(n.states)
	n.jump(from, offset)
	for _, s := range m {
		copied := n.addState()
		next := slices.Clone(s.next)
		for letter, target := range next {
			if target != dead {
				next[letter] += offset
			}
		}
		n.states[copied].next = next
		if s.accepts {
			n.jump(copied, to)
		}
	}
}

// followJumps returns the states that matter among those which jumps lead to: those that read or accept.
func (n *network) followJumps(pending []int) []int {
	var reached []int
	for len(pending) > 0 {
		at := pending[0]
		pending = pending[1:]
		if i, known := slices.BinarySearch(reached, at); !known {
			reached = slices.Insert(reached, i, at)
			pending = append(pending, n.jumps[at]...)
		}
	}
	return slices.DeleteFunc(reached, func(at int) bool { return n.states[at].next == nil && !n.states[at].accepts })
}

// determinize makes a state for each set of the network's states that some value reaches.
func (n *network) determinize(letters int) (machine, error) {
	sets := [][]int{n.followJumps([]int{0})}
	numbers := map[string]int{key(sets[0]): 0}
	var m machine
	for len(m) < len(sets) {
		if len(sets) > maxStates {
			return nil, ErrTooComplex
		}
		set := sets[len(m)]
		s := state{
			accepts: slices.ContainsFunc(set, func(at int) bool { return n.states[at].accepts }),
			next:    allTo(dead, letters),
		}
		for letter := range letters {
			target := n.followJumps(n.step(set, letter))
			if len(target) == 0 {
				continue
			}
			number, known := numbers[key(target)]
			if !known {
				number = len(sets)
				numbers[key(target)] = number
				sets = append(sets, target)
			}
			s.next[letter] = number
		}
		m = append(m, s)
	}
	return m, nil
}

func (n *network) step(set []int, letter int) []int {
	var moved []int
	for _, at := range set {
		next := n.states[at].next
		if next != nil && next[letter] != dead {
			moved = append(moved, next[letter])
		}
	}
	return moved
}

// key encodes a list of numbers as a map key.
func key(numbers []int) string {
	var bytes []byte
	for _, n := range numbers {
		bytes = binary.AppendVarint(bytes, int64(n))
	}
	return string(bytes)
}

// minimize merges the states that no value tells apart. It starts with all in one group,
// and splits groups by where their members lead until nothing changes.
func minimize(m machine) machine {
	groupOf := make([]int, len(m))
	// Two states stay in one group if their signatures are equal.
	var signature []int
	groups := 1
	for {
		numbers := map[string]int{}
		split := make([]int, len(m))
		for i, s := range m {
			signature = append(signature[:0], groupOf[i])
			if s.accepts {
				signature = append(signature, dead) // no letter has this number, so it marks an accepting state
			}
			for letter, to := range s.next {
				if to != dead {
					signature = append(signature, letter, groupOf[to])
				}
			}
			name := key(signature)
			number, known := numbers[name]
			if !known {
				number = len(numbers)
				numbers[name] = number
			}
			split[i] = number
		}
		if len(numbers) == groups {
			return merge(m, split)
		}
		groups = len(numbers)
		groupOf = split
	}
}

// merge returns a machine with one state for each group. The groups are numbered in the
// order of their first members.
func merge(m machine, groupOf []int) machine {
	var merged machine
	for i, s := range m {
		if groupOf[i] < len(merged) {
			continue
		}
		next := slices.Clone(s.next)
		for letter, to := range next {
			if to != dead {
				next[letter] = groupOf[to]
			}
		}
		merged = append(merged, state{accepts: s.accepts, next: next})
	}
	return merged
}
