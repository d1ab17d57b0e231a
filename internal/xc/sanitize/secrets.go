package sanitize

import (
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// A secretPattern is a way in which a secret shows in free text. It applies to text that
// holds one of the hints, in any case. A match is masked, except for its first two groups.
type secretPattern struct {
	hints   []string
	pattern *regexp.Regexp
}

var secretPatterns = []secretPattern{
	// PEM, even if it was cut short.
	{[]string{"-----begin"}, regexp.MustCompile(`(?s)-----BEGIN.*?(?:-----END[A-Z0-9 ]*-----|$)`)},
	// "-----BEGIN" in base64, at each of its three alignments.
	{
		[]string{"ls1crudjt", "ls0tqkvhsu", "tlujfr0lo"},
		regexp.MustCompile(`[\w+/-]*(?:LS1CRUdJT|LS0tQkVHSU|tLUJFR0lO)[\w+/=\r\n-]*`),
	},
	// A JSON web token.
	{[]string{"eyj"}, regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]+(?:\.[\w-]*)*`)},
	// A password in a URL.
	{[]string{"://"}, regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+(@)`)},
	// A credential header, to the end of its line.
	{[]string{"cookie", "authorization"}, regexp.MustCompile(`(?i)((?:cookie|authorization)\\?["']?:[ \t]*)[^\r\n]+`)},
	// An authorization scheme and what follows it, unless that is a plain word.
	{
		[]string{"bearer ", "apitoken "},
		regexp.MustCompile(`\b((?i:bearer|apitoken) +)(?:[a-z]{20}|[a-z]*[A-Z\d_~+/=-]|[a-z]+\.\w)[\w.~+/=-]*`),
	},
	// XC's name for a client, as a query or a summary quotes it. See [User].
	{[]string{"cookie-", "header-"}, regexp.MustCompile(`\b((?:Cookie|Header)-[^\s"-]+-)[^\s"]*\d[^\s"]*`)},
}

var (
	// assignment finds the name before a value. A word before a colon is not one,
	// nor is namespace/name: that is how error messages start.
	assignment = regexp.MustCompile(strings.Join([]string{
		`(?:%[[:xdigit:]]{2})?([\w.\[\]-]+)(?:=|%3[dD]|\\?["']: *)`,            // name=, name%3D, "name":
		`(?:^|[^\w/-])((?:[A-Z]\w*|x)(?:-\w+)+|(?i:api-key|passw(?:or)?d)): *`, // Header-Name:
		`(?:\n|\\n)([\w-]+): *`, // any header of a raw request
		`<(\w+)>`,
	}, "|"))
	// assignedValue is the value after it, quoted or bare.
	assignedValue = regexp.MustCompile(`^(?:"(?:\\.|[^"\\])*"?|\\"[^"]*"?|'[^']*'?|(?:(?i:basic|bearer|token) )?[^\s&;"']+)`)
	// harmlessValue are values that keep no secret, as in advice about a setting.
	harmlessValue = regexp.MustCompile(`^(?:true|false|null)\W*$`)
)

// assignmentCharacters are the characters that can give a name a value.
const assignmentCharacters = "=:%<"

// Secrets masks whatever looks like a credential in s.
func Secrets(s string) string {
	lower := strings.ToLower(s)
	has := func(hint string) bool { return strings.Contains(lower, hint) }
	for _, p := range secretPatterns {
		if slices.ContainsFunc(p.hints, has) {
			s = p.pattern.ReplaceAllString(s, "${1}"+secret.Mask+"${2}")
		}
	}
	if strings.ContainsAny(s, assignmentCharacters) && hintsAtCredential(lower) {
		s = maskAssignments(s)
	}
	return s
}

func maskAssignments(s string) string {
	var b strings.Builder
	for {
		m := assignment.FindStringSubmatchIndex(s)
		if m == nil {
			return b.String() + s
		}
		name := ""
		for group := range slices.Chunk(m[2:], 2) {
			if group[0] >= 0 { // only the alternative that matched has a position
				name = s[group[0]:group[1]]
			}
		}
		b.WriteString(s[:m[1]])
		s = s[m[1]:]
		if !Credential(name) {
			continue
		}
		value := assignedValue.FindString(s)
		if value != "" && !harmlessValue.MatchString(value) {
			b.WriteString(secret.Mask)
			s = s[len(value):]
		}
	}
}
