package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A Review is all that a person is shown of a plan, in the order of showing. It renders
// nothing. Its prose has no secrets, but may quote anyone: whoever draws it escapes it.
type Review struct {
	HighRisk bool
	// Summary is the server's own account of the changes. No reason or description is in it.
	Summary  []string
	Risks    []string
	Warnings []string
	Impact   *Impact

	Host string
	// Requests are in the order of sending.
	Requests []Request
	Reverts  []string
	// Groups hold every change.
	Groups []Group

	// ObjectName is what the person types.
	ObjectName string
	SHA256     string
	Deadline   time.Time
}

// A Request says where one step goes.
type Request struct {
	Target       object.Ref
	Method, Path string
}

// A Group is some changes that each of its targets gets.
type Group struct {
	Targets []object.Ref
	Changes []diff.Change
}

// Review returns what the person judges the plan by.
func (p *Plan) Review(host string) Review {
	r := Review{
		HighRisk: p.HighRisk(), Summary: prose.Each(p.Summary, masked), Risks: prose.Each(p.Reasons(), masked), Warnings: prose.Each(p.Warnings, masked),
		Host: host, Reverts: p.Reverts(), Groups: p.Groups(), ObjectName: p.ObjectName(), SHA256: p.SHA256(), Deadline: p.Deadline(),
	}
	if p.Impact != nil {
		r.Impact = new(*p.Impact)
		r.Impact.Summary = masked(p.Impact.Summary)
	}
	for _, step := range p.Steps {
		r.Requests = append(r.Requests, Request{step.Target, step.Op().Method(), step.Path()})
	}
	return r
}

// Groups returns every change of the plan. One that several objects get stands once.
func (p *Plan) Groups() []Group {
	if len(p.Steps) == 1 {
		return []Group{{p.Targets(), p.Steps[0].Changes}}
	}
	var distinct []*Group
	byText := map[string]*Group{}
	for _, step := range p.Steps {
		for _, c := range diff.Unnumbered(diff.Itemize(step.Changes)) {
			text := fmt.Sprintf("%s %s", step.Target.Kind, object.Encode(diff.Views([]diff.Change{c})))
			if byText[text] == nil {
				byText[text] = &Group{Changes: []diff.Change{c}}
				distinct = append(distinct, byText[text])
			}
			byText[text].Targets = append(byText[text].Targets, step.Target)
		}
	}
	var groups []Group
	for _, one := range distinct {
		if i := slices.IndexFunc(groups, func(g Group) bool { return slices.Equal(g.Targets, one.Targets) }); i >= 0 {
			groups[i].Changes = append(groups[i].Changes, one.Changes...)
		} else {
			groups = append(groups, *one)
		}
	}
	return groups
}

// phrase ends with a quotation.
var phrase = regexp.MustCompile(`(?s).*?[^\\]"[,.;)]? |.+`)

// masked goes phrase by phrase, or a quoted path that opens like a key or a cookie
// would hide the rest of a warning.
func masked(text string) string {
	return phrase.ReplaceAllStringFunc(text, func(s string) string {
		words := strings.TrimRight(s, " ")
		return sanitize.Secrets(words) + s[len(words):]
	})
}
