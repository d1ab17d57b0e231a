package waap

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/pathset"
)

// Hidden stands for a part of a [Request] that must not be looked at, such as a token. In a
// path it is one or more characters, none of them a slash. A value that is nothing but Hidden
// may be any text. A rule that matches only some of these texts has an unknown result.
const Hidden = "\uE000"

// hiddenMatcher returns the test of a text that has hidden parts.
func (t Texts) hiddenMatcher() func(string) truth {
	all := sync.OnceValue(func() []*pattern {
		sources := slices.Clone(t.Regexes)
		for _, exact := range t.Exact {
			sources = append(sources, "^"+regexp.QuoteMeta(exact)+"$")
		}
		for _, prefix := range t.Prefixes {
			sources = append(sources, "^"+regexp.QuoteMeta(prefix)+".*$")
		}
		for _, suffix := range t.Suffixes {
			sources = append(sources, "^.*"+regexp.QuoteMeta(suffix)+"$")
		}
		return patterns(sources)
	})
	return func(text string) truth {
		return some(all(), func(p *pattern) truth { return p.matches(text) })
	}
}

// matchesHidden is [pattern.matches] for a text that has hidden parts.
func (p *pattern) matchesHidden(text string) truth {
	p.hiddenOnce.Do(func() {
		p.whole = pathset.NewMaskedMatcher("(?s:" + p.source + ")")
		p.anyPart = pathset.NewMaskedMatcher("(?s:.*(?:" + p.source + ").*)")
	})
	if text == Hidden || p.whole == nil {
		return unknown(FactPath)
	}
	pieces := strings.Split(text, Hidden)
	matchesAll, matchesSome := p.whole.Match(pieces)
	switch {
	case matchesAll:
		return yes
	case matchesSome:
		return unknown(FactPath)
	case p.anyPart == nil:
		return unknown(FactAnchoring)
	}
	if _, inPart := p.anyPart.Match(pieces); inPart {
		return unknown(FactAnchoring)
	}
	return no
}

func hasHidden(text string) bool { return strings.Contains(text, Hidden) }
