package logs

import (
	"errors"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const pathField = "path"

var errMaskedPart = errors.New("has a part that results mask, such as a token, a UUID or an e-mail address, which cannot be searched for (" +
	secret.Mask + " in its place stands for any)")

// isVisitorPath reports whether the field is the path of a visitor's request. The audit log also
// has a field "path", for calls to XC's own API, but that one has no convert function.
func (f field) isVisitorPath() bool { return f.name == pathField && f.convert != nil }

func (f field) isUserAgent() bool { return f.name == "user_agent" }

// hasMasks reports whether results may mask a part of the field's values.
func (f field) hasMasks() bool { return f.isVisitorPath() || f.isUserAgent() }

// shown returns a path or a user agent as a result shows it, but never cut short.
func (f field) shown(value string) string {
	if f.isVisitorPath() {
		return sanitize.Path(value)
	}
	return sanitize.Paths(sanitize.Secrets(withoutQueries(value)))
}

// anyMasked returns the expression for whatever one mask may hide.
func (f field) anyMasked() string {
	if f.isVisitorPath() {
		return anySegment
	}
	return ".+"
}

// checkShown refuses a caller's value that has a token, which no query may hold, or that
// asks for something that a path cannot have.
func (f field) checkShown(op Op, value string) error {
	if !f.hasMasks() {
		return nil
	}
	isPart := (op == Prefix || op == Contains) && strings.HasPrefix(value, "/")
	m := pathOfURL.FindStringSubmatch(value)
	if m != nil && f.isVisitorPath() && !isPart {
		value = m[1] // a pasted URL's query is no part of its path
	}
	besideMasks := strings.Trim(strings.ReplaceAll(value, secret.Mask, ""), "/ ")
	switch {
	case f.isVisitorPath() && strings.Contains(value, "?"):
		return errors.New("has a query, which is no part of a path and cannot be searched")
	case f.holdsToken(value):
		return errMaskedPart
	case f.isVisitorPath() && op == Prefix && value != "" && !strings.HasPrefix(value, "/"):
		return errors.New("needs a beginning that starts with / (for a part of a path, use op contains)")
	case op == Contains && strings.Contains(value, secret.Mask) && besideMasks == "":
		return errors.New("has nothing but a mask, which stands for any text")
	}
	return nil
}

// holdsToken reports whether a result would mask some of this text. The name of a
// parameter, as in "jsessionid=", is shown.
func (f field) holdsToken(text string) bool {
	text = strings.TrimSuffix(text, "=")
	return f.shown(text) != text
}

// checkNoToken is [field.checkShown] for the texts in a regular expression.
func (f field) checkNoToken(source string) error {
	// An expression whose texts cannot be listed is refused by another check.
	texts, _ := spellSource(source)
	for _, text := range texts {
		for piece := range strings.SplitSeq(text, wildcard) {
			if f.holdsToken(piece) {
				return errMaskedPart
			}
		}
	}
	return nil
}
