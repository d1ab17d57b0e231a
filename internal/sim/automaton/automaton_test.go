package automaton_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim/automaton"
)

func TestExpressionsMeanWhatLuceneMeans(t *testing.T) {
	for _, c := range []struct{ expression, matches, misses string }{
		{`curl`, "curl", "curl/8"},
		{`(?i).*curl.*`, "?icurl", "curl"},
		{`(?:a|b)`, "?:a", "a"},
		{`^/a$`, "^/a$", "/a"},
		{`a@`, "abc", "b"},
		{`a#|b`, "b", "a#"},
		{`a.*&.*b`, "acb", "a&b!"},
		{`a~(b)c`, "axxc", "abc"},
		{`<8-12>`, "010", "13"},
		{`<08-12>`, "09", "9"},
		{`"a.b"`, "a.b", "axb"},
		{`[]a][[][-x][^/]`, "][-é", "][-/"},
		{`.*abab(x.*\.){9}..a.*`, "abab" + strings.Repeat("x.", 9) + "bba", "abab"},
		{`(ab){2,3}c*`, "ababcc", "abc"},
		{`\d+()`, "dd", "42"},
		{`a#*|b`, "b", "a"},
	} {
		a, err := automaton.Compile(c.expression)
		if err != nil {
			t.Errorf("%s: %v", c.expression, err)
			continue
		}
		if !a.Matches(c.matches) || a.Matches(c.misses) {
			t.Errorf("%s should match %q and not %q", c.expression, c.matches, c.misses)
		}
	}
}

func TestWhatElasticsearchRefusesIsRefused(t *testing.T) {
	for expression, want := range map[string]string{
		strings.Repeat("a", 1001): "maximum of [1000]",
		`.*a.{14}`:                "10000 states",
		`a|`:                      "end-of-string",
		`[a-]`:                    "invalid range",
		`a{x}`:                    "integer expected",
		`<name>`:                  "integer expected",
		`(a`:                      "expected ')'",
	} {
		if _, err := automaton.Compile(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", expression, err, want)
		}
	}
}
