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

// html writes one page that loads nothing and runs nothing, so it can be mailed or printed.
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
			r.heading(),
			r.warning(),
			g.Iff(len(r.rows) > 0, r.sections),
			h.Footer(g.Textf("Made by f5xc-waap-mcp %s from the configuration, not from traffic. The CSV and JSON reports have every finding.", r.Version)),
		)),
	)).Render(w)
}

// sections go from the whole fleet down to each load balancer.
func (r *Report) sections() g.Node {
	coverage := section("WAF coverage", "Load balancers, by what the WAF does", donut(r.total))
	return g.Group{
		h.Div(h.Class("pair"), coverage, r.severities()),
		r.priorities(),
		r.groupTables(),
		r.mostExposed(),
		r.sitesByGroup(),
	}
}

func section(title, subtitle string, content ...g.Node) g.Node {
	return h.Section(h.H2(g.Text(title)), h.P(h.Class("note"), g.Text(subtitle)), g.Group(content))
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
		n := r.total.WAF[mode]
		if n > 0 && mode != posture.Blocking {
			rest = append(rest, fmt.Sprintf(modeWords[mode].sentence, count(n, "load balancer")))
		}
	}
	return h.Header(
		h.P(h.Class("kicker"), g.Textf("WAF posture · %s · %s", r.Tenant, r.Time.UTC().Format("2 January 2006, 15:04 UTC"))),
		h.H1(g.Text(headline)),
		h.P(h.Class("subtitle"), g.Text(strings.Join(rest, " "))),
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

// severities shows how many load balancers have a finding of each severity.
func (r *Report) severities() g.Node {
	affected := make([]int, len(posture.Severities))
	for _, row := range r.rows {
		for i, n := range row.exposure.Counts {
			if n > 0 {
				affected[i]++
			}
		}
	}
	var rows g.Group
	for i, severity := range posture.Severities {
		findings := count(r.total.Findings[severity], "finding")
		if r.Baseline != nil {
			findings += ", " + number(r.total.New[severity]) + " new"
		}
		rows = append(rows, h.Tr(
			h.Td(severityBadge(severity)),
			h.Td(h.Class("wide"), meter(string(severity), affected[i], len(r.rows)), h.Div(h.Class("note"), g.Text(findings))),
			figureCell(affected[i]),
		))
	}
	return section("Findings", "Load balancers with a finding of each severity", h.Table(h.Class("plain"), rows))
}

// priorities lists the checks that fail, the most severe and most widespread first.
func (r *Report) priorities() g.Node {
	checks := slices.DeleteFunc(posture.Checks(), func(c posture.Check) bool { return r.failing[c.ID] == 0 })
	slices.SortStableFunc(checks, func(a, b posture.Check) int {
		bySeverity := slices.Index(posture.Severities, a.Severity) - slices.Index(posture.Severities, b.Severity)
		return cmp.Or(bySeverity, r.failing[b.ID]-r.failing[a.ID])
	})
	var urgent, others []posture.Check
	for _, c := range checks {
		if c.Severity == posture.Critical || c.Severity == posture.High {
			urgent = append(urgent, c)
		} else {
			others = append(others, c)
		}
	}
	more := h.Summary(g.Text(count(len(others), "more problem") + ", of medium or low severity"))
	return section("What to fix first", "Critical and high findings, by how many load balancers have them",
		g.If(len(urgent) == 0, h.P(g.Text("No finding is critical or high."))),
		g.If(len(urgent) > 0, r.checkTable(urgent)),
		g.If(len(others) > 0, h.Details(h.Class("more"), more, r.checkTable(others))),
	)
}

func (r *Report) checkTable(checks []posture.Check) g.Node {
	titles := g.Group{textTitle("Severity"), textTitle("Problem and remedy"), textTitle(""), figureTitle("Load balancers")}
	rows := g.Map(checks, func(c posture.Check) g.Node {
		return h.Tr(
			h.Td(severityBadge(c.Severity)),
			h.Td(g.Text(c.Finds), h.Div(h.Class("note"), g.Text(c.Fix+" "), h.Code(g.Text(c.ID)))),
			h.Td(h.Class("chart"), meter(string(c.Severity), r.failing[c.ID], len(r.rows))),
			figureCell(r.failing[c.ID]),
		)
	})
	return h.Div(h.Class("checks"), table(titles, rows))
}

// groupTables compares the teams and the namespaces. The rows of the first table lead to
// the sections of [Report.sitesByGroup].
func (r *Report) groupTables() g.Node {
	const about = "Worst first. The last four columns count findings."
	if !r.hasTeams() {
		subtitle := fmt.Sprintf("%s No load balancer has the label %q, so there are no teams: set it in XC, or name another with --team-label.", about, r.TeamLabel)
		return section("By namespace", subtitle, h.ID(groupsAnchor), groupTable("Namespace", r.byNamespace, groupLink))
	}
	subtitle := fmt.Sprintf("%s A team is the value of the label %q.", about, r.TeamLabel)
	return g.Group{
		section("By team", subtitle, h.ID(groupsAnchor), groupTable("Team", r.byTeam, groupLink)),
		section("By namespace", about, groupTable("Namespace", r.byNamespace, groupName)),
	}
}

func groupName(name string, _ int) g.Node {
	if name == "" {
		return h.Em(g.Text("No label"))
	}
	return h.Strong(g.Text(name))
}

// groupLink is a group's name, as a link to its section.
func groupLink(name string, rank int) g.Node {
	return h.A(h.Href("#"+groupAnchor(rank)), groupName(name, rank))
}

// groupTable has a row for each group, worst first. label draws the name of the group, given
// its rank, which is 0 for the worst.
func groupTable(title string, all groups, label func(name string, rank int) g.Node) g.Node {
	var rows g.Group
	for rank, name := range all.worstFirst() {
		t := all[name]
		rows = append(rows, h.Tr(
			h.Td(h.Class("name"), label(name, rank)),
			figureCell(t.LoadBalancers),
			h.Td(h.Class("chart long"), coverageBar(t)),
			h.Td(h.Class("figure"), g.Text(percent(t.WAF[posture.Blocking], t.LoadBalancers))),
			severityCells(t.counts()),
		))
	}
	titles := g.Group{
		textTitle(title), figureTitle("Load balancers"), textTitle("WAF coverage"), figureTitle("Blocking"),
		figureTitle("Critical"), figureTitle("High"), figureTitle("Medium"), figureTitle("Low"),
	}
	return h.Div(h.Class("groups"), table(titles, rows), coverageLegend())
}
