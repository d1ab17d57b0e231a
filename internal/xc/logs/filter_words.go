package logs

// XC compares a filter with the whole of a path or user agent, masked parts included, and says
// how many records pass. A caller who could ask for "/reset/a", then "/reset/a3", would read a
// token off the totals. So these filters have one rule:
//
//	Text must be whole words, or parts of words that have at least four letters and no digit.
//
// A word is a run of letters and digits. It is whole if no wildcard touches it. A token can
// then only be guessed whole, or four letters at a time: 456,976 guesses for the first four.

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	// minLetters is the length of the shortest part of a word.
	minLetters = 4

	// These two keep one call from making many guesses. maxTexts counts the alternatives of
	// its expressions. maxGuesses counts its parts of words: one of four letters is a whole
	// guess, and each further letter makes it 26 times less likely to be in a token.
	maxTexts   = 50
	maxGuesses = 1.25

	// In the texts that an expression spells, wildcard stands for anything that may be a
	// letter or digit, and separator for any one other character.
	wildcard  = "\x00"
	separator = "\x01"
)

var (
	// commonParts are parts of words that people often search for. They are allowed although
	// they break the rule, because they are too few to spell out a token.
	commonParts = regexp.MustCompile(`^(api|bot|php|sql|curl|wget|java|jndi|log4j|oauth2|v\d)$`)
	// commonEdges are allowed too, but only at the start or the end of a word.
	commonEdges = strings.Fields(`v wp js go app asp aws bak bin cgi css dev env etc exe faq gif git gz ico img
		ini jpg jsp key log old pdf png ssh svg svn tar tmp txt web xml yml zip html json`)

	// wordInText matches a word, with any wildcard that touches it.
	wordInText = regexp.MustCompile(`(\x00?)([\pL\d]+)(\x00?)`)
	firstWord  = regexp.MustCompile(`^[\pL\d]+`)
	lastWord   = regexp.MustCompile(`[\pL\d]+$`)
	wildcards  = regexp.MustCompile(`\x00+`)
	escape     = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// checkWords refuses the conditions of one call if they break the rule at the top of this file.
func checkWords(conditions []condition) error {
	var all guesses
	for _, c := range conditions {
		if !c.fromCaller || !c.field.hasMasks() {
			continue
		}
		for _, p := range c.patterns {
			if !p.regex {
				continue // one whole value, in which nothing is masked
			}
			if err := all.addExpression(c, p.text); err != nil {
				return err
			}
		}
		//guard:filter-guesses all.tooMany() => false
		if all.tooMany() {
			return fault.Invalid("the filters on path and user_agent have so many short alternatives that they could spell out a masked token").
				Then("ask for each alternative in a call of its own, or list whole values with op in")
		}
	}
	return nil
}

// guesses are what one call could learn about a token.
type guesses struct {
	texts int
	parts []string
}

func (g *guesses) tooMany() bool {
	const letters = 26
	total := 0.0
	for _, part := range g.parts {
		total += math.Pow(letters, float64(minLetters-len(part)))
	}
	return g.texts > maxTexts || total > maxGuesses
}

func (g *guesses) addExpression(c condition, source string) error {
	texts, ok := spellSource(source)
	if !ok {
		return fault.Invalid("the filter on %s repeats or varies letters and digits so freely that it could spell out a masked token", c.field.name).
			Then("write at most %d alternatives, and repeat only wildcards such as .* [^/]+ [0-9]+ [a-z]+", maxTexts)
	}
	for _, text := range texts {
		//guard:filter-words short != "" => false
		if short := g.addText(text); short != "" {
			return fault.Invalid("text in a filter on %s must be whole words, or parts of at least four letters and no digit, and %q is neither", c.field.name, short).
				Then("use op %s with value %s", c.regexOp(), asWholeWords(texts))
		}
	}
	return nil
}

// addText counts the guesses of one text. It returns the first part that breaks the rule, or "".
func (g *guesses) addText(text string) string {
	g.texts++
	for _, part := range partsOfWords(text) {
		if !part.allowed() {
			return part.letters
		}
		if !part.harmless() {
			g.parts = appendNew(g.parts, part.letters)
		}
	}
	return ""
}

// A wordPart is a run of letters and digits that a wildcard touches.
type wordPart struct {
	// letters are in lower case.
	letters string
	// inside says that wildcards touch both of its ends.
	inside bool
}

func partsOfWords(text string) []wordPart {
	text = escape.ReplaceAllString(text, separator)
	text = strings.ReplaceAll(text, wildcard, wildcard+wildcard) // one for the word on each side
	var parts []wordPart
	for _, m := range wordInText.FindAllStringSubmatch(text, -1) {
		openBefore := m[1] != ""
		openAfter := m[3] != ""
		if openBefore || openAfter {
			parts = append(parts, wordPart{letters: strings.ToLower(m[2]), inside: openBefore && openAfter})
		}
	}
	return parts
}

// harmless reports whether the part is common, or has a letter that no token has.
func (p wordPart) harmless() bool {
	foreign := strings.ContainsFunc(p.letters, func(r rune) bool { return r > unicode.MaxASCII })
	return foreign || commonParts.MatchString(p.letters) || (!p.inside && slices.Contains(commonEdges, p.letters))
}

func (p wordPart) allowed() bool {
	return p.harmless() || (len(p.letters) >= minLetters && !strings.ContainsFunc(p.letters, unicode.IsDigit))
}

// asWholeWords returns an expression like the one that spelt texts, in which every word is whole.
func asWholeWords(texts []string) string {
	const notInWord = lucene.NotInWord
	var alternatives []string
	for _, text := range texts {
		pieces := strings.Split(wildcards.ReplaceAllString(text, wildcard), wildcard)
		var b strings.Builder
		b.WriteString(quoteWords(pieces[0]))
		for i, piece := range pieces[1:] {
			wordBefore := lastWord.MatchString(pieces[i])
			wordAfter := firstWord.MatchString(piece)
			switch {
			case wordBefore && wordAfter:
				b.WriteString(notInWord + "(.*" + notInWord + ")?")
			case wordBefore:
				b.WriteString("(" + notInWord + ".*)?")
			case wordAfter:
				b.WriteString("(.*" + notInWord + ")?")
			default:
				b.WriteString(".*")
			}
			b.WriteString(quoteWords(piece))
		}
		alternatives = appendNew(alternatives, b.String())
	}
	return "(?i)" + strings.Join(alternatives, "|")
}

// quoteWords is [quote] for a text whose words must stay whole.
func quoteWords(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unsendable(r) || r == '^' {
			b.WriteString(lucene.NotInWord)
		} else {
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return b.String()
}

// beforeTokens shortens the beginnings of paths until they hold no token and keep the rule.
// It is for the server's own searches, whose beginnings come from a plan.
func beforeTokens(beginnings []string) []string {
	shortened := make([]string, len(beginnings))
	var all guesses
	for i, beginning := range beginnings {
		beginning, _, _ = strings.Cut(sanitize.Path(beginning), secret.Mask)
		if all.addText(beginning+wildcard) != "" {
			beginning = lastWord.ReplaceAllString(beginning, "")
		}
		shortened[i] = beginning
	}
	if all.tooMany() {
		for i, beginning := range shortened {
			shortened[i] = lastWord.ReplaceAllString(beginning, "")
		}
	}
	return shortened
}
