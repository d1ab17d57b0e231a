package waap

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/pathset"
)

// A pattern is a regular expression from an object. It is compiled only when a request
// is first matched against it, so an audit of many sites compiles few.
type pattern struct {
	source string
	once   sync.Once
	// re prefers the longest match, and is nil if the expression is not RE2.
	re *regexp.Regexp
	// start is text with which every match begins. A request that lacks it is
	// rejected without running the expression.
	start string

	// whole and anyPart read texts with [Hidden] parts, and are made when the first one comes.
	whole, anyPart *pathset.MaskedMatcher
	hiddenOnce     sync.Once
}

func newPattern(source string) *pattern { return &pattern{source: source} }

func patterns(sources []string) []*pattern {
	list := make([]*pattern, len(sources))
	for i, source := range sources {
		list[i] = newPattern(source)
	}
	return list
}

func (p *pattern) compile() {
	re, err := regexp.Compile(p.source)
	if err != nil {
		return
	}
	re.Longest()
	p.re = re
	// The replacement character also matches stray bytes, so the certain text ends before it.
	p.start, _, _ = strings.Cut(pathset.Regex(p.source).Start(), string(unicode.ReplacementChar))
}

// matches is yes if the expression matches the whole text, and unknown if it matches only a
// part: F5 does not say whether its policies need a whole match.
func (p *pattern) matches(text string) truth {
	p.once.Do(p.compile)
	switch {
	case p.re == nil:
		return unknown(FactUndocumented)
	case hasHidden(text):
		return p.matchesHidden(text)
	case !strings.Contains(text, p.start):
		return no
	}
	span := p.re.FindStringIndex(text)
	switch {
	case span == nil:
		return no
	case span[0] == 0 && span[1] == len(text):
		return yes
	}
	return unknown(FactAnchoring)
}

// matchesWhole is for the expressions of routes. XC's proxy, Envoy, needs those to match the whole text.
func (p *pattern) matchesWhole(text string) truth {
	if match := p.matches(text); match != unknown(FactAnchoring) {
		return match
	}
	return no
}

// Texts is XC's matcher for a piece of text, which must fit any one of its values.
type Texts struct {
	Exact        []string `json:"exact_values"`
	Prefixes     []string `json:"prefix_values"`
	Suffixes     []string `json:"suffix_values"`
	Regexes      []string `json:"regex_values"`
	Transformers []string `json:"transformers"`
}

func (t Texts) empty() bool {
	return len(t.Exact)+len(t.Prefixes)+len(t.Suffixes)+len(t.Regexes) == 0
}

// transformers change a text before it is compared. Each reports false if it cannot.
var transformers = map[string]func(string) (string, bool){
	"LOWER_CASE":        neverFails(strings.ToLower),
	"UPPER_CASE":        neverFails(strings.ToUpper),
	"NORMALIZE_PATH":    neverFails(normalizePath),
	"URL_DECODE":        neverFails(unescape),
	"TRIM":              neverFails(strings.TrimSpace),
	"TRIM_LEFT":         neverFails(func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }),
	"TRIM_RIGHT":        neverFails(func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }),
	"REMOVE_WHITESPACE": neverFails(func(s string) string { return strings.Join(strings.Fields(s), "") }),
	"BASE64_DECODE": func(s string) (string, bool) {
		decoded, err := base64.StdEncoding.DecodeString(s)
		return string(decoded), err == nil
	},
}

func neverFails(transform func(string) string) func(string) (string, bool) {
	return func(s string) (string, bool) { return transform(s), true }
}

// compile returns the test of one piece of text.
func (t Texts) compile() func(string) truth {
	regexes := patterns(t.Regexes)
	fitsHidden := t.hiddenMatcher()
	return func(text string) truth {
		for _, name := range t.Transformers {
			transform, ok := transformers[name]
			if ok {
				text, ok = transform(text)
			}
			if !ok {
				return unknown(FactUndocumented)
			}
		}
		if hasHidden(text) {
			return fitsHidden(text)
		}
		if t.fitsLiterally(text) {
			return yes
		}
		result := no
		for _, p := range regexes {
			result = result.or(p.matches(text))
		}
		return result
	}
}

func (t *Texts) fitsLiterally(text string) bool {
	for _, prefix := range t.Prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	for _, suffix := range t.Suffixes {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return slices.Contains(t.Exact, text)
}

// matchesEveryPath reports whether, as a matcher of paths, it certainly holds them all.
func (t Texts) matchesEveryPath() bool {
	if slices.Contains(t.Transformers, "BASE64_DECODE") {
		return false
	}
	isAll := func(prefix string) bool { return pathset.Prefix(prefix).IsAll() }
	return slices.ContainsFunc(t.Prefixes, isAll) || slices.ContainsFunc(t.Regexes, pathset.MatchesAll)
}
