package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// table writes the most severe findings first, and the totals last, where a terminal leaves them in view.
func (r *Report) table(w *bufio.Writer) error {
	siteWidth := len("load balancer")
	checkWidth := len("check")
	for _, row := range r.rows {
		siteWidth = max(siteWidth, len(row.namespace+"/"+row.name))
	}
	for id := range r.failing {
		checkWidth = max(checkWidth, len(id))
	}
	line := func(severity posture.Severity, site, check, what string) {
		_, _ = fmt.Fprintf(w, "%-8s  %-*s  %-*s  %s\n", severity, siteWidth, site, checkWidth, check, what)
	}
	line("severity", "load balancer", "check", "finding")
	var totals []string
	for _, severity := range posture.Severities {
		total := fmt.Sprint(r.total.Findings[severity], " ", severity)
		if r.Baseline != nil {
			total += fmt.Sprintf(" (%d new)", r.total.New[severity])
		}
		totals = append(totals, total)
		for f := range r.findings() {
			if f.Severity != severity {
				continue
			}
			if f.InBaseline {
				f.What += " [in the baseline]"
			}
			line(severity, f.site(), f.ID, f.What)
		}
	}
	_, _ = fmt.Fprintf(w, "\n%s: %s\n", prose.Count(r.total.LoadBalancers, "load balancer"), strings.Join(totals, ", "))
	for _, unread := range r.unreadLines() {
		_, _ = fmt.Fprintln(w, "Incomplete:", unread)
	}
	return nil
}
