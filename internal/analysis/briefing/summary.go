package briefing

import (
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// summarize says how much needs attention, and names the worst. The findings are worst first.
func (b *briefer) summarize(findings []Finding, unwatched []string) string {
	complete := len(b.view.Incomplete()) == 0
	switch {
	case len(findings) > 0 && complete:
		return describeFindings(findings)
	case len(findings) > 0:
		return describeFindings(findings) + " Not all could be read, so there may be more, and the figures are lower bounds."
	case !complete:
		return "It is not known whether anything needs attention: nothing shows in what could be read. " + b.describeChecks()
	case len(unwatched) > 0:
		return fmt.Sprintf("Nothing shows in this window, but most attacks on %s would not: requests there escape the WAF. %s", prose.Few(unwatched), b.describeChecks())
	}
	return "Nothing needs attention in this window. " + b.describeChecks()
}

func describeFindings(findings []Finding) string {
	bySeverity := map[posture.Severity]int{}
	for _, f := range findings {
		bySeverity[f.Severity]++
	}
	var counts []string
	for _, severity := range posture.Severities {
		if bySeverity[severity] > 0 {
			counts = append(counts, fmt.Sprint(bySeverity[severity], " ", severity))
		}
	}
	return fmt.Sprintf("%s: %s. The worst: %s", prose.Count(len(findings), "finding"), prose.List(counts), findings[0].What)
}

// describeChecks says what a briefing looks for, so that "nothing" is not taken for more than it is.
func (b *briefer) describeChecks() string {
	checks := []string{
		"attacks that got through", "false positives", "customers who are blocked or rate-limited", "floods", "lost traffic",
		"password guessing", "server errors", "expiring certificates and rules", "alerts", "changes", "plans that were overwritten",
	}
	if b.guarantees != "" {
		checks = append(checks, "broken guarantees")
	}
	return "It looked for " + prose.List(checks) + "."
}
