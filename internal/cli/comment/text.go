package comment

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/review"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

const terminalWidth = 80

func asText(report *review.Report) string {
	lines := []string{strings.ToUpper(verdict(report))}
	if sentence := headline(report); sentence != "" {
		lines = append(lines, prose.Wrap(sentence, " ", " ", terminalWidth)...)
	}
	for _, s := range sectionsOf(report) {
		lines = append(lines, "", s.heading)
		for _, item := range s.items {
			text := item.Text
			if subject(item) != "" {
				text = subject(item) + ": " + text
			}
			lines = append(lines, prose.Wrap(text, "  -", "   ", terminalWidth)...)
		}
	}
	if changes := diffLines(report); len(changes) > 0 {
		lines = append(lines, "", "Changes")
		for _, line := range changes {
			lines = append(lines, "  "+line)
		}
	}
	lines = append(lines, "", tally(report))
	return strings.Join(lines, "\n") + "\n"
}
