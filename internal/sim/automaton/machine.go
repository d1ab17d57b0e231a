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
	operands := make([]machine, len(tree.operands))
	for i, operand := range tree.operands {
		m, err := a.build(operand)
		if err != nil {
			return nil, err
		}
		operands[i] = m
	}
	var n network
	switch tree.operator {
	case characters:
		return a.oneOf(tree), nil
	case complement:
		return minimize(a.opposite(operands[0])), nil
	case intersection: // what is in neither complement
		n.addChoices([]machine{a.opposite(operands[0]), a.opposite(operands[1])})
	case union:
		n.addChoices(operands)
	case sequence:
		n.addSequence(operands, len(operands))
	case repetition:
		if max(tree.least, tree.most)*(len(operands[0])-1) > maxStates {
			return nil, ErrTooComplex
		}
		if tree.most == unbounded && !slices.ContainsFunc(operands[0], func(s state) bool { return s.accepts }) {
			return operands[0], nil // to Lucene, no repeat of nothing is the empty string
		}
		n.addRepetition(operands[0], tree.least, tree.most)
	}
	m, err := n.determinize(len(a))
	if err != nil {
		return nil, err
	}
	if tree.operator == intersection {
		m = a.opposite(m)
	}
	return minimize(m), nil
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

func (n *network) addState(accepts bool) int {
	n.states = append(n.states, state{accepts: accepts})
	n.jumps = append(n.jumps, nil)
	return len(n.states) - 1
}

func (n *network) jump(from, to int) { n.jumps[from] = append(n.jumps[from], to) }

// connect adds a copy of m, which starts at from and goes on at to once it has matched.
func (n *network) connect(from int, m machine, to int) {
	offset := len(n.states)
	n.jump(from, offset)
	for _, s := range m {
		copied := n.addState(false)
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

func (n *network) addChoices(choices []machine) {
	start := n.addState(false)
	end := n.addState(true)
	for _, m := range choices {
		n.connect(start, m, end)
	}
}

// addSequence adds machines of which the first few are required, and returns the last state.
func (n *network) addSequence(items []machine, required int) int {
	at := n.addState(required == 0)
	for i, m := range items {
		next := n.addState(i+1 >= required)
		n.connect(at, m, next)
		at = next
	}
	return at
}

func (n *network) addRepetition(m machine, least, most int) {
	if most != unbounded {
		n.addSequence(slices.Repeat([]machine{m}, most), least)
		return
	}
	end := n.addSequence(slices.Repeat([]machine{m}, least), least)
	n.connect(end, m, end)
}

// reach returns the states that matter among those which jumps lead to: those that read or accept.
func (n *network) reach(pending []int) []int {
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
	sets := [][]int{n.reach([]int{0})}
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
			target := n.reach(n.step(set, letter))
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
		if next := n.states[at].next; next != nil && next[letter] != dead {
			moved = append(moved, next[letter])
		}
	}
	return moved
}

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
	for groups := 1; ; {
		numbers := map[string]int{}
		split := make([]int, len(m))
		var merged machine
		for i, s := range m {
			byGroup := state{accepts: s.accepts, next: slices.Clone(s.next)}
			signature := []int{groupOf[i]}
			if s.accepts {
				signature = append(signature, dead)
			}
			for letter, to := range s.next {
				if to != dead {
					byGroup.next[letter] = groupOf[to]
					signature = append(signature, letter, groupOf[to])
				}
			}
			number, known := numbers[key(signature)]
			if !known {
				number = len(merged)
				numbers[key(signature)] = number
				merged = append(merged, byGroup)
			}
			split[i] = number
		}
		if len(merged) == groups {
			return merged
		}
		groups = len(merged)
		groupOf = split
	}
}
