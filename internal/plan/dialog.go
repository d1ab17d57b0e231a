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
// that Markdown cannot restyle it. The hash comes last. A high-risk plan needs it
// typed, so a dialog that the client cut short cannot be approved.
func (r Review) Dialog() string {
	var lines []string
	if r.HighRisk {
		lines = append(lines, "!!! HIGH RISK !!!")
	}
	lines = append(lines, "```")
	lines = append(lines, paragraphs("Effect", r.Summary...)...)
	lines = append(lines, r.sites()...)
	lines = append(lines, paragraphs("Risk", r.Risks...)...)
	lines = append(lines, paragraphs("Warning", r.Warnings...)...)
	if r.Impact != nil {
		lines = append(lines, paragraphs("Impact", r.Impact.Summary)...)
	}
	lines = append(lines, paragraphs("Note", r.Notes...)...)
	lines = append(lines, r.destination()...)
	lines = append(lines, paragraphs("Reverts", r.Reverts...)...)
	lines = append(lines, r.changes()...)
	lines = append(lines, "```", "SHA-256: "+r.SHA256)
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
	// A collection is a Ref without a name: one kind in one namespace.
	var collections []object.Ref
	names := map[object.Ref][]string{}
	for _, ref := range refs {
		collection := object.Ref{Kind: ref.Kind, Namespace: ref.Namespace}
		collections = union(collections, []object.Ref{collection})
		names[collection] = append(names[collection], ref.Name)
	}
	var parts []string
	for i, collection := range collections {
		all := collection
		all.Name = strings.Join(names[collection], ", ")
		if len(names[collection]) > 1 {
			all.Name = "{" + all.Name + "}"
		}
		if i > 0 && collections[i-1].Kind == collection.Kind {
			parts = append(parts, all.ID())
		} else {
			parts = append(parts, all.String())
		}
	}
	return strings.Join(parts, ", ")
}

var (
	// heading matches the start of one of the dialog's own lines.
	heading = regexp.MustCompile(`\d\. (ADD|REMOVE|CHANGE|MOVE)|(Effect|Sites|Risk|Host|Target|On|Reverts|Warning|Impact|Note|SHA-256|complete\)):`)
	// escapeHeading keeps quoted text from looking like such a line, even in a client that drops newlines.
	escapeHeading = strings.NewReplacer(":", `\u003a`, ".", `\u002e`)
)

// paragraphs wraps prose. The later lines of each start with a bar, so that no quoted
// text in it can pass for a line of the server's own.
func paragraphs(label string, texts ...string) []string {
	var lines []string
	for _, text := range texts {
		//guard:dialog-heading escapeHeading.Replace => strings.Clone
		safe := heading.ReplaceAllStringFunc(diff.ASCII(text), escapeHeading.Replace)
		lines = append(lines, prose.Wrap(safe, label+":", " |", diff.Width)...)
	}
	return lines
}
