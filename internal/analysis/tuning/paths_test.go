package tuning

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

func TestThePathsOfAnExclusion(t *testing.T) {
	for _, c := range []struct{ input, patterns, want string }{
		{"parameter (q)", "/search", "^/search$"},
		{"parameter (q)", "/help /search", "^/help$ ^/search$"},
		{"parameter (q)", "/account/name /account/street", "^/account/name$ ^/account/street$"},
		{"parameter (text)", "/blog/a/comment /blog/b/comment", "^/blog/[^/]+/comment$"},
		{"parameter (text)", "/blog/a/comment /blog/[0-9]+/b/comment", "^/blog/.+/comment$"},
		{"parameter (text)", "/a/comment /b/comment /c/comment /d/comment", "^/[^/]+/comment$"},
		{"parameter (text)", "/wiki/a /wiki/b /wiki/c/d /admin", "^/admin$ /wiki/"},
		{"parameter (text)", "/wiki /wiki/a /wiki/b", "^/wiki(/.*)?$"},
		{"parameter (text)", `/v1\.0/[^/]+/a /v1\.0/[^/]+/b /v1\.0/[^/]+/c`, `^/v1\.0/[^/]+/.*$`},
		{"parameter (utm)", "/ /a /b/c /d", "any"},
		{"url", "/ /a /b/c /d", "^/$ ^/a$ ^/b/c$ ^/d$"},
		{"body", "/ /a /b/c /d", "^/$ ^/a$ ^/b/c$ ^/d$"},
		{"body", "/[^/]+/a /[^/]+/b /[^/]+/c", "^/[^/]+/a$ ^/[^/]+/b$ ^/[^/]+/c$"},
	} {
		cause := triage.Cause{Detection: "signature 200000001", Input: logs.Text(c.input)}
		var got []string
		for _, family := range familiesOf(cause, slices.Sorted(strings.FieldsSeq(c.patterns))) {
			scope := scopeOfPaths(family)
			regexp.MustCompile(scope.PathRegex)
			got = append(got, cmp.Or(scope.PathRegex, scope.PathPrefix, "any"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.input, c.patterns, got, c.want)
		}
	}
}
