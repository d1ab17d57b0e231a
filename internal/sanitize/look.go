package sanitize

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// A look is a way in which a secret shows in free text. The pattern runs only
// on text that holds one of the hints, which keeps ordinary strings cheap.
type look struct {
	hints   []string
	pattern *regexp.Regexp
	masked  string
}

var looks = []look{
	// PEM, even if it was cut short.
	{[]string{"-----BEGIN"}, regexp.MustCompile(`(?s)-----BEGIN.*?(-----END[A-Z0-9 ]*-----|$)`), secret.Mask},
	// "-----BEGIN" in base64, at each of its three alignments.
	{
		[]string{"LS1CRUdJT", "LS0tQkVHSU", "tLUJFR0lO"},
		regexp.MustCompile(`[\w+/-]*(LS1CRUdJT|LS0tQkVHSU|tLUJFR0lO)[\w+/=\r\n-]*`), secret.Mask,
	},
	// A JSON web token.
	{[]string{"eyJ"}, regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]+(\.[\w-]*)*`), secret.Mask},
	// A password in a URL.
	{[]string{"@"}, regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+@`), "${1}" + secret.Mask + "@"},
	// A credential header, to the end of its line.
	{
		[]string{"ookie", "OOKIE", "uthorization", "UTHORIZATION"},
		regexp.MustCompile(`(?i)((?:cookie|authorization)"?:[ \t]*)[^\r\n]+`), "${1}" + secret.Mask,
	},
	// An authorization scheme and what follows it.
	{
		[]string{"earer ", "APIToken "},
		regexp.MustCompile(`\b([Bb]earer|APIToken) +[\w.~+/=-]{8,}`), "${1} " + secret.Mask,
	},
}

var (
	// assignment finds name=, name%3D, "name": and Header-Name:, but not a word
	// before a colon in a sentence.
	assignment = regexp.MustCompile(`([\w.\[\]-]+)(?:=|%3[dD]|\\?": *)|\b((?:[A-Z]\w*|x|api)(?:-\w+)+|(?i:passw(?:or)?d)): *`)
	// assigned is the value after it, quoted or bare.
	assigned = regexp.MustCompile(`^(?:\\?"[^"]*"?|'[^']*'?|[^\s&;"']+)`)
)

// Secrets masks whatever looks like a credential in s.
func Secrets(s string) string {
	for _, l := range looks {
		if slices.ContainsFunc(l.hints, func(hint string) bool { return strings.Contains(s, hint) }) {
			s = l.pattern.ReplaceAllString(s, l.masked)
		}
	}
	if strings.ContainsAny(s, "=:%") && mayNameCredential(s) {
		s = maskAssignments(s)
	}
	return s
}

func maskAssignments(s string) string {
	var b strings.Builder
	for {
		m := assignment.FindStringSubmatch(s)
		if m == nil {
			return b.String() + s
		}
		end := strings.Index(s, m[0]) + len(m[0])
		b.WriteString(s[:end])
		s = s[end:]
		if value := assigned.FindString(s); value != "" && Credential(m[1]+m[2]) {
			b.WriteString(secret.Mask)
			s = s[len(value):]
		}
	}
}

var (
	// credentialParts give a name away wherever they stand in it.
	credentialParts = []string{
		"passw", "passphrase", "secret", "token", "apikey", "accesskey", "privatekey", "sess",
		"cookie", "authorization", "credential", "csrf", "xsrf", "jwt", "saml",
	}
	// credentialWords do so only as whole words: "author" and "keyword" are fine.
	credentialWords = []string{"auth", "key", "otp", "pass", "pin", "pwd", "sid", "sig", "signature", "code", "ticket"}
	// harmlessNames are XC's own, which the words above would catch.
	harmlessNames = []string{"rsp_code", "rsp_code_class", "rsp_code_details", "signature_id", "status_code", "response_code"}
)

func mayNameCredential(s string) bool {
	s = strings.ToLower(s)
	in := func(part string) bool { return strings.Contains(s, part) }
	return slices.ContainsFunc(credentialParts, in) || slices.ContainsFunc(credentialWords, in)
}

// Credential reports whether a header, cookie or parameter of this name is
// likely to hold one.
func Credential(name string) bool {
	lower := strings.ToLower(name)
	if slices.Contains(harmlessNames, lower) {
		return false
	}
	words := strings.FieldsFunc(lower, func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(credentialParts, func(part string) bool { return strings.Contains(lower, part) }) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(credentialWords, word) })
}

// User masks the value inside XC's name for a client, which reads
// "IP-192.0.2.1" or "Cookie-<name>-<value>". A name may hold dashes itself, so
// only its first part is known not to be the value.
func User(user string) string {
	parts := strings.SplitN(user, "-", 3)
	if len(parts) == 3 && slices.Contains([]string{"IP", "Cookie", "Header"}, parts[0]) {
		return parts[0] + "-" + parts[1] + "-" + secret.Mask
	}
	if _, err := netip.ParseAddr(strings.TrimPrefix(user, "IP-")); err == nil || user == "" {
		return user
	}
	return secret.Mask
}
