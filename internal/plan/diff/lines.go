package diff

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Width leaves room, on 80 columns, for the frame that a terminal client draws.
const Width = 78

// Lines renders changes for a person, with every value, in printable ASCII, numbered
// from first. Values are quoted and objects are in braces, so the lines stay
// unambiguous when a client joins them with spaces.
func Lines(changes []Change, first int) []string {
	var lines []string
	for i, c := range changes {
		w := wrapper{lines: []string{fmt.Sprintf("%d. %s", first+i, strings.ToUpper(string(c.Op)))}}
		w.path(c.place())
		if position := c.position(); position != "" {
			w.word("(" + position + ")")
		}
		switch c.Op {
		case Add:
			w.value("= ", c.New, "")
		case Remove:
			w.value("= ", c.Old, "")
		case Modify:
			w.lines[len(w.lines)-1] += ":"
			w.value("", c.Old, "")
			w.value("-> ", c.New, "")
		case Move: // the position says it all
		}
		lines = append(lines, w.lines...)
	}
	return lines
}

// A wrapper fills lines with words, and never breaks one.
type wrapper struct{ lines []string }

const indent = "  "

func (w *wrapper) word(text string) {
	last := w.lines[len(w.lines)-1]
	if len(last)+1+len(text) > Width && last != indent {
		w.lines = append(w.lines, indent)
	}
	w.lines[len(w.lines)-1] += " " + text
}

// pathPart is a member or an index of a rendered path.
var pathPart = regexp.MustCompile(`\.?(\w+|"(\\.|[^"\\])*")|\[(\d+|"(\\.|[^"\\])*")\]|.`)

// path starts on the present line, and is broken only between its parts.
func (w *wrapper) path(text string) {
	w.lines[0] += " "
	for i, part := range pathPart.FindAllString(text, -1) {
		if i > 0 && len(w.lines[len(w.lines)-1])+len(part) >= Width {
			w.lines = append(w.lines, indent+" ")
		}
		w.lines[len(w.lines)-1] += part
	}
}

// value writes v between a prefix and a suffix that stay with its first and last word.
func (w *wrapper) value(prefix string, v any, suffix string) {
	switch v := v.(type) {
	case object.Doc:
		if len(v) > 0 {
			w.members(prefix, v, suffix)
			return
		}
	case []any:
		for i, item := range v {
			w.value(opening(i, prefix+"["), item, closing(i, len(v), "]"+suffix))
		}
		if len(v) > 0 {
			return
		}
	}
	w.word(prefix + Quote(v) + suffix)
}

// members writes an object. Its simple values come first, since they say most of what a rule is about.
func (w *wrapper) members(prefix string, doc object.Doc, suffix string) {
	keys := slices.Sorted(maps.Keys(doc))
	plain := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return nested(doc[key]) })
	rest := slices.DeleteFunc(keys, func(key string) bool { return !nested(doc[key]) })
	for i, key := range slices.Concat(plain, rest) {
		label := opening(i, prefix+"{") + strings.TrimPrefix(Segment{Key: key}.String(), ".") + ":"
		if nested(doc[key]) {
			w.word(label)
			label = ""
		} else {
			label += " "
		}
		w.value(label, doc[key], closing(i, len(doc), "}"+suffix))
	}
}

// nested reports whether v has members of its own, or starts with an item that has.
func nested(v any) bool {
	if list, ok := v.([]any); ok && len(list) > 0 {
		return nested(list[0])
	}
	doc, _ := v.(object.Doc)
	return len(doc) > 0
}

// opening returns text for the first of some values, and nothing for the others.
func opening(i int, text string) string {
	if i == 0 {
		return text
	}
	return ""
}

// closing returns text for the last of n values, and a comma for the others.
func closing(i, n int, text string) string {
	if i == n-1 {
		return text
	}
	return ","
}
