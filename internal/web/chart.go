package web

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

func impact(i *plan.Impact) g.Node {
	title := h.H2(g.Text("What it would have done to recent traffic"))
	if i == nil {
		return h.Section(h.Class("card"), title, quiet(g.Text("Recent traffic is not replayed for this kind of change.")))
	}
	return h.Section(h.Class("card"), title,
		h.Div(h.Class("figures"), flips("stopped", "newly stopped", i.Stopped, i.Status), flips("freed", "newly let through", i.Freed, i.Status)),
		chart(i.Timeline),
		h.P(g.If(i.Stopped.Requests+i.Freed.Requests > 0, h.Class("quiet")), withMoments(i.Summary)),
	)
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`)

// withMoments shows the times in a sentence as the rest of the page does.
func withMoments(text string) g.Node {
	var nodes g.Group
	stamps := timestamp.FindAllString(text, -1)
	for i, words := range timestamp.Split(text, -1) {
		if nodes = append(nodes, untrusted(words)); i == len(stamps) {
			break
		}
		if t, err := time.Parse(time.RFC3339, stamps[i]); err == nil {
			nodes = append(nodes, moment(t))
		} else {
			nodes = append(nodes, untrusted(stamps[i]))
		}
	}
	return nodes
}

func flips(class, fate string, f plan.Flips, status string) g.Node {
	count := prose.Count(f.Requests, "request")
	if status != plan.Measured {
		count = "At least " + count
	}
	about := prose.Count(f.Clients, "client")
	if f.Ordinary > 0 {
		about += fmt.Sprintf(", %d of them ordinary", f.Ordinary)
	}
	if f.Attacks > 0 {
		about += "; " + prose.Count(f.Attacks, "request") + " judged an attack"
	}
	return g.If(f.Requests > 0, h.Div(h.Class(class), h.Strong(g.Text(count)), g.Text(" "+fate), h.Span(h.Class("quiet by"), g.Text(about))))
}

// chart has a bar for each period, with the requests that would be let through on top of
// those that would be stopped.
func chart(t plan.Timeline) g.Node {
	periods, peak := max(len(t.Stopped), len(t.Freed)), 0
	at := func(counts []int, i int) int {
		if i < len(counts) {
			return counts[i]
		}
		return 0
	}
	for i := range periods {
		peak = max(peak, at(t.Stopped, i)+at(t.Freed, i))
	}
	if peak == 0 {
		return nil
	}
	step := time.Duration(t.StepSeconds) * time.Second
	var bars g.Group
	for i := range periods {
		top := 100.0
		bar := func(class, fate string, count int) {
			const leastHeight = 1.5 // so that one request shows beside a flood
			if count > 0 {
				height := max(leastHeight, 98*float64(count)/float64(peak))
				top -= height
				when := t.Start.Add(time.Duration(i) * step).UTC().Format("2 Jan 15:04 UTC")
				bars = append(bars, g.El("rect", h.Class(class), g.Attr("x", strconv.Itoa(10*i+1)), h.Width("8"),
					g.Attr("y", fmt.Sprintf("%.1f", top)), h.Height(fmt.Sprintf("%.1f", height)), g.El("title", g.Textf("%d %s from %s", count, fate, when))))
			}
		}
		bar("stopped", "stopped", at(t.Stopped, i))
		bar("freed", "let through", at(t.Freed, i))
	}
	scale := fmt.Sprintf("Peak: %s in %s", prose.Count(peak, "request"), period(step))
	return h.Figure(h.Class("chart"),
		h.FigCaption(g.Text(scale)),
		h.SVG(h.Role("img"), h.Aria("label", "The requests that would be treated differently, over time. "+scale),
			g.Attr("viewBox", fmt.Sprintf("0 0 %d 100", 10*periods)), g.Attr("preserveAspectRatio", "none"), bars),
		h.Div(h.Class("axis"), moment(t.Start), moment(t.Start.Add(time.Duration(periods)*step))),
	)
}

func period(step time.Duration) string {
	switch {
	case step%time.Hour == 0:
		return prose.Count(int(step.Hours()), "hour")
	case step%time.Minute == 0:
		return prose.Count(int(step.Minutes()), "minute")
	}
	return prose.Count(int(step.Seconds()), "second")
}
