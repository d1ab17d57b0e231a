package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Dialog draws the review as the text that the person confirms. All that a user, a
// tenant or an attacker wrote stands in one code block, in ASCII with no backtick, so
// that Markdown cannot restyle it. The hash comes last, so that a high-risk dialog
// that was clipped cannot be approved.
func (r Review) Dialog() string {
	var lines []string
	if r.HighRisk {
		lines = append(lines, "!!! HIGH RISK !!!")
	}
	lines = slices.Concat(lines, []string{"```"}, paragraphs("Effect", r.Summary...), r.sites(), paragraphs("Risk", r.Risks...), paragraphs("Warning", r.Warnings...))
	if r.Impact != nil {
		lines = append(lines, paragraphs("Impact", r.Impact.Summary)...)
	}
	lines = slices.Concat(lines, r.destination(), paragraphs("Reverts", r.Reverts...), r.changes(), []string{"```", "SHA-256: " + r.SHA256})
	return strings.Join(lines, "\n")
}

// sites names the load balancers that the plan reaches, if there are several and the diff
// does not name them all, as when they share the firewall that it changes.
func (r Review) sites() []string {
	const maxNamed = 50
	targets := map[string]bool{}
	for _, request := range r.Requests {
		targets[request.Target.ID()] = true
	}
	unnamed := func(site string) bool { return !targets[site] }
	if len(r.Sites) < 2 || !slices.ContainsFunc(r.Sites, unnamed) {
		return nil
	}
	text := strings.Join(r.Sites[:min(len(r.Sites), maxNamed)], ", ")
	if more := len(r.Sites) - maxNamed; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return paragraphs("Sites", text)
}

func (r Review) destination() []string {
	host := diff.ASCII("Host: " + r.Host)
	if len(r.Requests) != 1 {
		return []string{host, "Target: " + r.ObjectName}
	}
	only := r.Requests[0]
	return []string{host, diff.ASCII("Target: " + only.Target.String())}
}

func (r Review) changes() []string {
	var lines []string
	count := 0
	for _, g := range r.Groups {
		if len(r.Requests) != 1 {
			lines = append(lines, paragraphs("On", Names(g.Targets))...)
		}
		lines = append(lines, diff.Lines(g.Changes, count+1)...)
		count += len(g.Changes)
	}
	return slices.Insert(lines, 0, fmt.Sprintf("Changes (%d, complete):", count))
}

// Names lists every one of some objects, briefly: "app_firewall prod/{a, b}, dev/c".
func Names(refs []object.Ref) string {
	var homes []object.Ref
	within := map[object.Ref][]string{}
	for _, ref := range refs {
		home := object.Ref{Kind: ref.Kind, Namespace: ref.Namespace}
		homes, within[home] = union(homes, []object.Ref{home}), append(within[home], ref.Name)
	}
	parts := make([]string, len(homes))
	for i, home := range homes {
		if home.Name = strings.Join(within[home], ", "); len(within[homes[i]]) > 1 {
			home.Name = "{" + home.Name + "}"
		}
		if parts[i] = home.ID(); i == 0 || homes[i-1].Kind != home.Kind {
			parts[i] = home.String()
		}
	}
	return strings.Join(parts, ", ")
}

var (
	// heading starts one of the dialog's own lines.
	heading = regexp.MustCompile(`\d\. (ADD|REMOVE|CHANGE|MOVE)|(Effect|Sites|Risk|Host|Target|On|Reverts|Warning|Impact|SHA-256|complete\)):`)
	// defuse keeps prose from posing as such a line once newlines are collapsed.
	defuse = strings.NewReplacer(":", `\u003a`, ".", `\u002e`)
)

// paragraphs wraps prose. The later lines of each start with a bar, so that no quoted
// text in it can pass for a line of the server's own.
func paragraphs(label string, texts ...string) []string {
	var lines []string
	for _, text := range texts {
		//guard:dialog-heading defuse.Replace => strings.Clone
		lines = append(lines, prose.Wrap(heading.ReplaceAllStringFunc(diff.ASCII(text), defuse.Replace), label+":", " |", diff.Width)...)
	}
	return lines
}
