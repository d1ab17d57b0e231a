package terraform

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// Secrets are the values of a plan file that no output may hold. A plan file has them in
// clear, and anything can be one: a partner's address may come from a sensitive variable.
type Secrets struct {
	values []string
}

// addMarked adds the values that Terraform marks as sensitive. marks has the shape of
// values, with true in place of each sensitive value, list or block.
func (s *Secrets) addMarked(values, marks any) {
	sensitive := marks == true
	switch values := values.(type) {
	case object.Doc:
		for name, member := range values {
			s.addMarked(member, markBelow(marks, object.At[any](marks, name)))
		}
	case []any:
		itemMarks, _ := marks.([]any)
		for i, item := range values {
			var mark any
			if i < len(itemMarks) {
				mark = itemMarks[i]
			}
			s.addMarked(item, markBelow(marks, mark))
		}
	case string:
		if sensitive {
			s.add(values)
		}
	case json.Number:
		if sensitive && !object.Unset(values) {
			s.add(values.String())
		}
	}
}

// markBelow returns the mark of a member or item, which inherits that of its parent.
func markBelow(parent, own any) any {
	if parent == true {
		return true
	}
	return own
}

// shortestUnmarked is the least length of a secret that Terraform did not mark. Without it,
// everyday header values such as "1" and "true" would be masked all over the output.
const shortestUnmarked = 8

// AddMasked adds the values that get_object would mask in an object, such as header
// values. Terraform marks only what came from a sensitive variable.
func (s *Secrets) AddMasked(kind catalog.Kind, doc object.Doc) {
	masked := object.Clone(doc)
	sanitize.Object(kind, masked)
	s.addDiffering(doc, masked)
}

// addDiffering adds each string of plain that is different in its masked copy.
func (s *Secrets) addDiffering(plain, masked any) {
	switch plain := plain.(type) {
	case object.Doc:
		for name, member := range plain {
			s.addDiffering(member, object.At[any](masked, name))
		}
	case []any:
		maskedItems, _ := masked.([]any)
		for i, item := range plain {
			var maskedItem any
			if i < len(maskedItems) {
				maskedItem = maskedItems[i]
			}
			s.addDiffering(item, maskedItem)
		}
	case string:
		if masked != plain && len(plain) >= shortestUnmarked {
			s.add(plain)
		}
	}
}

// add adds a value, and the shorter spellings that sentences give it.
func (s *Secrets) add(value string) {
	spellings := []string{
		value,
		strings.TrimSuffix(value, "/32"),
		strings.TrimSuffix(value, "/128"),
		strings.TrimPrefix(value, "COUNTRY_"),
	}
	// A diff shows a value as JSON does, and a sentence may quote it as Go does.
	for _, quoted := range []string{string(object.Encode(value)), strconv.Quote(value), strconv.QuoteToASCII(value)} {
		spellings = append(spellings, quoted[1:len(quoted)-1])
	}
	for _, spelling := range spellings {
		if strings.TrimSpace(spelling) != "" && !slices.Contains(s.values, spelling) {
			s.values = append(s.values, spelling)
		}
	}
}

// Masker returns a function that masks every secret in a text.
func (s *Secrets) Masker() func(text string) string {
	if len(s.values) == 0 {
		return func(text string) string { return text }
	}
	longestFirst := slices.SortedFunc(slices.Values(s.values), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var patterns []string
	for _, value := range longestFirst {
		patterns = append(patterns, secretPattern(value))
	}
	anySecret := regexp.MustCompile(strings.Join(patterns, "|"))
	return func(text string) string { return anySecret.ReplaceAllLiteralString(text, secret.Mask) }
}

var (
	number    = regexp.MustCompile(`^\d+$`)
	shortWord = regexp.MustCompile(`^\w{1,4}$`)
)

// secretPattern matches a secret anywhere. A number or a short word, such as "KP", is
// matched only where it is not part of a longer one.
func secretPattern(value string) string {
	switch {
	case number.MatchString(value):
		return `\b(?:AS)?` + value + `\b`
	case shortWord.MatchString(value):
		return `\b` + value + `\b`
	}
	return "(?i:" + regexp.QuoteMeta(value) + ")"
}

// ReplacesSecret reports whether the apply sends other secrets than the last one did. XC never
// gives their content back, so a comparison with the tenant cannot show that.
func (c Change) ReplacesSecret() bool {
	return c.Action == Update && !object.Equal(secretsIn(c.LastApplied), secretsIn(c.Sent))
}

// secretsIn returns the content of each secret in a value, in a fixed order.
func secretsIn(value any) []any {
	var found []any
	for _, item := range object.At[[]any](value) {
		found = append(found, secretsIn(item)...)
	}
	members := object.At[object.Doc](value)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(secretContents, name) {
			found = append(found, members[name])
		} else {
			found = append(found, secretsIn(members[name])...)
		}
	}
	return found
}
