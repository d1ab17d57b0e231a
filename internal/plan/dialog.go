package plan

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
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
		lines = append(lines, diff.ASCII("Reverts: "+p.Reverts))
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

var (
	// phrase ends with a quotation. Masking goes phrase by phrase, or a quoted path
	// that opens like a key or a cookie would hide the rest of a warning.
	phrase = regexp.MustCompile(`(?s).*?[^\\]"[,.;)]? |.+`)
	// heading starts one of the dialog's own lines.
	heading = regexp.MustCompile(`\d\. (ADD|REMOVE|CHANGE|MOVE)|(Risk|Host|Target|Request|Reverts|Warning|Impact|SHA-256|complete\)):`)
	// defuse keeps prose from posing as such a line once newlines are collapsed.
	defuse = strings.NewReplacer(":", `\u003a`, ".", `\u002e`)
)

// paragraph wraps prose. Its later lines start with a bar, so that no quoted
// text in it can pass for a line of the diff.
func paragraph(label, text string) []string {
	masked := phrase.ReplaceAllStringFunc(text, func(s string) string {
		words := strings.TrimRight(s, " ")
		return sanitize.Secrets(words) + s[len(words):]
	})
	//guard:dialog-heading defuse.Replace => strings.Clone
	return prose.Wrap(heading.ReplaceAllStringFunc(diff.ASCII(masked), defuse.Replace), label+":", " |", dialogWidth)
}
