package tool

import (
	"strings"
)

// A List is a string argument that may hold several values, with commas between them.
// A JSON list is taken for one too.
type List string

// Items returns the values in order, trimmed, and each once. A line break
// separates them as a comma does.
func (l List) Items() []string {
	var items []string
	seen := map[string]bool{"": true}
	isSeparator := func(r rune) bool { return r == ',' || r == '\n' }
	for item := range strings.FieldsFuncSeq(string(l), isSeparator) {
		item = strings.TrimSpace(item)
		if !seen[item] {
			items = append(items, item)
			seen[item] = true
		}
	}
	return items
}
