package plan

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Group is some changes that each of its targets gets. The targets are all of one kind.
type Group struct {
	Targets []object.Ref  `json:"-"`
	Changes []diff.Change `json:"-"`

	// These fields repeat the two above, in the form that a tool's result shows.
	Kind  catalog.Kind `json:"kind"`
	IDs   []string     `json:"targets"`
	Views []diff.View  `json:"changes"`
}

func newGroup(targets []object.Ref, changes []diff.Change) Group {
	return Group{Targets: targets, Changes: changes, Kind: targets[0].Kind, IDs: prose.Each(targets, object.Ref.ID), Views: diff.Views(changes)}
}

// Groups returns every change of the plan. One that several objects get appears once.
func (p *Plan) Groups() []Group {
	if len(p.Steps) == 1 {
		return []Group{newGroup(p.Targets(), p.Steps[0].Changes)}
	}
	var groups []Group
	for _, shared := range p.distinctChanges() {
		group := newGroup(shared.targets, []diff.Change{shared.change})
		i := slices.IndexFunc(groups, func(g Group) bool { return slices.Equal(g.Targets, shared.targets) })
		if i < 0 {
			groups = append(groups, group)
			continue
		}
		groups[i].Changes = append(groups[i].Changes, group.Changes...)
		groups[i].Views = append(groups[i].Views, group.Views...)
	}
	return groups
}

// A sharedChange is one change, and every object that gets it.
type sharedChange struct {
	change  diff.Change
	targets []object.Ref
}

// distinctChanges returns each of the plan's changes once. Two are the same if they would be shown alike.
func (p *Plan) distinctChanges() []*sharedChange {
	var distinct []*sharedChange
	byText := map[string]*sharedChange{}
	for _, step := range p.Steps {
		for _, c := range diff.Unnumbered(diff.Itemize(step.Changes)) {
			text := fmt.Sprintf("%s %s", step.Target.Kind, object.Encode(diff.Views([]diff.Change{c})))
			if byText[text] == nil {
				byText[text] = &sharedChange{change: c}
				distinct = append(distinct, byText[text])
			}
			byText[text].targets = append(byText[text].targets, step.Target)
		}
	}
	return distinct
}
