package web

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func changeGroup(group plan.Group) g.Node {
	return g.Group{h.H3(untrusted(plan.Names(group.Targets))), g.Map(group.Changes, change)}
}

func change(c diff.Change) g.Node {
	view := diff.Views([]diff.Change{c})[0]
	label := "" // XC makes a choice with an empty member, whose name says it all
	if !c.IsItem() && len(c.Path) > 0 && !c.Path[len(c.Path)-1].Rule {
		label = member(c.Path[len(c.Path)-1].Key)
	}
	return h.Div(h.Class("change"),
		h.Div(h.Class("place"), h.B(g.Text(strings.TrimSuffix(sentence(string(c.Op)), "."))), g.Text(" "), h.Code(untrusted(view.Path)),
			g.If(view.Position != "", h.Span(h.Class("quiet"), untrusted(" ("+view.Position+")")))),
		g.If(view.Old != nil, valueLines(h.Del, label, c.Old)),
		g.If(view.New != nil, valueLines(h.Ins, label, c.New)),
	)
}

func valueLines(tag func(...g.Node) g.Node, label string, value any) g.Node {
	return tag(g.Map(outline(nil, 0, label, value), func(l line) g.Node {
		return h.Div(h.Span(h.Class("indent"), g.Text(strings.Repeat("  ", l.depth))), h.Span(untrusted(l.text)))
	}))
}

func member(key string) string { return strings.TrimPrefix(diff.Step{Key: key}.String(), ".") + ":" }

type line struct {
	depth int
	text  string
}

// outline appends every leaf of a value, each member on a line beneath its parent. Values
// are quoted, so none can pass for a member.
func outline(lines []line, depth int, label string, value any) []line {
	doc, _ := value.(object.Doc)
	list, _ := value.([]any)
	if len(doc) == 0 && len(list) == 0 {
		return append(lines, line{depth, strings.TrimSpace(label + " " + diff.Quote(value))})
	}
	if label != "" {
		lines, depth = append(lines, line{depth, label}), depth+1
	}
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		lines = outline(lines, depth, member(key), doc[key])
	}
	for i, item := range list {
		lines = outline(lines, depth, "["+strconv.Itoa(i)+"]", item)
	}
	return lines
}
