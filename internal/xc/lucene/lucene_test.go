package lucene_test

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim/automaton"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/regextest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
)

func TestGosSyntaxIsTranslated(t *testing.T) {
	for source, want := range map[string]lucene.Expression{
		`(?i).*curl.*`:     {Text: `.*[cC][uU][rR][lL].*`},
		`/(?:login|faq)`:   {Text: `/(login|faq)`},
		`a@b&c~<1-2>#`:     {Text: `a[@]b[&]c[~][<]1-2[>][#]`},
		`\[\d{1,3}?\]\.\$`: {Text: `[[][0-9]{1,3}[]][.][$]`},
		`[^/]+[\w-]`:       {Text: `[^/]+[-0-9A-Z_a-z]`},
		`(ab)+|`:           {Text: `(ab)+|()`},
		`a"b\s[^\\]`:       {Text: `a[^a-zA-Z0-9]b[^a-zA-Z0-9].`, MatchesMore: true},
	} {
		if got, err := lucene.Translate(source); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestWhatXCWouldRefuseOrMisreadIsRefused(t *testing.T) {
	for source, want := range map[string]error{
		`(`:                               lucene.ErrSyntax,
		`a|^b`:                            lucene.ErrAnchor,
		`\bcurl`:                          lucene.ErrAnchor,
		`(?i)` + strings.Repeat("a", 251): lucene.ErrTooLong,
		`.*a.{20}`:                        lucene.ErrTooComplex,
		`(a{999}b)+.{999}`:                lucene.ErrTooComplex,
	} {
		if _, err := lucene.Translate(source); !errors.Is(err, want) {
			t.Errorf("%.30s: got %v, want %v", source, err, want)
		}
	}
}

// Go's regexp says what a source means, and the simulator's automaton what Lucene makes of the translation.
func TestATranslationKeepsItsMeaningInBothDialects(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 1000 {
		source := regextest.GoExpression(random)
		translated, err := lucene.Translate(source)
		if err != nil {
			continue
		}
		inLucene, err := automaton.Compile(translated.Text)
		if err != nil {
			t.Fatalf("%s became %s: %v", source, translated.Text, err)
		}
		meant := regexp.MustCompile("^(?s:" + source + ")$")
		inGo := regexp.MustCompile("^(?s:" + translated.Text + ")$")
		for _, value := range regextest.Values(random, inLucene) {
			got := inLucene.Matches(value)
			want := meant.MatchString(value) || (got && translated.MatchesMore)
			if got != want || got != inGo.MatchString(value) {
				t.Fatalf("%s became %s, which gives %t for %q", source, translated.Text, got, value)
			}
		}
		compared++
	}
	if compared < 900 {
		t.Errorf("only %d expressions were translated", compared)
	}
}

func TestIgnoringCaseFindsEveryFormOfALetter(t *testing.T) {
	// The first of each is the one that is typed. Mu and the micro sign differ, as do K and the Kelvin sign.
	for _, forms := range []string{"\u03bc\u00b5\u039c", "\u00b5\u03bc\u039c", "σςΣ", "ßẞ", "éÉ", "\u212akK", "kK"} {
		source := "(?i)" + string([]rune(forms)[0])
		translated, err := lucene.Translate(source)
		if err != nil {
			t.Fatal(source, err)
		}
		got := slices.Sorted(slices.Values([]rune(strings.Trim(translated.Text, "[]"))))
		if !slices.Equal(got, slices.Sorted(slices.Values([]rune(forms)))) {
			t.Errorf("%+q became %+q", source, translated.Text)
		}
	}
}
