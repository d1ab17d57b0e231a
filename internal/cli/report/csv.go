package report

import (
	"bufio"
	"encoding/csv"
	"regexp"
	"strconv"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

func (r *Report) csv(w *bufio.Writer) error {
	out := csv.NewWriter(w)
	//guard:csv-text prose.Each(cells, asText) => prose.Each(cells, func(cell string) string { return cell })
	row := func(cells ...string) { _ = out.Write(prose.Each(cells, asText)) } // out.Error, below, reports a failure
	row("namespace", "load_balancer", "team", "severity", "id", "status", "in_baseline", "what", "object", "path", "fix")
	for _, gap := range r.Incomplete {
		row(gap.Namespace, "", "", "", "unreadable", "unknown", "false", describe(gap), "", "", "")
	}
	for f := range r.findings() {
		row(f.Namespace, f.LoadBalancer, f.Team, string(f.Severity), f.ID, f.Status, strconv.FormatBool(f.InBaseline), f.What, f.Evidence.String(), f.Evidence.Path, f.Fix)
	}
	out.Flush()
	return out.Error()
}

var (
	// formula matches the start of a formula. In some countries a spreadsheet also starts a
	// new cell after each semicolon.
	formula = regexp.MustCompile(`(^|;)([\s"]*[-=+@＝＋－＠])`)
	// figure is what a spreadsheet would turn into a number or a date, such as a team 007.
	figure = regexp.MustCompile(`^\d[-\d.,:/eE% ]*$`)
)

// asText puts an apostrophe before whatever a spreadsheet would compute.
func asText(cell string) string {
	if figure.MatchString(cell) {
		return "'" + cell
	}
	return formula.ReplaceAllString(cell, "$1'$2")
}
