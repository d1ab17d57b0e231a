package automaton

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type operator int

const (
	characters operator = iota // one character of ranges
	sequence                   // the operands in turn; with none, the empty string
	union                      // any operand; with none, nothing
	complement                 // all that the operand does not match
	repetition                 // the operand, from least to most times
)

const unbounded = -1

// A node is a parsed expression.
type node struct {
	operator    operator
	operands    []node
	ranges      []charRange
	negated     bool
	least, most int
}

type charRange struct{ first, last rune }

func between(first, last rune) node {
	return node{operator: characters, ranges: []charRange{{first, last}}}
}

func repeated(operand node, least, most int) node {
	return node{operator: repetition, operands: []node{operand}, least: least, most: most}
}

func text(s string) node {
	n := node{operator: sequence}
	for _, r := range s {
		n.operands = append(n.operands, between(r, r))
	}
	return n
}

// A parser follows the grammar of Lucene's RegExp class, with all optional operators on.
// After the first error it reads nothing more.
type parser struct {
	rest []rune
	err  error
}

func parse(expression string) (node, error) {
	if expression == "" {
		return text(""), nil
	}
	p := parser{rest: []rune(expression)}
	n := p.union()
	if len(p.rest) > 0 {
		p.fail("end-of-string expected")
	}
	return n, p.err
}

func (p *parser) fail(message string) {
	if p.err == nil {
		p.err = errors.New(message)
	}
	p.rest = nil
}

func (p *parser) nextIsOneOf(chars string) bool {
	return len(p.rest) > 0 && strings.ContainsRune(chars, p.rest[0])
}

func (p *parser) accept(r rune) bool {
	if !p.nextIsOneOf(string(r)) {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) expect(r rune) {
	if !p.accept(r) {
		p.fail(fmt.Sprintf("expected %q", r))
	}
}

// upTo returns the text before the next end, and passes over both.
func (p *parser) upTo(end rune) string {
	i := slices.Index(p.rest, end)
	if i < 0 {
		p.fail(fmt.Sprintf("expected %q", end))
		return ""
	}
	before := string(p.rest[:i])
	p.rest = p.rest[i+1:]
	return before
}

func (p *parser) union() node {
	operands := []node{p.intersection()}
	for p.accept('|') {
		operands = append(operands, p.intersection())
	}
	return joined(union, operands)
}

func (p *parser) intersection() node {
	left := p.sequence()
	if !p.accept('&') {
		return left
	}
	// By De Morgan's law, a&b is ~(~a|~b).
	return not(joined(union, []node{not(left), not(p.intersection())}))
}

func not(n node) node { return node{operator: complement, operands: []node{n}} }

// sequence always reads one item, so the | of "a||b" and the ? of "(?i)" are characters.
func (p *parser) sequence() node {
	operands := []node{p.repetition()}
	for len(p.rest) > 0 && !p.nextIsOneOf(")|&") {
		operands = append(operands, p.repetition())
	}
	return joined(sequence, operands)
}

func joined(op operator, operands []node) node {
	if len(operands) == 1 {
		return operands[0]
	}
	return node{operator: op, operands: operands}
}

func (p *parser) repetition() node {
	n := p.complement()
	for {
		switch {
		case p.accept('?'):
			n = repeated(n, 0, 1)
		case p.accept('*'):
			n = repeated(n, 0, unbounded)
		case p.accept('+'):
			n = repeated(n, 1, unbounded)
		case p.accept('{'):
			least, most := p.bounds()
			n = repeated(n, least, most)
		default:
			return n
		}
	}
}

func (p *parser) bounds() (least, most int) {
	first, second, hasComma := strings.Cut(p.upTo('}'), ",")
	least = p.number(first)
	switch {
	case !hasComma:
		return least, least
	case second == "":
		return least, unbounded
	}
	return least, p.number(second)
}

func (p *parser) number(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		p.fail("integer expected")
	}
	return int(n)
}

func (p *parser) complement() node {
	if p.accept('~') {
		return not(p.complement())
	}
	if p.accept('[') {
		return p.class()
	}
	return p.simple()
}

// class always reads one member, so the first ] of "[]]" is a character.
func (p *parser) class() node {
	negated := p.accept('^')
	ranges := []charRange{p.member()}
	for len(p.rest) > 0 && !p.nextIsOneOf("]") {
		ranges = append(ranges, p.member())
	}
	p.expect(']')
	return node{operator: characters, ranges: ranges, negated: negated}
}

func (p *parser) member() charRange {
	first := p.character()
	last := first
	if p.accept('-') {
		last = p.character()
	}
	if first > last {
		p.fail("invalid range")
	}
	return charRange{first, last}
}

// character reads one, perhaps after a backslash. Lucene 8 has no classes such as \d.
func (p *parser) character() rune {
	p.accept('\\')
	if len(p.rest) == 0 {
		p.fail("unexpected end-of-string")
		return 0
	}
	r := p.rest[0]
	p.rest = p.rest[1:]
	return r
}

func (p *parser) simple() node {
	switch {
	case p.accept('.'):
		return between(0, unicode.MaxRune)
	case p.accept('#'):
		return node{operator: union}
	case p.accept('@'):
		return repeated(between(0, unicode.MaxRune), 0, unbounded)
	case p.accept('"'):
		return text(p.upTo('"'))
	case p.accept('<'):
		return p.interval(p.upTo('>'))
	case p.accept('('):
		if p.accept(')') {
			return text("")
		}
		n := p.union()
		p.expect(')')
		return n
	}
	r := p.character()
	return between(r, r)
}

// interval reads the inside of <1-100>. If both ends have the same number of digits, as in
// <001-100>, a number must have that many too.
func (p *parser) interval(inside string) node {
	from, to, _ := strings.Cut(inside, "-")
	a := p.number(from)
	b := p.number(to)
	low := min(a, b)
	high := max(a, b)
	if len(from) == len(to) {
		return numbers(fmt.Sprintf("%0*d", len(from), low), fmt.Sprintf("%0*d", len(from), high))
	}
	byLength := node{operator: union}
	for start := low; start <= high; {
		nines, _ := strconv.Atoi(strings.Repeat("9", len(strconv.Itoa(start))))
		end := min(nines, high)
		byLength.operands = append(byLength.operands, numbers(strconv.Itoa(start), strconv.Itoa(end)))
		start = end + 1
	}
	return node{operator: sequence, operands: []node{repeated(between('0', '0'), 0, unbounded), byLength}}
}

// numbers matches those from low to high, which have the same number of digits.
func numbers(low, high string) node {
	zeros := strings.Repeat("0", len(low))
	nines := strings.Repeat("9", len(low))
	if low == zeros && high == nines {
		return repeated(between('0', '9'), len(low), len(low))
	}
	choices := node{operator: union}
	for digit := low[0]; digit <= high[0]; digit++ {
		from := zeros[1:]
		to := nines[1:]
		if digit == low[0] {
			from = low[1:]
		}
		if digit == high[0] {
			to = high[1:]
		}
		choices.operands = append(choices.operands, node{operator: sequence, operands: []node{text(string(digit)), numbers(from, to)}})
	}
	return choices
}
