package logs

import (
	"errors"
	"regexp/syntax"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

// hasMasks reports whether results may mask a part of the field's values.
func (f field) hasMasks() bool { return f.hasTokens() || f.isUserAgent() }

// checkShown refuses a caller's value that no result could show. A filter matches only what
// is shown, so its answer would be about something else.
func (f field) checkShown(op Op, value string) error {
	isWhole := (op != Prefix && op != Contains) || !strings.HasPrefix(value, "/")
	if m := pathOfURL.FindStringSubmatch(value); m != nil && f.hasTokens() && isWhole {
		value = m[1] // a pasted URL's query is no part of its path
	}
	switch name := strings.TrimSuffix(value, "="); {
	case f.hasTokens() && strings.Contains(value, "?"):
		return errors.New("has a query, which is no part of a path and cannot be searched")
	case f.shown(name) != name:
		return errors.New("has a part that results mask, such as a token, a UUID or an e-mail address, which cannot be searched for (" +
			secret.Mask + " in its place stands for any)")
	case op == Contains && strings.Contains(value, secret.Mask) && strings.Trim(strings.ReplaceAll(value, secret.Mask, ""), "/ ") == "":
		return errors.New("has nothing but a mask, which stands for any text")
	}
	return nil
}

// values splits a list. A browser's user agent has a comma of its own, in brackets.
func (f field) values(list string) (values []string) {
	for value := range strings.SplitSeq(list, ",") {
		if last := len(values) - 1; f.isUserAgent() && last >= 0 && strings.Count(values[last], "(") > strings.Count(values[last], ")") {
			values[last] += "," + value
		} else {
			values = append(values, value)
		}
	}
	return values
}

// checkGuesses refuses an expression that makes a guess at a token in one alternative, and
// could use the others to steer a census to its limits, where the guess would show.
func checkGuesses(expression string) error {
	if tree, err := syntax.Parse(expression, syntax.Perl); err == nil {
		if texts, ok := spell(withoutCounts(tree)); ok && len(texts) == 1 {
			return nil
		}
	}
	return checkPathExpression(expression)
}

// withoutCounts lets each repeat in an expression be of any length.
func withoutCounts(tree *syntax.Regexp) *syntax.Regexp {
	if tree.Op == syntax.OpRepeat {
		tree.Op = syntax.OpStar
	}
	for _, sub := range tree.Sub {
		withoutCounts(sub)
	}
	return tree
}
