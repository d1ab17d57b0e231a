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

// This file decides when a rule's description may show the value of a header or query parameter.

// certainValueIn is shown in place of such a value, because the value may act as a password.
const certainValueIn = "a certain value in "

// showRefusedValues is for a rule that refuses requests. If it is a custom rule, its conditions
// get the values that the caller typed, where package sanitize allows that.
func (r *Rule) showRefusedValues(matchers waap.Matchers) {
	if !strings.HasSuffix(r.Metadata.Description, sanitize.CustomRuleNote) {
		return
	}
	isInverted := func(matcher waap.Named) bool { return matcher.Invert }
	inverts := slices.ContainsFunc(slices.Concat(matchers.Headers, matchers.Query), isInverted)
	custom := sanitize.CustomRule{Refuses: true, Inverts: inverts}
	r.showValues("header", matchers.Headers, custom.ShowsHeader)
	r.showValues("query parameter", matchers.Query, custom.ShowsParameter)
}

// showValues puts the value of each matcher into the rule's conditions, if mayShow allows it.
func (r *Rule) showValues(noun string, matchers []waap.Named, mayShow func(name, value string) bool) {
	for _, matcher := range matchers {
		name := cmp.Or(matcher.Name, matcher.Key)
		value, isOneValue := asTyped(matcher.Item)
		if matcher.Invert || !isOneValue || !mayShow(name, value) {
			continue
		}
		place := noun + " " + diff.Quote(name)
		i := slices.Index(r.Match.conditions, certainValueIn+place)
		if i >= 0 {
			r.Match.conditions[i] = diff.Quote(value) + " in " + place
		}
	}
}

var (
	// typedPattern is how a value with * in it is written: literal text and .* only.
	typedPattern = regexp.MustCompile(`^\(\?s\)\^((?:\.\*|\\\W|[^\\.+*?()|\[\]{}^$])*)\$$`)
	regexToken   = regexp.MustCompile(`\.(\*)|\\(.)`)
)

// asTyped returns a matcher's value as a person would type it, with * for any text.
// It reports false if the matcher has several values, or one that cannot be written so.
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
