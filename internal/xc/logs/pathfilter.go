package logs

// A caller's expression for paths may end inside a segment only at a word. That keeps it from
// spelling out a token where [Source.blindQuery] cannot help, as in a rule's impact.

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

const (
	anySegment = "[^/]*"
	// In the texts that an expression spells, these stand for any text and any one character.
	wildcard, anyChar = "\x00", "\x01"
	// maxUnknown is how many characters of a path may be left open, for those that XC cannot be sent.
	maxUnknown   = 3
	maxSpellings = 64
)

var (
	firstPiece = regexp.MustCompile(`^[_-]*([A-Za-z\d]*)`)
	lastPiece  = regexp.MustCompile(`([A-Za-z\d]*)[_-]*$`)
	letters    = regexp.MustCompile(`^[A-Za-z]{3,}$`)

	// wildcards are the classes that may repeat, as regexp/syntax prints them.
	wildcards = []string{`(?-s:.)`, `(?s:.)`, `[^/]`, `[0-9]`, `[a-z]`, `[A-Za-z]`}

	errSpells = errors.New("could spell out a masked token (use prefix or contains, or build it from whole words or segments, | and the wildcards .* [^/]+ [0-9]+)")
)

// hasTokens reports whether the field is the path of a visitor's request.
func (f field) hasTokens() bool { return f.name == "path" && f.pattern != nil }

// aroundMasks returns the expression for a text, with another in place of each mask.
func aroundMasks(text string, write func(string) string, masked string) string {
	return strings.Join(prose.Each(strings.Split(text, secret.Mask), write), masked)
}

// wholePath returns the pattern for one path, with any token in it.
func wholePath(path string) pattern {
	if !strings.Contains(sanitize.Path(path), secret.Mask) {
		return literal(path)
	}
	return expression(aroundMasks(sanitize.Path(path), quote, anySegment))
}

// endsCleanly reports whether a text's first or last piece is absent or a word. Neither
// is a step in spelling out a token.
func endsCleanly(end *regexp.Regexp, text string) bool {
	m := end.FindStringSubmatch(text)
	return m[0] == "" || (letters.MatchString(m[1]) && strings.Trim(m[1], "abcdefABCDEF") != "")
}

// pathPrefix returns the pattern for the paths that start with text.
func pathPrefix(text string) pattern {
	if m := pathOfURL.FindStringSubmatch(text); m != nil {
		return expression(aroundMasks(m[1], quote, anySegment) + ".*")
	}
	return expression(aroundMasks(text, loosely, anySegment) + ".*")
}

// pathContaining returns the pattern for the paths that show text.
func pathContaining(text string) pattern {
	if m := pathOfURL.FindStringSubmatch(text); m != nil {
		text = m[1]
	}
	return expression(".*" + aroundMasks(text, loosely, anySegment) + ".*")
}

var pathOfURL = regexp.MustCompile(`(?i)^(?:https?://[^/]+)?(/[^?]*)`)

// unquotable counts the characters of a path for which [quote] lets any character pass.
func unquotable(path string) int {
	path = strings.ReplaceAll(path, secret.Mask, "")
	return strings.Count(path, "[") + strings.Count(path, "]") + strings.Count(path, "^")
}

// checkPathExpression refuses an expression that tells one token from another.
func checkPathExpression(text string) error {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return err
	}
	texts, ok := spell(tree)
	if !ok {
		return errSpells
	}
	for _, text := range texts {
		onePath := !strings.Contains(text, wildcard) && strings.Count(text, anyChar) <= maxUnknown
		if path := strings.ReplaceAll(text, anyChar, "0"); onePath && sanitize.Path(path) == path {
			continue
		}
		parts := strings.Split(strings.ReplaceAll(text, anyChar, wildcard), wildcard)
		for i, part := range parts {
			opensCleanly := i == 0 || endsCleanly(firstPiece, part)
			// As in /v[0-9]+/, the wildcard may only finish the segment.
			finished := i == len(parts)-1 || (strings.HasPrefix(parts[i+1], "/") && strings.HasSuffix(part, "/v"))
			closesCleanly, name := finished || endsCleanly(lastPiece, part), strings.TrimSuffix(part, "=")
			if !opensCleanly || !closesCleanly || sanitize.Path(name) != name {
				return errSpells
			}
		}
	}
	return nil
}

// extension is one of the common ones, which tell nothing about a token before them.
var extension = regexp.MustCompile(`^[.](?:html?|css|m?js|json|map|xml|txt|pdf|php|aspx?|jsp|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|mp[34]|zip|gz)$`)

// byWholeSegments reports whether an expression looks at nothing but whole segments that are
// never masked, and at a file's extension. It then tells nothing about a token.
func byWholeSegments(expression string) bool {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return false
	}
	texts, ok := spell(tree)
	return ok && !slices.ContainsFunc(texts, func(text string) bool {
		parts := strings.Split(text, wildcard)
		for i, part := range parts {
			first, last := i == 0, i == len(parts)-1
			if (part == "" && (first || last)) || (last && !first && extension.MatchString(part)) {
				continue
			}
			whole := (first || strings.HasPrefix(part, "/")) && (last || strings.HasSuffix(part, "/"))
			if !first {
				part = "/reset" + part // after which the most is masked
			}
			if !whole || strings.Contains(part, anyChar) || sanitize.Path(part) != part {
				return true
			}
		}
		return false
	})
}

// spell returns every text that an expression stands for, if they are few and it
// repeats nothing but [wildcards].
func spell(re *syntax.Regexp) (texts []string, ok bool) {
	switch re.Op { //nolint:exhaustive // the others are refused
	case syntax.OpEmptyMatch:
		return []string{""}, true
	case syntax.OpLiteral:
		return []string{string(re.Rune)}, true
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{anyChar}, true
	case syntax.OpStar, syntax.OpPlus:
		return []string{wildcard}, slices.Contains(wildcards, re.Sub[0].String())
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			for r := bounds[0]; r <= bounds[1] && len(texts) <= maxSpellings; r++ {
				texts = append(texts, string(r))
			}
		}
	case syntax.OpQuest, syntax.OpAlternate, syntax.OpCapture:
		if re.Op == syntax.OpQuest {
			texts = []string{""}
		}
		for _, sub := range re.Sub {
			more, ok := spell(sub)
			if !ok {
				return nil, false
			}
			texts = append(texts, more...)
		}
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			endings, ok := spell(sub)
			if !ok || len(texts)*len(endings) > maxSpellings {
				return nil, false
			}
			var longer []string
			for _, start := range texts {
				longer = append(longer, prose.Each(endings, func(ending string) string { return start + ending })...)
			}
			texts = longer
		}
	}
	return texts, len(texts) > 0 && len(texts) <= maxSpellings
}
