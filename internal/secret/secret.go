// Package secret holds credentials in a form that cannot be printed, logged or
// marshalled by accident.
package secret

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
)

// Mask stands wherever a secret was left out.
const Mask = "[masked]"

// A Token is a credential. The zero Token is empty.
type Token struct {
	// reveal is a closure and not a string. When a Token is in an unexported field, fmt
	// skips its Format method, and would print a string.
	reveal func() string
}

// New wraps value, without the white space that comes with pasting it.
func New(value string) Token {
	value = strings.TrimSpace(value)
	return Token{reveal: func() string { return value }}
}

// Reveal returns the credential itself.
func (t Token) Reveal() string {
	if t.reveal == nil {
		return ""
	}
	return t.reveal()
}

// Empty reports whether there is no credential.
func (t Token) Empty() bool { return t.Reveal() == "" }

// Format prints the mask for every verb.
func (Token) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Mask) }

// LogValue logs the mask.
func (Token) LogValue() slog.Value { return slog.StringValue(Mask) }

// MarshalText marshals the mask.
func (Token) MarshalText() ([]byte, error) { return []byte(Mask), nil }
