package logs

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// anySegment matches one segment of a path.
const anySegment = "[^/]*"

// A pattern is what a field's value is compared with: one exact value, or a regular
// expression in Go's syntax that must match the whole value.
type pattern struct {
	text  string
	regex bool
}

func literal(text string) pattern    { return pattern{text: text} }
func expression(text string) pattern { return pattern{text: text, regex: true} }

// expression returns the pattern as a regular expression.
func (p pattern) expression() string {
	if p.regex {
		return p.text
	}
	return regexp.QuoteMeta(p.text)
}

func unsendable(r rune) bool { return !lucene.Sendable(r) }

// approximate returns a pattern that matches value, and that can always be sent. It also
// matches other values if this one is long or has a character that cannot be sent.
func approximate(value string) pattern {
	switch {
	case len(value) <= maxValueBytes && !strings.ContainsFunc(value, unsendable):
		return literal(value)
	case len(value) > alwaysFits:
		return expression(quote(value[:alwaysFits]) + ".*")
	}
	return expression(quote(value))
}

// alwaysFits is how many bytes of any text make an expression that XC takes.
const alwaysFits = 250

// quote returns an expression that matches text. A character that cannot be sent becomes a
// wildcard.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == utf8.RuneError: // a part of a character
			b.WriteString(".?")
		case unsendable(r) || r == '^':
			b.WriteByte('.')
		default:
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return b.String()
}

// loosely returns an expression for text in any letter case, in which a space also
// matches the underscore of XC's constants.
func loosely(text string) string {
	return "(?i:" + strings.ReplaceAll(regexp.QuoteMeta(text), " ", "[ _]") + ")"
}

// aroundMasks returns the expression for a text as a result shows it. The parts that are
// shown go through write, and masked stands for each mask.
func aroundMasks(text string, write func(string) string, masked string) string {
	return strings.Join(prose.Each(strings.Split(text, secret.Mask), write), masked)
}

// wholePath returns the pattern for one path. A token in the path is replaced by a wildcard, so
// that the token is never sent.
func wholePath(path string) pattern {
	shown := sanitize.Path(path)
	if !strings.Contains(shown, secret.Mask) {
		return literal(path)
	}
	return expression(aroundMasks(shown, regexp.QuoteMeta, anySegment))
}
