package waap

import (
	"encoding/base64"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A pattern is a regular expression from an object. It is compiled when a request
// first meets it, which in an audit of a fleet is never.
type pattern struct {
	source string
	once   sync.Once
	// re prefers the longest match, and is nil if the expression is not RE2.
	re *regexp.Regexp
	// start is text with which every match begins. It spares most requests the
	// expression itself.
	start string

	// whole and anyPart read texts with [Hidden] parts, and are made when the first one comes.
	whole, anyPart *reader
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
	if p.re, _ = regexp.Compile(p.source); p.re == nil {
		return
	}
	p.re.Longest()
	if parts := p.parts(); len(parts) > 0 && parts[0].Op == syntax.OpLiteral && parts[0].Flags&syntax.FoldCase == 0 {
		p.start, _, _ = strings.Cut(string(parts[0].Rune), string(unicode.ReplacementChar)) // which also matches stray bytes
	}
}

// parts returns the pieces of the expression in their order, without ^ and $.
func (p *pattern) parts() []*syntax.Regexp {
	tree, err := syntax.Parse(p.source, syntax.Perl)
	if err != nil {
		return nil
	}
	parts := flatten(tree)
	if parts[0].Op == syntax.OpBeginText {
		parts = parts[1:]
	}
	if n := len(parts); n > 0 && parts[n-1].Op == syntax.OpEndText {
		parts = parts[:n-1]
	}
	return parts
}

func flatten(tree *syntax.Regexp) []*syntax.Regexp {
	if tree.Op != syntax.OpConcat && tree.Op != syntax.OpCapture {
		return []*syntax.Regexp{tree}
	}
	var parts []*syntax.Regexp
	for _, sub := range tree.Sub {
		parts = append(parts, flatten(sub)...)
	}
	return parts
}

// everyPath reports whether the expression plainly matches the whole of any path,
// as .* and ^/(.*)$ do.
func (p *pattern) everyPath() bool {
	parts := p.parts()
	slash := len(parts) == 2 && parts[0].Op == syntax.OpLiteral && string(parts[0].Rune) == "/"
	if !slash && len(parts) != 1 {
		return false
	}
	rest := parts[len(parts)-1]
	repeats := rest.Op == syntax.OpStar || (rest.Op == syntax.OpPlus && !slash)
	return repeats && (rest.Sub[0].Op == syntax.OpAnyChar || rest.Sub[0].Op == syntax.OpAnyCharNotNL)
}

// matches tries both anchorings, since F5 does not say which its policies use.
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
	switch span := p.re.FindStringIndex(text); {
	case span == nil:
		return no
	case span[0] == 0 && span[1] == len(text):
		return yes
	}
	return unknown(FactAnchoring)
}

// matchesWhole is for the expressions of routes, which are Envoy's.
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

var transformers = map[string]func(string) (string, bool){
	"LOWER_CASE":        always(strings.ToLower),
	"UPPER_CASE":        always(strings.ToUpper),
	"NORMALIZE_PATH":    always(normalizePath),
	"URL_DECODE":        always(unescape),
	"TRIM":              always(strings.TrimSpace),
	"TRIM_LEFT":         always(func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }),
	"TRIM_RIGHT":        always(func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }),
	"REMOVE_WHITESPACE": always(func(s string) string { return strings.Join(strings.Fields(s), "") }),
	"BASE64_DECODE": func(s string) (string, bool) {
		decoded, err := base64.StdEncoding.DecodeString(s)
		return string(decoded), err == nil
	},
}

func always(transform func(string) string) func(string) (string, bool) {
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

// everyPath reports whether, as a matcher of paths, it plainly holds them all.
func (t Texts) everyPath() bool {
	return !slices.Contains(t.Transformers, "BASE64_DECODE") &&
		(slices.Contains(t.Prefixes, "/") || slices.ContainsFunc(patterns(t.Regexes), (*pattern).everyPath))
}
