package plan

import (
	"fmt"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sanitize"
)

// dialogWidth leaves room for the frame that a terminal client draws.
const dialogWidth = 76

// Dialog is the text that the person confirms. All that a user, a tenant or an
// attacker wrote stands in one code block, in ASCII with no backtick, so that
// Markdown cannot restyle it. The hash comes last, so that a high-risk dialog
// that was clipped cannot be approved.
func (p *Plan) Dialog(host string) string {
	var lines []string
	if p.HighRisk() {
		lines = append(lines, "!!! HIGH RISK !!!")
	}
	lines = append(lines, "```")
	for _, reason := range p.Reasons {
		lines = append(lines, paragraph("Risk", reason)...)
	}
	lines = append(lines,
		diff.ASCII("Host: "+host),
		diff.ASCII("Target: "+p.Target.String()),
		diff.ASCII("Request: "+p.Op().Method()+" "+p.Path()),
	)
	if p.Reverts != "" {
		lines = append(lines, "Reverts: "+p.Reverts)
	}
	for _, warning := range p.Warnings {
		lines = append(lines, paragraph("Warning", warning)...)
	}
	if p.Impact != nil {
		lines = append(lines, paragraph("Impact", p.Impact.Summary)...)
	}
	lines = append(lines, fmt.Sprintf("Changes (%d, complete):", len(p.Changes)))
	lines = append(lines, diff.Lines(p.Changes)...)
	lines = append(lines, "```", "SHA-256: "+p.BodySHA256)
	return strings.Join(lines, "\n")
}

// paragraph wraps prose. Its later lines start with a bar, so that no quoted
// text in it can pass for a line of the diff.
func paragraph(label, text string) []string {
	lines := []string{label + ":"}
	for word := range strings.FieldsSeq(diff.ASCII(sanitize.Secrets(text))) {
		if len(lines[len(lines)-1])+1+len(word) > dialogWidth {
			lines = append(lines, " |")
		}
		lines[len(lines)-1] += " " + word
	}
	return lines
}
