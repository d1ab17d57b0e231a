package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A View is a change as a result or an audit line gives it.
type View struct {
	Op   Op              `json:"op"`
	Path string          `json:"path"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
	// Position says where a rule stands, or where an item moves.
	Position string `json:"position,omitempty"`
}

// Views returns the [View] of each change.
func Views(changes []Change) []View {
	views := make([]View, len(changes))
	for i, c := range changes {
		views[i] = View{Op: c.Op, Path: c.place(), Position: c.position()}
		if c.Op == Remove || c.Op == Modify {
			views[i].Old = object.Encode(c.Old)
		}
		if c.Op == Add || c.Op == Modify {
			views[i].New = object.Encode(c.New)
		}
	}
	return views
}

// A Leaf is a scalar, or an empty object or list, inside a changed value.
type Leaf struct {
	// Path is relative to the change.
	Path  string
	Value any
}

// Leaves returns all that c removes, then all that it adds.
func (c Change) Leaves() []Leaf {
	switch c.Op {
	case Add:
		return flatten(nil, "", c.New)
	case Remove:
		return flatten(nil, "", c.Old)
	case Modify:
		return flatten(flatten(nil, "", c.Old), "", c.New)
	default:
		return nil
	}
}

// flatten appends the leaves of v, which is at path, to leaves.
func flatten(leaves []Leaf, path string, v any) []Leaf {
	before := len(leaves)
	switch v := v.(type) {
	case object.Doc:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			leaves = flatten(leaves, path+Segment{Key: key}.String(), v[key])
		}
	case []any:
		for i, item := range v {
			leaves = flatten(leaves, fmt.Sprintf("%s[%d]", path, i), item)
		}
	}
	if len(leaves) == before {
		leaves = append(leaves, Leaf{Path: path, Value: v})
	}
	return leaves
}

// place names what c touches.
func (c Change) place() string {
	slot := c.From
	if slot == nil {
		slot = c.To
	}
	switch {
	case slot == nil:
		return c.Path.String()
	case slot.Named:
		return c.Path.to(Segment{Key: slot.ID, Rule: true}).String()
	}
	return fmt.Sprintf("%s[%d]", c.Path, slot.Index)
}

func (c Change) position() string {
	switch {
	case c.Op == Move:
		return fmt.Sprintf("from index %d to %d", c.From.Index, c.To.Index)
	case c.To == nil || !c.To.Named:
		return ""
	}
	place := "last"
	if c.To.Next != "" {
		place = "before " + Quote(c.To.Next)
	}
	if c.To.Index == unnumbered {
		return place
	}
	return fmt.Sprintf("index %d, %s", c.To.Index, place)
}

func (p Path) String() string {
	var b strings.Builder
	for _, segment := range p {
		b.WriteString(segment.String())
	}
	return strings.TrimPrefix(b.String(), ".")
}

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s Segment) String() string {
	switch {
	case s.Rule:
		return "[" + Quote(s.Key) + "]"
	case plainKey.MatchString(s.Key):
		return "." + s.Key
	}
	return "." + Quote(s.Key)
}

// Quote returns v as JSON that has been through [ASCII].
func Quote(v any) string { return ASCII(string(object.Encode(v))) }

// ASCII writes as \uXXXX whatever could deceive the reader of a dialog:
// anything but printable ASCII (line breaks, look-alikes, bidirectional
// controls), the backtick that ends a code block, and a second space in a row,
// which clients collapse.
func ASCII(s string) string {
	var b strings.Builder
	var prev rune
	for _, r := range s {
		//guard:dialog-fence r == '`' => false
		if r < ' ' || r > '~' || r == '`' || (r == ' ' && prev == ' ') {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		} else {
			b.WriteRune(r)
		}
		prev = r
	}
	return b.String()
}
