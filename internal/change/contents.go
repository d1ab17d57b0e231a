package change

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Contents say what a plan changes: its one object and that object's changes, or else
// how many objects it has and the groups of their changes.
type Contents struct {
	object.Ref
	Changes []diff.View  `json:"changes,omitempty"`
	Objects int          `json:"objects,omitempty"`
	Groups  []plan.Group `json:"groups,omitempty"`

	// Abridged is set if the result had no room for the changes. Targets then takes the
	// place of Groups, so that the objects are always listed.
	Abridged string    `json:"abridged,omitempty"`
	Targets  []Targets `json:"targets,omitempty"`
}

// Targets are a plan's objects of one kind in one namespace.
type Targets struct {
	Kind      catalog.Kind `json:"kind"`
	Namespace string       `json:"namespace"`
	Names     []string     `json:"names"`
}

func contentsOf(p *plan.Plan) Contents {
	if len(p.Steps) == 1 {
		return Contents{Ref: p.Target(), Changes: diff.Views(p.Steps[0].Changes)}
	}
	return Contents{Objects: len(p.Steps), Groups: p.Groups()}
}

func (c *Contents) abridge() {
	for _, group := range c.Groups {
		for _, target := range group.Targets {
			c.addTarget(target)
		}
	}
	c.Changes = nil
	c.Groups = nil
	c.Abridged = "The changes are too long for this result. The confirmation and the audit trail have all of them."
}

func (c *Contents) addTarget(target object.Ref) {
	i := slices.IndexFunc(c.Targets, func(t Targets) bool { return t.Kind == target.Kind && t.Namespace == target.Namespace })
	switch {
	case i < 0:
		c.Targets = append(c.Targets, Targets{Kind: target.Kind, Namespace: target.Namespace, Names: []string{target.Name}})
	case !slices.Contains(c.Targets[i].Names, target.Name):
		c.Targets[i].Names = append(c.Targets[i].Names, target.Name)
	}
}

// Abridge shortens a proposal that is too long for an assistant.
func (p *Proposal) Abridge() {
	p.abridge()
	p.Summary = firstSentences(p.Summary)
	p.RiskReasons = firstSentences(p.RiskReasons)
	p.Warnings = firstSentences(p.Warnings)
	if p.Impact != nil {
		p.Impact = &plan.Impact{Status: p.Impact.Status, Summary: p.Impact.Summary}
	}
}

// Abridge shortens a receipt that is too long for an assistant, since an error in its place
// would hide that the plan was applied.
func (r *Receipt) Abridge() {
	r.abridge()
	r.Summary = firstSentences(r.Summary)
	r.Warnings = firstSentences(r.Warnings)
}

// firstSentences keeps as many sentences as leave room for the longest list of objects.
func firstSentences(sentences []string) []string {
	const maxBytes = 1500
	room := maxBytes
	for i, sentence := range sentences {
		room -= len(sentence)
		if room < 0 {
			return append(sentences[:i:i], fmt.Sprintf("%d more are in the confirmation.", len(sentences)-i))
		}
	}
	return sentences
}
