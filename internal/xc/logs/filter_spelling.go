package logs

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

// spellSource is [spell] for an expression that has yet to be parsed.
func spellSource(source string) ([]string, bool) {
	tree, err := lucene.Parse(source)
	if err != nil {
		return nil, false
	}
	return spell(tree)
}

// spell returns the texts that an expression stands for, with its wildcards left in: for
// /(a|b).* they are "/a" and "/b", each followed by [wildcard]. It fails
// if there are more than maxTexts, or if the expression repeats particular letters or digits.
func spell(tree *syntax.Regexp) ([]string, bool) {
	var texts []string
	switch tree.Op {
	case syntax.OpLiteral:
		texts = []string{spellLiteral(tree)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		texts = []string{wildcard}
	case syntax.OpCharClass:
		texts = spellClass(tree.Rune)
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		repeated, ok := spell(tree.Sub[0])
		return []string{wildcard}, ok && !wordInText.MatchString(strings.Join(repeated, ""))
	case syntax.OpConcat:
		return spellSequence(tree.Sub)
	case syntax.OpQuest, syntax.OpAlternate, syntax.OpCapture:
		for _, choice := range tree.Sub {
			more, ok := spell(choice)
			if !ok {
				return nil, false
			}
			texts = append(texts, more...)
		}
		if tree.Op == syntax.OpQuest {
			texts = append(texts, "")
		}
	default:
		texts = []string{""}
	}
	return texts, len(texts) <= maxTexts
}

func spellLiteral(tree *syntax.Regexp) string {
	if tree.Flags&syntax.FoldCase != 0 {
		return strings.ToLower(string(tree.Rune))
	}
	return string(tree.Rune)
}

func spellSequence(items []*syntax.Regexp) ([]string, bool) {
	texts := []string{""}
	for _, item := range items {
		endings, ok := spell(item)
		if !ok || len(texts)*len(endings) > maxTexts {
			return nil, false
		}
		var longer []string
		for _, start := range texts {
			for _, ending := range endings {
				longer = append(longer, start+ending)
			}
		}
		texts = longer
	}
	return texts, true
}

// spellClass returns a wildcard for a class such as [^/] or [0-9a-f], which has all or none of
// each kind of character. Any other class picks some out, and stands for each of them.
func spellClass(ranges []rune) []string {
	has := func(r rune) bool {
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] <= r && r <= pair[1] {
				return true
			}
		}
		return false
	}
	var members []string
	picksSome := false
	for _, kind := range []string{"0123456789", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz", "GHIJKLMNOPQRSTUVWXYZ"} {
		for _, r := range kind {
			picksSome = picksSome || has(r) != has(rune(kind[0]))
			if has(r) {
				members = appendNew(members, string(unicode.ToLower(r)))
			}
		}
	}
	switch {
	case len(members) == 0:
		return []string{separator}
	case !picksSome:
		return []string{wildcard}
	}
	return append(members, otherMembers(ranges)...)
}

// otherMembers returns a separator if a class has more than letters and digits.
func otherMembers(ranges []rune) []string {
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], unicode.MaxASCII); r++ {
			if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				return []string{separator}
			}
		}
	}
	return nil
}
