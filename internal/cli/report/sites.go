package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
)

// This file draws the parts of the HTML page that are about single load balancers.

const (
	// maxWorst is how many load balancers "Most exposed" shows.
	maxWorst = 10
	// printAllUpTo is the most load balancers that a printout lists in full. For a larger
	// fleet, it lists only those that are exposed: see [siteRow.isExposed].
	printAllUpTo = 30
)

// isExposed reports whether the load balancer serves traffic and has a critical or high finding.
func (row siteRow) isExposed() bool {
	return !row.exposure.Idle && (row.exposure.Has(posture.Critical) || row.exposure.Has(posture.High))
}

func (r *Report) mostExposed() g.Node {
	exposed := slices.DeleteFunc(slices.Clone(r.rows), func(row siteRow) bool { return !row.isExposed() })
	// In a small fleet, the full list is only a little further down.
	if len(exposed) == 0 || len(r.rows) <= maxWorst {
		return nil
	}
	subtitle := "Those that serve traffic and have a critical or high finding, worst first"
	if len(exposed) > maxWorst {
		subtitle = fmt.Sprintf("The worst %d of the %s that serve traffic and have a critical or high finding", maxWorst, number(len(exposed)))
		exposed = exposed[:maxWorst]
	}
	return section("Most exposed", subtitle, g.Map(exposed, func(row siteRow) g.Node { return row.draw(rowStyle{withTeam: true}) }))
}

// hasTeams reports whether any load balancer has the team label.
func (r *Report) hasTeams() bool {
	return len(r.byTeam) > 1 || r.byTeam[""] == nil
}

// groupAnchor is the id of a group's section. It holds a number, since a name is the tenant's text.
func groupAnchor(rank int) string {
	return fmt.Sprint("group-", rank+1)
}

// sitesByGroup has a section for each team or, if there are no teams, for each namespace.
// Nothing in it but low findings is folded away, so a browser's search finds every domain.
func (r *Report) sitesByGroup() g.Node {
	all := r.byNamespace
	groupOf := func(row siteRow) string { return row.namespace }
	title := "Namespace "
	if r.hasTeams() {
		all = r.byTeam
		groupOf = func(row siteRow) string { return row.team }
		title = "Team "
	}
	var sections g.Group
	for rank, name := range all.worstFirst() {
		heading := title + name
		if name == "" {
			heading = "No team label"
		}
		rows := slices.DeleteFunc(slices.Clone(r.rows), func(row siteRow) bool { return groupOf(row) != name })
		sections = append(sections, r.groupSection(groupAnchor(rank), heading, rows))
	}
	return sections
}

func (r *Report) groupSection(anchor, heading string, rows []siteRow) g.Node {
	exposed := 0
	for _, row := range rows {
		if row.isExposed() {
			exposed++
		}
	}
	printsAll := len(r.rows) <= printAllUpTo
	subtitle := fmt.Sprintf("%s, worst first. Exposed (in service, with a critical or high finding): %s. ", count(len(rows), "load balancer"), number(exposed))
	return h.Section(h.ID(anchor),
		h.H2(g.Text(heading)),
		h.P(h.Class("note"),
			g.Text(subtitle),
			g.If(!printsAll && exposed < len(rows), h.Span(h.Class("print-only"), g.Text("Only the exposed are printed."))),
			h.A(h.Class("screen-only"), h.Href("#"+groupsAnchor), g.Text("Back to the overview")),
		),
		// Each row is drawn only as it is written.
		g.NodeFunc(func(w io.Writer) error {
			for _, row := range rows {
				style := rowStyle{screenOnly: !printsAll && !row.isExposed()}
				if err := row.draw(style).Render(w); err != nil {
					return err
				}
			}
			return nil
		}),
	)
}

// A rowStyle says how a load balancer is shown.
type rowStyle struct {
	withTeam bool
	// screenOnly leaves it out of a printout.
	screenOnly bool
}

func (row siteRow) draw(style rowStyle) g.Node {
	class := "site"
	if style.screenOnly {
		class += " screen-only"
	}
	return h.Div(h.Class(class),
		h.Div(
			h.Strong(g.Text(row.namespace+"/"+row.name)),
			g.If(row.idle != "", h.Em(g.Text(" "+strings.ReplaceAll(row.idle, "_", " ")))),
			h.Div(h.Class("note"), g.Text(strings.Join(row.domains, ", "))),
			g.If(style.withTeam && row.team != "", h.Div(h.Class("note"), g.Text("Team "+row.team))),
		),
		h.Div(modeBadge(row.exposure.WAF)),
		h.Div(row.drawFindings()),
	)
}

func (row siteRow) drawFindings() g.Node {
	if len(row.findings) == 0 && len(row.lowChecks) == 0 {
		return h.Span(h.Class("note"), g.Text("No findings"))
	}
	return g.Group{
		g.Map(row.findings, func(f briefFinding) g.Node {
			return h.P(h.B(h.Class(string(f.severity)), g.Text(capitalize(string(f.severity))+" ")), g.Text(capitalize(f.what)))
		}),
		g.If(row.moreFindings > 0, h.P(h.Class("note"), g.Textf("And %s more, which the CSV report lists", number(row.moreFindings)))),
		g.If(len(row.lowChecks) > 0, h.Details(h.Summary(g.Text(count(row.lowFindings, "low finding"))), bullets(row.lowChecks))),
	}
}
