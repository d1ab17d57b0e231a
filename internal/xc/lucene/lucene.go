// Package lucene writes the regular expressions that are sent to XC, whose logs are in
// Elasticsearch and so are searched with Lucene.
//
// Lucene's dialect is not Go's. An expression always matches the whole value, "(?" starts no
// flag, and @ & ~ < > # and " are operators. Elasticsearch also refuses an expression that is
// long or complex. So callers write Go's syntax, and this package translates it. F5 does not
// document the dialect, so the result means the same in both, and has no backslash.
package lucene

import (
	"errors"
	"regexp/syntax"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the most characters that Elasticsearch takes in an expression.
const MaxLength = 1000

// NotInWord matches one character that is no ASCII letter or digit.
const NotInWord = "[^a-zA-Z0-9]"

// The reasons why an expression cannot be translated. Each reads on from "the expression".
var (
	ErrSyntax     = errors.New("is not a valid regular expression")
	ErrAnchor     = errors.New(`has a ^, $ or \b inside it (an expression matches the whole value, so write .* for the rest)`)
	ErrTooLong    = errors.New("is over XC's limit of 1,000 characters (write it shorter, or list the values with op in)")
	ErrTooComplex = errors.New("is too complex for XC (use fewer counted repeats and wildcards)")
)

// An Expression is one that XC takes.
type Expression struct {
	Text string
	// MatchesMore says that the source has a character that cannot be written, and that
	// Text matches others too in its place.
	MatchesMore bool
}

// Sendable reports whether a character can stand between the quotes of a query. XC does not
// say how to escape the others, so they are never sent.
func Sendable(r rune) bool {
	//guard:query-value r != '"' && =>
	return r != '"' && r != '\\' && r != utf8.RuneError && unicode.IsPrint(r)
}

// Parse reads an expression in Go's syntax, in which a dot matches any character.
func Parse(source string) (*syntax.Regexp, error) {
	tree, err := syntax.Parse(source, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, ErrSyntax
	}
	return tree, nil
}

// Translate returns the expression for the values that source matches as a whole.
func Translate(source string) (Expression, error) {
	tree, err := Parse(source)
	if err != nil {
		return Expression{}, err
	}
	w := writer{asciiOnly: utf8.RuneCountInString(source) == len(source)}
	text := w.write(tree)
	switch {
	case w.anchored:
		return Expression{}, ErrAnchor
	case len(text) > MaxLength:
		return Expression{}, ErrTooLong
	case tooComplex(text):
		return Expression{}, ErrTooComplex
	}
	return Expression{Text: text, MatchesMore: w.matchesMore}, nil
}

// Pack translates alternatives into as few expressions as XC takes. A value matches one of
// the alternatives if it matches one of the expressions. Sorted alternatives pack best,
// because neighbours share their common beginning.
func Pack(alternatives []string) ([]Expression, error) {
	return PackBetween("", alternatives, "")
}

// PackBetween is [Pack] for alternatives that all come after one expression and before
// another. Those two are written once. If each alternative had its own ".*", every one
// would double the automaton's states, and only a few would fit.
func PackBetween(before string, alternatives []string, after string) ([]Expression, error) {
	translateAny := func(some []string) (Expression, error) {
		return Translate(before + "(?:(?:" + strings.Join(some, ")|(?:") + "))" + after)
	}
	var packed []Expression
	for len(alternatives) > 0 {
		n := worthTrying(alternatives)
		expression, err := translateAny(alternatives[:n])
		if errors.Is(err, ErrTooLong) || errors.Is(err, ErrTooComplex) {
			n = max(howManyFit(alternatives[:n], translateAny), 1)
			expression, err = translateAny(alternatives[:n])
		}
		if err != nil {
			return nil, err
		}
		packed = append(packed, expression)
		alternatives = alternatives[n:]
	}
	return packed, nil
}

// worthTrying returns how many of the first alternatives might make one expression. Without
// this bound, a long list would be parsed again for each of its expressions.
func worthTrying(alternatives []string) int {
	const bestShrinkage = 16 // how many times shorter a list may get by sharing its beginnings
	length := 0
	for i, alternative := range alternatives {
		length += len(alternative)
		if length > bestShrinkage*MaxLength {
			return i + 1
		}
	}
	return len(alternatives)
}

// howManyFit returns how many of the first alternatives make one expression.
func howManyFit(alternatives []string, translateAny func([]string) (Expression, error)) int {
	return sort.Search(len(alternatives), func(last int) bool {
		_, err := translateAny(alternatives[:last+1])
		return err != nil
	})
}
