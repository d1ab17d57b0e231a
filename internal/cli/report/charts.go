package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
)

// modeWords has each WAF mode's label, its meaning for the legend, and its sentence for the
// page's heading. The sentence takes a count such as "3 load balancers".
var modeWords = map[posture.Mode]struct{ label, meaning, sentence string }{
	posture.Blocking:   {"Blocking", "it stops attacks", ""},
	posture.Partial:    {"Partial", "some bypass it", "Some requests bypass the WAF on %s."},
	posture.Unknown:    {"Unknown", "not readable", "The WAF could not be read on %s."},
	posture.Monitoring: {"Monitoring", "it only logs", "The WAF only logs attacks on %s."},
	posture.None:       {"No WAF", "no inspection", "There is no WAF on %s."},
}

func modesBestFirst() []posture.Mode {
	modes := posture.Modes()
	slices.Reverse(modes)
	return modes
}

// donut draws the share of each WAF mode as a ring, with its legend.
func donut(t *tally) g.Node {
	var arcs, legend g.Group
	start := 0.0
	for _, mode := range modesBestFirst() {
		n := t.WAF[mode]
		if n > 0 {
			length := 100 * float64(n) / float64(t.LoadBalancers)
			arcs = append(arcs, arc(mode, start, length))
			start += length
		}
		if n > 0 || mode != posture.Unknown {
			meaning := h.Div(h.Class("note meaning"), g.Text(modeWords[mode].meaning))
			legend = append(legend, h.Tr(h.Td(swatch(mode), meaning), figureCell(n)))
		}
	}
	share := percent(t.WAF[posture.Blocking], t.LoadBalancers)
	return h.Div(h.Class("donut"),
		g.El("svg", g.Attr("viewBox", "-20 -20 40 40"), h.Role("img"), h.Aria("label", share+" blocking"),
			g.El("g", g.Attr("transform", "rotate(-90)"), arcs),
			g.El("text", h.Class("share"), g.Attr("y", "1.5"), g.Text(share)),
			g.El("text", g.Attr("y", "6.5"), g.Text("blocking")),
		),
		h.Table(h.Class("plain"), legend),
	)
}

// arc is one part of the ring. Its start and length are percentages.
func arc(mode posture.Mode, start, length float64) g.Node {
	return g.El("circle", h.Class(string(mode)), g.Attr("r", "16"), g.Attr("pathLength", "100"),
		g.Attr("stroke-dasharray", fmt.Sprintf("%.2f 100", length)),
		g.Attr("stroke-dashoffset", fmt.Sprintf("%.2f", -start)),
	)
}

// coverageBar draws the share of each WAF mode as one bar.
func coverageBar(t *tally) g.Node {
	var parts g.Group
	var words []string
	for _, mode := range modesBestFirst() {
		if n := t.WAF[mode]; n > 0 {
			words = append(words, modeWords[mode].label+": "+number(n))
			parts = append(parts, h.Span(h.Class(string(mode)), h.Style(fmt.Sprint("flex:", n))))
		}
	}
	return h.Div(h.Class("bar"), h.Role("img"), h.Title(strings.Join(words, ", ")), parts)
}

func coverageLegend() g.Node { return h.P(h.Class("key"), g.Map(modesBestFirst(), swatch)) }

func swatch(mode posture.Mode) g.Node {
	return h.Span(h.Class("swatch "+string(mode)), g.Text(modeWords[mode].label))
}

// meter draws a bar that is filled to n out of all. It shows no number.
func meter(class string, n, all int) g.Node {
	return h.Div(h.Class("bar"), g.If(n > 0, h.Span(h.Class(class), h.Style(fmt.Sprintf("width:%.1f%%", 100*float64(n)/float64(all))))))
}

func badge(class, text string) g.Node { return h.Span(h.Class("badge "+class), g.Text(text)) }

func modeBadge(mode posture.Mode) g.Node { return badge(string(mode), modeWords[mode].label) }

func severityBadge(severity posture.Severity) g.Node {
	return badge(string(severity), capitalize(string(severity)))
}

func table(titles, rows g.Group) g.Node {
	return h.Div(h.Class("listing"), h.Table(h.THead(h.Tr(titles)), h.TBody(rows)))
}

func textTitle(title string) g.Node { return h.Th(g.Text(title)) }

// figureTitle heads a column of numbers.
func figureTitle(title string) g.Node { return h.Th(h.Class("figure"), g.Text(title)) }

func figureCell(n int) g.Node { return h.Td(h.Class("figure"), g.Text(number(n))) }

// severityCells returns a cell for each count, in the order of [posture.Severities].
func severityCells(counts []int) (cells g.Group) {
	for i, n := range counts {
		class := string(posture.Severities[i])
		if n == 0 {
			class = "zero"
		}
		cells = append(cells, h.Td(h.Class("figure "+class), g.Text(number(n))))
	}
	return cells
}

// percent gives n out of all, rounded down. It is 100% only if n is all, and 0% only if n is 0.
func percent(n, all int) string {
	if n > 0 && 100*n < all {
		return "<1%"
	}
	return strconv.Itoa(100*n/all) + "%"
}

// number writes n with commas between the thousands.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// count is like prose.Count, with commas in the number: "1,200 findings".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// capitalize puts the first letter in upper case, unless its first word is an identifier such as app_firewall.
func capitalize(s string) string {
	word, _, _ := strings.Cut(s, " ")
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 || strings.ContainsAny(word, "_/.") {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}
