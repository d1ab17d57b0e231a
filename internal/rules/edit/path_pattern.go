package edit

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	anySegment = "[^/]+"
	anyValue   = "[^/]*"
	anyNumber  = "[0-9]+"
)

var number = regexp.MustCompile(`^\d+$`)

// PathPattern returns the anchored path_regex for a path as it was sent. A token is never
// copied: a wildcard takes its place. With anyID, wildcards replace IDs too, so that
// /orders/123 gives ^/orders/[0-9]+$.
func PathPattern(path string, anyID bool) string {
	return "^" + patternStyle{anyID: anyID, decode: unescaped}.of(path) + "$"
}

// A patternStyle says how a path becomes a regular expression.
type patternStyle struct {
	// anyID replaces each ID in the path with a wildcard.
	anyID bool
	// decode gives a segment as an exclusion sees it.
	decode func(string) string
}

// of returns the expression for a path, without anchors.
func (style patternStyle) of(path string) string {
	// What follows a question mark in a path is no query, and is masked like the rest.
	path = strings.ReplaceAll(path, "?", "%3F")
	//guard:token-pattern sanitize.Path(path) => path
	shown := strings.Split(sanitize.Path(path), "/")
	var parts []string
	for i, s := range sanitize.Segments(path) {
		name, _, masked := strings.Cut(shown[i], secret.Mask)
		// An exclusion sees the decoded path, in which each %2F starts another segment.
		subsegments := strings.Repeat("/"+anyValue, strings.Count(style.decode(s.Text), "/"))
		switch {
		case masked && name == "":
			parts = append(parts, anySegment+subsegments)
		case masked:
			// With its equals sign, the pattern would itself look like a secret value.
			parts = append(parts, regexp.QuoteMeta(strings.TrimSuffix(style.decode(name), "="))+anySegment+subsegments)
		case style.anyID && s.Kind == sanitize.ID && number.MatchString(s.Text):
			parts = append(parts, anyNumber)
		case style.anyID && s.Kind == sanitize.ID:
			parts = append(parts, anySegment+subsegments)
		default:
			parts = append(parts, regexp.QuoteMeta(style.decode(s.Text)))
		}
	}
	return strings.Join(parts, "/")
}

func holdsToken(path string) bool {
	return strings.Contains(sanitize.Path(strings.ReplaceAll(path, "?", "%3F")), secret.Mask)
}

// WithoutTokens returns a scope in whose path each token, or the mask that a result shows
// for one, has become a pattern.
func WithoutTokens(scope waap.Scope) (waap.Scope, error) {
	asWritten := patternStyle{decode: func(text string) string { return strings.ReplaceAll(text, "%3F", "?") }}
	path, exact := scope.OnePath()
	switch {
	case exact && holdsToken(path):
		scope.PathRegex = "^" + asWritten.of(path) + "$"
	case holdsToken(scope.PathPrefix):
		scope.PathRegex = "^" + asWritten.of(scope.PathPrefix) + ".*$"
		scope.PathPrefix = ""
	case strings.Contains(scope.PathRegex, secret.Mask):
		scope.PathRegex = strings.ReplaceAll(scope.PathRegex, secret.Mask, anySegment)
		return WithoutTokens(scope)
	default:
		tree, err := syntax.Parse(scope.PathRegex, syntax.Perl)
		if err == nil && spellsToken(tree) {
			return scope, fault.Invalid("the rule's path_regex holds what looks like a token").Then("put %s in its place", anySegment)
		}
	}
	return scope, nil
}

// spellsToken reports whether any literal text in a regular expression looks like a token.
func spellsToken(re *syntax.Regexp) bool {
	text := string(re.Rune)
	if re.Flags&syntax.FoldCase != 0 {
		text = strings.ToLower(text)
	}
	// A name that ends in = may be followed by a pattern for its value.
	return (re.Op == syntax.OpLiteral && holdsToken(strings.TrimSuffix(text, "="))) || slices.ContainsFunc(re.Sub, spellsToken)
}

// ScopeOf returns the scope of just one request to a site.
func ScopeOf(site *waap.Site, r waap.Request) waap.Scope {
	onePath := patternStyle{decode: unescaped}.of(site.NormalPath(r.Path))
	return waap.Scope{Domain: r.Domain, PathRegex: "^" + onePath + "$", Methods: []string{r.Method}}
}
