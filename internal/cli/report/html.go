package report

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

//go:embed page.css
var styles string

// groupsAnchor is the id of the table whose rows lead to the load balancers.
const groupsAnchor = "groups"

// html is one page that loads nothing and runs nothing, so it can be mailed or printed.
func (r *Report) html(w *bufio.Writer) error {
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content("default-src 'none'; style-src 'unsafe-inline'")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.TitleEl(g.Text("WAF posture of "+r.Tenant)),
			h.StyleEl(g.Raw(styles)),
		),
		h.Body(h.Main(
			r.heading(), r.warning(),
			g.Iff(len(r.rows) > 0, func() g.Node {
				return g.Group{
					h.Div(h.Class("pair"), section("WAF coverage", "Load balancers, by what the WAF does", donut(r.total)), r.severities()),
					r.priorities(),
					r.groupTables(),
					r.mostExposed(),
					r.sitesByGroup(),
				}
			}),
			h.Footer(g.Textf("Made by f5xc-waap-mcp %s from the configuration, not from traffic. The CSV and JSON reports have every finding.", r.Version)),
		)),
	)).Render(w)
}

func section(title, note string, content ...g.Node) g.Node {
	return h.Section(h.H2(g.Text(title)), h.P(h.Class("note"), g.Text(note)), g.Group(content))
}

func (r *Report) heading() g.Node {
	all := r.total.LoadBalancers
	blocking := r.total.WAF[posture.Blocking]
	which := count(all, "load balancer")
	if len(r.Incomplete) > 0 {
		which = "the " + which + " that could be read"
	}
	headline := fmt.Sprintf("A WAF blocks attacks on %s of %s.", number(blocking), which)
	switch {
	case all == 0 && r.complete():
		headline = "No load balancer was found."
	case all == 0:
		headline = "No load balancer could be read."
	}
	var rest []string
	for _, mode := range posture.Modes() {
		if n := r.total.WAF[mode]; n > 0 && mode != posture.Blocking {
			rest = append(rest, fmt.Sprintf(modeWords[mode].sentence, number(n)))
		}
	}
	return h.Header(
		h.P(h.Class("kicker"), g.Textf("WAF posture · %s · %s", r.Tenant, r.Time.UTC().Format("2 January 2006, 15:04 UTC"))),
		h.H1(g.Text(headline)),
		h.P(h.Class("lead"), g.Text(strings.Join(rest, " "))),
		h.P(h.Class("note"), g.Text("Namespaces covered: "+prose.List(r.Namespaces))),
		g.If(r.Selector != "", h.P(h.Class("note"), g.Text("Only the load balancers of this selection: "+r.Selector))),
	)
}

func (r *Report) warning() g.Node {
	return g.If(!r.complete(), h.Aside(h.Role("alert"),
		h.Strong(g.Text("This report is incomplete, so things may be worse than it shows.")), bullets(r.unreadLines()),
	))
}

func bullets(sentences []string) g.Node {
	return h.Ul(g.Map(sentences, func(s string) g.Node { return h.Li(g.Text(capitalize(s))) }))
}

func (r *Report) severities() g.Node {
	affected := make([]int, len(posture.Severities))
	for _, row := range r.rows {
		for i, n := range row.exposure.Counts {
			affected[i] += min(n, 1)
		}
	}
	var rows g.Group
	for i, severity := range posture.Severities {
		findings := count(r.total.Findings[severity], "finding")
		if r.Baseline != nil {
			findings += ", " + number(r.total.New[severity]) + " new"
		}
		rows = append(rows, h.Tr(
			h.Td(badge(string(severity), capitalize(string(severity)))), h.Td(h.Class("wide"), meter(string(severity), affected[i], len(r.rows))),
			figureCell(affected[i]), h.Td(h.Class("note nowrap"), g.Text(findings)),
		))
	}
	return section("Findings", "Load balancers with a finding of each severity", h.Table(h.Class("plain"), rows))
}

func (r *Report) priorities() g.Node {
	checks := slices.DeleteFunc(posture.Checks(), func(c posture.Check) bool { return r.failing[c.ID] == 0 })
	slices.SortStableFunc(checks, func(a, b posture.Check) int {
		bySeverity := slices.Index(posture.Severities, a.Severity) - slices.Index(posture.Severities, b.Severity)
		return cmp.Or(bySeverity, r.failing[b.ID]-r.failing[a.ID])
	})
	urgent := 0
	for _, c := range checks {
		if c.Severity == posture.Critical || c.Severity == posture.High {
			urgent++
		}
	}
	return section("What to fix first", "Critical and high findings, by how many load balancers have them",
		g.If(urgent == 0, h.P(g.Text("No finding is critical or high."))),
		folded(checks, urgent, "medium and low", func(checks []posture.Check) g.Node {
			return table([]string{"Severity", "Problem and remedy", "", "#Load balancers"}, g.Map(checks, func(c posture.Check) g.Node {
				return h.Tr(
					h.Td(badge(string(c.Severity), capitalize(string(c.Severity)))),
					h.Td(g.Text(c.Finds), h.Div(h.Class("note"), g.Text(c.Fix+" "), h.Code(g.Text(c.ID)))),
					h.Td(h.Class("chart"), meter(string(c.Severity), r.failing[c.ID], len(r.rows))), figureCell(r.failing[c.ID]),
				)
			}))
		}),
	)
}

// folded draws the first few items, and the others behind a click.
func folded[T any](items []T, few int, others string, draw func([]T) g.Node) g.Node {
	shown := items[:few]
	rest := items[few:]
	return g.Group{
		g.If(len(shown) > 0, draw(shown)),
		g.If(len(rest) > 0, h.Details(h.Summary(g.Textf("%s more: %s", number(len(rest)), others)), draw(rest))),
	}
}

// groupTables compares the teams and the namespaces. The rows of the first table lead to
// the sections of [Report.sitesByGroup].
func (r *Report) groupTables() g.Node {
	const order = "Gravest findings first."
	if !r.hasTeams() {
		note := fmt.Sprintf("%s No load balancer has the label %q, so there are no teams: set it in XC, or name another with --team-label.", order, r.TeamLabel)
		return section("By namespace", note, h.ID(groupsAnchor), groupTable("Namespace", r.byNamespace, true))
	}
	note := fmt.Sprintf("%s A team is the value of the label %q.", order, r.TeamLabel)
	return g.Group{
		section("By team", note, h.ID(groupsAnchor), groupTable("Team", r.byTeam, true)),
		section("By namespace", order, groupTable("Namespace", r.byNamespace, false)),
	}
}

func groupTable(title string, all groups, linked bool) g.Node {
	var rows g.Group
	for rank, name := range all.worstFirst() {
		label := h.Strong(g.Text(name))
		if name == "" {
			label = h.Em(g.Text("No label"))
		}
		if linked {
			label = h.A(h.Href("#"+groupAnchor(rank)), label)
		}
		t := all[name]
		rows = append(rows, h.Tr(
			h.Td(h.Class("name"), label),
			figureCell(t.LoadBalancers),
			h.Td(h.Class("chart long"), coverageBar(t)),
			h.Td(h.Class("figure"), g.Text(percent(t.WAF[posture.Blocking], t.LoadBalancers))),
			severityCells(t.counts()),
		))
	}
	columns := []string{title, "#Load balancers", "WAF coverage", "#Blocking", "#Critical", "#High", "#Medium", "#Low"}
	return h.Div(h.Class("groups"), table(columns, rows), coverageLegend())
}
