package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// certainValueIn stands for the value of a header or the like, which may act as a password.
const certainValueIn = "a certain value in "

// showRefusedValues puts the values that a caller typed into the words of a custom rule that refuses requests.
func (r *Rule) showRefusedValues(matchers waap.Matchers) {
	if !strings.HasSuffix(r.Metadata.Description, sanitize.CustomRuleNote) {
		return
	}
	for noun, named := range map[string][]waap.Named{"header": matchers.Headers, "query parameter": matchers.Query} {
		for _, matcher := range named {
			name := cmp.Or(matcher.Name, matcher.Key)
			place := noun + " " + diff.Quote(name)
			at := slices.Index(r.Match.conditions, certainValueIn+place)
			if value, ok := asTyped(matcher.Item); ok && at >= 0 && sanitize.ShowsRefusedValue(name, value) {
				r.Match.conditions[at] = diff.Quote(value) + " in " + place
			}
		}
	}
}

var (
	// typedPattern is how a value with * in it is written: literal text and .* only.
	typedPattern = regexp.MustCompile(`^\(\?s\)\^((?:\.\*|\\\W|[^\\.+*?()|\[\]{}^$])*)\$$`)
	regexToken   = regexp.MustCompile(`\.(\*)|\\(.)`)
)

// asTyped returns the one value that some texts match, with * for any text.
func asTyped(texts waap.Texts) (string, bool) {
	all := slices.Concat(texts.Exact, texts.Regexes)
	if len(all) != 1 || len(texts.Prefixes)+len(texts.Suffixes) > 0 {
		return "", false
	}
	if len(texts.Exact) == 1 {
		return all[0], true
	}
	found := typedPattern.FindStringSubmatch(all[0])
	if found == nil {
		return "", false
	}
	return regexToken.ReplaceAllString(found[1], "$1$2"), true
}
