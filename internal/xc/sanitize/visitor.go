package sanitize

import (
	"encoding/base64"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	// maxParams bounds the work on a query; the rest counts as the last one's value.
	maxParams = 100
	// maxNesting is how many encodings deep a value is searched.
	maxNesting = 4
	// maxValue is the longest value that is searched. A longer one is masked.
	maxValue = 8 << 10
)

var (
	inputName   = regexp.MustCompile(`^[\pL\d_.\[\]$:/@*+ -]+$`)
	leadingWord = regexp.MustCompile(`^[_.]*(?:[A-Z]?[a-z]{2,})+[_.\[]`)
	// escape is one character as a URL or a JSON string writes it.
	escape    = regexp.MustCompile(`%[[:xdigit:]]{2}|[%\\]u[[:xdigit:]]{4}|\\["\\/]`)
	base64Run = regexp.MustCompile(`[\w+/-]{12,}`)
	// member finds the names in a value that has members of its own, in any notation.
	member = regexp.MustCompile(`([\w.-]+)[\]"']*\s*[=:>]`)
)

// Name returns the name of a parameter, header or cookie, or the mask if it is
// really a value: a visitor can send anything in a name's place.
func Name(name string) string {
	plain := unescape(name)
	// Applications do put a hash behind a word, as in wordpress_logged_in_5c01....
	isToken := random(plain) && !leadingWord.MatchString(plain)
	const maxName = 128
	isName := inputName.MatchString(plain) && utf8.RuneCountInString(plain) <= maxName
	if name != "" && (isToken || !isName || email.MatchString(plain)) {
		return secret.Mask
	}
	return name
}

// Names returns a query string without its values.
func Names(query string) string {
	return eachValue(query, func(_, _ string) string { return secret.Mask })
}

// Query returns a query string with its values, except those that are secret by
// name or by a pattern.
func Query(query string) string {
	return eachValue(query, func(name, value string) string {
		if Credential(unescape(name)) {
			return secret.Mask
		}
		return Value(value)
	})
}

func eachValue(query string, show func(name, value string) string) string {
	params := strings.SplitN(query, "&", maxParams)
	for i, param := range params {
		name, value, _ := strings.Cut(param, "=")
		switch {
		case param == "", param == name+"=" && kindOf(name, "") == Literal && Name(name) == name:
			// Nothing, or a harmless name with an empty value, stays as it is.
		case strings.Trim(value, "=") == "": // a value on its own, perhaps with base64's padding
			params[i] = show("", param)
		default:
			params[i] = Name(name) + "=" + show(name, value)
		}
	}
	return strings.Join(params, "&")
}

// Value returns what a visitor entered, or the mask if any of it is secret by a pattern
// or by a name inside it, under whatever encodings.
func Value(value string) string {
	if len(value) > maxValue || concealsSecret(value, maxNesting) {
		return secret.Mask
	}
	return value
}

func concealsSecret(s string, depth int) bool {
	// Card numbers are looked for only once escapes are decoded: the digits of %20 would join the number.
	if Secrets(s) != s || holdsTokenPath(s) || (!escape.MatchString(s) && holdsCard(s)) {
		return true
	}
	for _, m := range member.FindAllStringSubmatch(s, -1) {
		if Credential(m[1]) {
			return true
		}
	}
	inner := decodings(s)
	if depth == 0 {
		return len(inner) > 0
	}
	return slices.ContainsFunc(inner, func(plain string) bool { return concealsSecret(plain, depth-1) })
}

// holdsTokenPath reports whether s has a path with a random segment.
func holdsTokenPath(s string) bool {
	for _, path := range pathsIn(s) {
		if slices.ContainsFunc(strings.Split(path, "/"), random) {
			return true
		}
	}
	return false
}

// decodings undoes one layer of encoding: the escapes in s or, if it has none, each run of base64.
func decodings(s string) []string {
	plain := html.UnescapeString(escape.ReplaceAllStringFunc(s, func(e string) string {
		if code, err := strconv.ParseUint(strings.TrimLeft(e, `%\u`), 16, 16); err == nil {
			return string(rune(code))
		}
		return e[1:]
	}))
	if plain != s {
		return []string{plain}
	}
	var texts []string
	for _, run := range base64Run.FindAllString(s, -1) {
		data, _ := base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_").Replace(run)) // if the run was cut short, the part that decodes is enough
		if utf8.Valid(data) {
			texts = append(texts, string(data))
		}
	}
	return texts
}

var digitRun = regexp.MustCompile(`\d(?:[ +-]?\d){12,18}`)

// holdsCard reports whether s has a number with a payment card's length and check
// digit (the Luhn algorithm).
func holdsCard(s string) bool {
	return slices.ContainsFunc(digitRun.FindAllString(s, -1), func(number string) bool {
		sum := 0
		digits := slices.DeleteFunc([]byte(number), func(c byte) bool { return c < '0' })
		slices.Reverse(digits)
		for i, c := range digits {
			d := int(c-'0') * (1 + i%2)
			sum += d/10 + d%10
		}
		return sum%10 == 0
	})
}

// Shape returns s with every letter as "a" and every digit as "9". Spaces and ASCII
// punctuation stay, and anything else is "?".
func Shape(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsLetter(r):
			return 'a'
		case unicode.IsDigit(r):
			return '9'
		case r < utf8.RuneSelf && unicode.IsPrint(r):
			return r
		}
		return '?'
	}, s)
}
