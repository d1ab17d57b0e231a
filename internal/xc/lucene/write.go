package lucene

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// operators are the characters with a meaning in either dialect. Between brackets they have none.
const operators = ".+*?()|{}[]$#@&<>~"

// A writer prints a syntax tree, and notes what it could not print faithfully.
type writer struct {
	// asciiOnly says that the source is all ASCII, so only the ASCII forms of its letters are written.
	asciiOnly bool

	// matchesMore says that the result matches some values that the source does not.
	matchesMore bool
	// anchored says that the source has an anchor, such as ^ or \b, which was left out.
	anchored bool
}

func (w *writer) write(tree *syntax.Regexp) string {
	switch tree.Op {
	case syntax.OpEmptyMatch:
		return "()"
	case syntax.OpLiteral:
		return w.literal(tree)
	case syntax.OpCharClass:
		return w.class(tree.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpNoMatch:
		return w.anyNonWord()
	case syntax.OpCapture:
		return w.write(tree.Sub[0])
	case syntax.OpStar:
		return w.operand(tree.Sub[0]) + "*"
	case syntax.OpPlus:
		return w.operand(tree.Sub[0]) + "+"
	case syntax.OpQuest:
		return w.operand(tree.Sub[0]) + "?"
	case syntax.OpRepeat:
		return w.operand(tree.Sub[0]) + bounds(tree.Min, tree.Max)
	case syntax.OpConcat:
		return w.sequence(tree.Sub)
	case syntax.OpAlternate:
		return w.alternatives(tree.Sub)
	default:
		w.anchored = true
		return ""
	}
}

func bounds(least, most int) string {
	switch {
	case most < 0:
		return fmt.Sprintf("{%d,}", least)
	case most == least:
		return fmt.Sprintf("{%d}", least)
	}
	return fmt.Sprintf("{%d,%d}", least, most)
}

// operand writes what a repeat applies to, in parentheses unless it is one character.
func (w *writer) operand(tree *syntax.Regexp) string {
	oneLetter := tree.Op == syntax.OpLiteral && len(tree.Rune) == 1
	if oneLetter || tree.Op == syntax.OpCharClass || tree.Op == syntax.OpAnyChar {
		return w.write(tree)
	}
	return "(" + w.write(tree) + ")"
}

func (w *writer) sequence(items []*syntax.Regexp) string {
	var b strings.Builder
	for _, item := range items {
		for item.Op == syntax.OpCapture {
			item = item.Sub[0]
		}
		if item.Op == syntax.OpAlternate {
			b.WriteString("(" + w.write(item) + ")")
		} else {
			b.WriteString(w.write(item))
		}
	}
	return b.String()
}

func (w *writer) alternatives(choices []*syntax.Regexp) string {
	texts := make([]string, len(choices))
	for i, choice := range choices {
		texts[i] = w.write(choice)
	}
	return strings.Join(texts, "|")
}

// anyNonWord stands in for a character that cannot be written. None of those is a letter or a digit.
func (w *writer) anyNonWord() string {
	w.matchesMore = true
	return NotInWord
}

// largerClass stands in for a class that cannot be written.
func (w *writer) largerClass(ranges []rune) string {
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], unicode.MaxASCII); r++ {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				w.matchesMore = true
				return "."
			}
		}
	}
	return w.anyNonWord()
}

func (w *writer) literal(tree *syntax.Regexp) string {
	var b strings.Builder
	for _, r := range tree.Rune {
		cases := string(r)
		if tree.Flags&syntax.FoldCase != 0 {
			cases = w.allCases(r)
		}
		switch {
		case !Sendable(r) || r == '^': // ^ is an operator only in Go, and "[^]" cannot quote it
			b.WriteString(w.anyNonWord())
		case cases != string(r) || strings.ContainsRune(operators, r):
			b.WriteString("[" + cases + "]")
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// allCases returns every form of a letter, since Lucene has no flag to ignore case. Some have
// more than two, such as σ, ς and Σ. So do k and s, but most queries would then depend on how
// XC reads other alphabets, for the sake of the Kelvin sign and the long s.
func (w *writer) allCases(letter rune) string {
	forms := []rune{letter}
	for r := unicode.SimpleFold(letter); r != letter; r = unicode.SimpleFold(r) {
		if Sendable(r) && (r <= unicode.MaxASCII || letter > unicode.MaxASCII || !w.asciiOnly) {
			forms = append(forms, r)
		}
	}
	slices.Sort(forms)
	slices.Reverse(forms) // small letters first
	return string(forms)
}

// class writes a set of characters, given as the first and last of each of its ranges.
func (w *writer) class(ranges []rune) string {
	opening := "["
	listed := ranges
	if len(ranges) > 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		opening = "[^"
		listed = complement(ranges)
		if len(listed) == 0 {
			return "."
		}
	}
	members, ok := classMembers(listed)
	if !ok {
		return w.largerClass(ranges)
	}
	return opening + members + "]"
}

// complement returns the ranges between those of a set that ends with the last character.
func complement(ranges []rune) []rune {
	var gaps []rune
	next := rune(0)
	for pair := range slices.Chunk(ranges, 2) {
		if pair[0] > next {
			gaps = append(gaps, next, pair[0]-1)
		}
		next = pair[1] + 1
	}
	return gaps
}

// classMembers returns what stands between a class's brackets, if it can be written without
// an escape. Three characters are plain only in certain places: - and ] first, and ^ later.
func classMembers(ranges []rune) (members string, ok bool) {
	var first, middle, last string
	setAside := func(r rune) bool {
		switch r {
		case '-', ']':
			first += string(r)
		case '^':
			last = "^"
		default:
			return false
		}
		return true
	}
	for pair := range slices.Chunk(ranges, 2) {
		low := pair[0]
		high := pair[1]
		for low <= high && setAside(low) {
			low++
		}
		for low <= high && setAside(high) {
			high--
		}
		switch {
		case low > high:
		case !Sendable(low) || !Sendable(high):
			return "", false
		case low == high:
			middle += string(low)
		case low+1 == high:
			middle += string(low) + string(high)
		default:
			middle += string(low) + "-" + string(high)
		}
	}
	needFirstPlace := len(first)
	if needFirstPlace > 1 || first+middle == "" {
		return "", false
	}
	return first + middle + last, true
}
