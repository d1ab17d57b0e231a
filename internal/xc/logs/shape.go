package logs

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

func (f field) isUserAgent() bool { return f.name == "user_agent" }

// shown returns a path or a user agent with its masks, and otherwise whole.
func (f field) shown(value string) string {
	if f.hasTokens() {
		return sanitize.Path(value)
	}
	return sanitize.Paths(sanitize.Secrets(withoutQueries(value)))
}

// mayBeMasked returns an expression for every value that has a mask, and for few others.
func (f field) mayBeMasked() string {
	if f.hasTokens() {
		return pathsWithTokens()
	}
	return agentsWithSecrets()
}

var (
	pathsWithTokens = sync.OnceValue(func() string {
		return ".*([=%@?]|[^/]{16}|[0-9]{13}|(" + anyStem(sanitize.TokenAnnouncers(), 4) + ")[^/]*/[^/]{6}).*"
	})
	agentsWithSecrets = sync.OnceValue(func() string {
		return "/.*|.*([?]|[^A-Za-z0-9]/|" + anyStem(sanitize.SecretHints(), 6) + ").*"
	})
)

// anyStem returns an expression for the start of any word, which keeps it short enough for XC.
func anyStem(words []string, length int) string {
	stems := prose.Each(words, func(word string) string { return loosely(word[:min(len(word), length)]) })
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(stems))), "|")
}

// withAnySecret returns the expression for a text as it is shown, with something in place of each mask.
func (f field) withAnySecret(shown string) string {
	return aroundMasks(shown, quote, f.anyCharacter()+"+")
}

// anyCharacter is the expression for one that may be masked.
func (f field) anyCharacter() string {
	if f.hasTokens() {
		return "[^/]"
	}
	return "."
}

func (p partFilter) read(r waap.Reading, shown string) waap.Reading {
	for i, text := range strings.Split(shown, secret.Mask) {
		if i > 0 {
			r = r.Unknown(!p.field.hasTokens())
		}
		r = r.Text(text)
	}
	return r
}

// lastWord is one that is never masked, whatever stands before it, with a separator at each end.
var lastWord = regexp.MustCompile(`[ /][A-Za-z]{3,11}[ /]$`)

// shapeOf returns an expression for a value, if the filter matches it whatever its masks hide.
// It leaves out what the filter does not need, so that a few stand for thousands of values.
func (p partFilter) shapeOf(value, shown string) (shape string, visible bool) {
	if shown == value || strings.ReplaceAll(shown, secret.Mask, "") == value { // no mask hides anything
		if !p.whole.MatchString(value) {
			return "", false
		} else if shown = value; strings.Contains(value, secret.Mask) {
			return quote(value), true
		}
	}
	const maxCuts = 32
	r, done := p.start, 0
	for range maxCuts {
		next := strings.IndexAny(shown[done:], p.field.separators())
		if next < 0 {
			break
		}
		r, done = p.read(r, shown[done:done+next+1]), done+next+1
		if !r.Anything().Matches() {
			continue
		}
		if word := lastWord.FindString(shown[:done]); word != "" && p.start.Anything().Text(word).Anything().Matches() {
			return ".*" + word + ".*", true
		}
		return p.field.withAnySecret(shown[:done]) + ".*", true
	}
	return p.field.withAnySecret(shown), p.read(r, shown[done:]).Matches()
}

func (f field) separators() string {
	if f.hasTokens() {
		return "/"
	}
	return "/ "
}

// thinned returns an expression for one value, and for all that start as it does up to the end
// of its first masked word. They have only every fourth character of what is masked, since XC
// may quote a query in an error or a log of its own.
func thinned(value, shown string) (whole, head string) {
	start, end := strings.Index(shown, secret.Mask), len(shown)-strings.LastIndex(shown, secret.Mask)-len(secret.Mask)
	if start < 0 || start+end > len(value) || value[:start] != shown[:start] {
		return quote(value), quote(value)
	}
	masked, tail := value[start:len(value)-end], value[len(value)-end:]
	thin := func(text string) string {
		kept := []string{quote(value[:start])}
		for i, c := range []rune(text) {
			if i%4 == 0 || c == '/' {
				kept = append(kept, quote(string(c)))
			} else {
				kept = append(kept, "[^/]")
			}
		}
		return strings.ReplaceAll(strings.Join(kept, ""), "[^/][^/][^/]", "[^/]{3}")
	}
	word := masked[:strings.IndexAny(masked+" ", "/ ")]
	return thin(masked) + quote(tail), thin(word) + ".*"
}
