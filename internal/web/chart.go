package web

import (
	"fmt"
	"strconv"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// A direction is one of the two ways in which a plan can treat a request differently.
type direction struct {
	// class gives it its colour.
	class string
	verb  string
}

var (
	stopped = direction{class: "stopped", verb: "stopped"}
	freed   = direction{class: "freed", verb: "let through"}
)

// impact shows what a plan would have done to recent traffic.
func impact(i *plan.Impact) g.Node {
	const title = "What it would have done to recent traffic"
	if i == nil {
		return card(title, quiet(g.Text("Recent traffic is not replayed for this kind of change.")))
	}
	hasFigures := i.Stopped.Requests+i.Freed.Requests > 0
	return card(title,
		h.Div(h.Class("figures"),
			figure(stopped, i.Stopped, i.Status, "newly stopped"),
			figure(freed, i.Freed, i.Status, freedCaption(i)),
		),
		chart(i),
		h.P(g.If(hasFigures, h.Class("quiet")), untrusted(i.Summary)),
	)
}

// freedCaption calls requests "newly" let through only if they are blocked today.
func freedCaption(i *plan.Impact) string {
	switch i.FreedMonitored {
	case 0:
		return "newly let through"
	case i.Freed.Requests:
		return "let through, as they are today, since the firewall only monitors"
	}
	return fmt.Sprintf("let through, %d of them already today, since the firewall only monitors", i.FreedMonitored)
}

// figure gives the number of requests in one direction, and says who sent them.
func figure(d direction, f plan.Flips, status, caption string) g.Node {
	if f.Requests == 0 {
		return nil
	}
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
	return h.Div(h.Class(d.class), h.Strong(g.Text(count)), g.Text(" "+caption), h.Span(h.Class("quiet by"), g.Text(about)))
}

// The chart's own units. The style sheet stretches it to fit.
const (
	periodWidth = 10
	chartHeight = 100
	// minBarHeight keeps one request visible beside a flood.
	minBarHeight = 1.5
)

// chart has a bar for each period, with the requests that would be let through on top of
// those that would be stopped.
func chart(impact *plan.Impact) g.Node {
	t := impact.Timeline
	periods := max(len(t.Stopped), len(t.Freed))
	peak := 0
	for i := range periods {
		peak = max(peak, countAt(t.Stopped, i)+countAt(t.Freed, i))
	}
	if peak == 0 {
		return nil
	}
	step := time.Duration(t.StepSeconds) * time.Second
	var bars g.Group
	for i := range periods {
		b := bar{period: i, start: t.Start.Add(time.Duration(i) * step), peak: peak, top: chartHeight}
		bars = append(bars, b.stack(stopped, countAt(t.Stopped, i)))
		bars = append(bars, b.stack(freed, countAt(t.Freed, i)))
	}
	scale := fmt.Sprintf("Peak: %s in %s", prose.Count(peak, "request"), periodInWords(step))
	return h.Figure(h.Class("chart"),
		h.FigCaption(g.Text(scale)),
		h.SVG(h.Role("img"), h.Aria("label", "The requests that would be treated differently, over time. "+scale),
			g.Attr("viewBox", fmt.Sprintf("0 0 %d %d", periodWidth*periods, chartHeight)), g.Attr("preserveAspectRatio", "none"),
			bars,
		),
		// The first and last periods reach beyond the time that was replayed.
		h.Div(h.Class("axis"), localTime(impact.Start), localTime(impact.End)),
	)
}

func countAt(counts []int, period int) int {
	if period < len(counts) {
		return counts[period]
	}
	return 0
}

// A bar is one period of a chart, while it is drawn from the bottom up.
type bar struct {
	period int
	start  time.Time
	peak   int
	top    float64
}

// stack puts some requests on top of the bar.
func (b *bar) stack(d direction, count int) g.Node {
	if count == 0 {
		return nil
	}
	height := max(minBarHeight, (chartHeight-minBarHeight)*float64(count)/float64(b.peak))
	b.top -= height
	return g.El("rect", h.Class(d.class),
		g.Attr("x", strconv.Itoa(periodWidth*b.period+1)), h.Width(strconv.Itoa(periodWidth-2)),
		g.Attr("y", fmt.Sprintf("%.1f", b.top)), h.Height(fmt.Sprintf("%.1f", height)),
		g.El("title", g.Textf("%d %s from %s", count, d.verb, b.start.UTC().Format(utcLayout))),
	)
}

func periodInWords(step time.Duration) string {
	switch {
	case step%time.Hour == 0:
		return prose.Count(int(step.Hours()), "hour")
	case step%time.Minute == 0:
		return prose.Count(int(step.Minutes()), "minute")
	}
	return prose.Count(int(step.Seconds()), "second")
}
