package web

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// changeGroup draws some changes, with the names of all the objects that get them. Nothing
// in a diff is ever folded away.
func changeGroup(group plan.Group) g.Node {
	const namedInHeading = 3
	targets := unbrokenWords(plan.Names(group.Targets))
	changes := g.Map(runsOf(group.Changes), changeBox)
	if len(group.Targets) <= namedInHeading {
		return g.Group{h.H3(targets), changes}
	}
	heading := h.H3(g.Text("On each of " + prose.Count(len(group.Targets), "object")))
	return g.Group{heading, changes, h.P(h.Class("targets"), g.Text("They are: "), targets)}
}

// unbrokenWords keeps a browser from breaking a line at the hyphen inside a name.
func unbrokenWords(text string) g.Node {
	var words g.Group
	for word := range strings.FieldsSeq(text) {
		words = append(words, h.Span(h.Class("word"), untrusted(word)), g.Text(" "))
	}
	return words
}

// runsOf groups changes into runs, each of which is drawn as one box. A run adds or removes
// neighbouring items of a list that each have just one value, such as the prefixes of a
// prefix set. Any other change is a run of its own.
func runsOf(changes []diff.Change) [][]diff.Change {
	var runs [][]diff.Change
	for i, c := range changes {
		if i > 0 && follows(changes[i-1], c) {
			runs[len(runs)-1] = append(runs[len(runs)-1], c)
		} else {
			runs = append(runs, []diff.Change{c})
		}
	}
	return runs
}

// follows reports whether c continues the run that ends with previous.
func follows(previous, c diff.Change) bool {
	previousSlot := plainSlot(previous)
	slot := plainSlot(c)
	if previousSlot == nil || slot == nil || slot.Index != previousSlot.Index+1 {
		return false
	}
	return previous.Op == c.Op && slices.Equal(previous.Path, c.Path) && previous.Leaves()[0].Path == c.Leaves()[0].Path
}

// plainSlot returns the place of the item that c adds or removes, if that has one value and
// no name. Otherwise it returns nil.
func plainSlot(c diff.Change) *diff.Slot {
	slot := cmp.Or(c.To, c.From)
	if slot == nil || slot.Named || len(c.Leaves()) != 1 {
		return nil
	}
	return slot
}

// changeBox draws a run: its path, then what is removed and what is added.
func changeBox(run []diff.Change) g.Node {
	const topLevel = 0
	c := run[0]
	view := diff.Views(run[:1])[0]
	verb := capitalised(string(c.Op)) + " "
	detail := view.Position
	removed := g.Map(linesOf(c.Old, labelOf(c), topLevel), line.draw)
	added := g.Map(linesOf(c.New, labelOf(c), topLevel), line.draw)
	if len(run) > 1 {
		verb += prose.Count(len(run), "item") + ", starting at "
		if field := strings.TrimPrefix(c.Leaves()[0].Path, "."); field != "" {
			detail = "each has only " + field
		}
		removed = onlyValues(run)
		added = removed
	}
	place := h.Div(h.Class("place"),
		h.B(g.Text(verb)), h.Code(untrusted(view.Path)),
		g.If(detail != "", h.Span(h.Class("quiet"), untrusted(" ("+detail+")"))),
	)
	return h.Div(h.Class("change"), place, g.If(view.Old != nil, h.Del(removed)), g.If(view.New != nil, h.Ins(added)))
}

// onlyValues draws the one value of each item of a run, in columns.
func onlyValues(run []diff.Change) g.Group {
	nodes := g.Group{h.Class("columns")}
	for _, c := range run {
		nodes = append(nodes, line{text: string(object.Encode(c.Leaves()[0].Value))}.draw())
	}
	return nodes
}

// labelOf returns a changed field's name, to be shown beside its value. XC writes many
// choices as an empty field, such as "blocking: {}", whose value alone would say nothing.
func labelOf(c diff.Change) string {
	if c.IsItem() || len(c.Path) == 0 {
		return ""
	}
	last := c.Path[len(c.Path)-1]
	if last.Rule {
		return ""
	}
	return fieldLabel(last.Key)
}

func fieldLabel(key string) string {
	return strings.TrimPrefix(diff.Segment{Key: key}.String(), ".") + ":"
}

// A line is one field or item of a value.
type line struct {
	depth int
	text  string
}

func (l line) draw() g.Node {
	indent := h.Span(h.Class("indent"), g.Text(strings.Repeat("  ", l.depth)))
	return h.Div(g.If(l.depth > 0, indent), h.Span(untrusted(l.text)))
}

// linesOf returns all of a value, each field on a line beneath its parent. Values are
// quoted, so none can pass for a field.
func linesOf(value any, label string, depth int) []line {
	doc, _ := value.(object.Doc)
	list, _ := value.([]any)
	if len(doc) == 0 && len(list) == 0 {
		return []line{{depth, strings.TrimSpace(label + " " + string(object.Encode(value)))}}
	}
	var lines []line
	if label != "" {
		lines = append(lines, line{depth, label})
		depth++
	}
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		lines = append(lines, linesOf(doc[key], fieldLabel(key), depth)...)
	}
	for i, item := range list {
		lines = append(lines, linesOf(item, "["+strconv.Itoa(i)+"]", depth)...)
	}
	return lines
}
