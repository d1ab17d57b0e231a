package logs

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether r could end a value early. XC does not say how to escape
// one, so none is ever sent.
//
//guard:query-value r == '"' || =>
func unsafe(r rune) bool { return r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }

// A pattern is the right-hand side of a matcher.
type pattern struct {
	text  string
	regex bool
}

func literal(text string) pattern    { return pattern{text, false} }
func expression(text string) pattern { return pattern{text, true} }

func approximate(value string) pattern {
	switch {
	case len(value) > maxValueBytes:
		return expression(quote(value[:maxValueBytes/4]) + ".*")
	case strings.ContainsFunc(value, unsafe):
		return expression(quote(value))
	}
	return literal(value)
}

func (p pattern) expression() string {
	if p.regex {
		return p.text
	}
	return quote(p.text)
}

func (p pattern) matcher(key string, negated bool) string {
	operator := "="
	switch {
	case p.regex && negated:
		operator = "!~"
	case p.regex:
		operator = "=~"
	case negated:
		operator = "!="
	}
	return key + operator + `"` + p.text + `"`
}

// quote returns an expression for text that has no backslash, and means the same
// in RE2 and in Lucene, either of which XC may use.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == utf8.RuneError:
			b.WriteString(".?")
		case unsafe(r) || strings.ContainsRune("[]^", r):
			b.WriteByte('.')
		case strings.ContainsRune(".+*?()|{}$#@&<>~", r):
			b.WriteString("[" + string(r) + "]")
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// loosely is [quote] in any letter case, and with a space for XC's underscore.
// Lucene has no flag for either.
func loosely(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch small, capital := unicode.ToLower(r), unicode.ToUpper(r); {
		case r == ' ':
			b.WriteString("[ _]")
		case small != capital && r < utf8.RuneSelf:
			b.WriteString("[" + string(small) + string(capital) + "]")
		default:
			b.WriteString(quote(string(r)))
		}
	}
	return b.String()
}
