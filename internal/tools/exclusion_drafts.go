package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// exclusionDrafts are the objects that hold one site's exclusions, as one call edits them.
type exclusionDrafts struct {
	call *tool.Call
	site *waap.Site
	all  []*edit.Draft
	// others has the other sites that use each policy.
	others map[object.Ref][]*waap.Site
}

// open starts a draft of the object that holds a list, once.
func (x *exclusionDrafts) open(ctx context.Context, place waap.Place) (edit.DraftList, error) {
	i := slices.IndexFunc(x.all, func(d *edit.Draft) bool { return d.Base.Ref == place.Ref })
	if i < 0 {
		d, err := startDraft(ctx, x.call, place.Ref)
		if err != nil {
			return edit.DraftList{}, err
		}
		if x.others == nil {
			x.others = map[object.Ref][]*waap.Site{}
		}
		x.others[place.Ref] = slices.DeleteFunc(slices.Clone(nameSharers(ctx, x.call, d)), func(s *waap.Site) bool { return s.Ref == x.site.Ref })
		i, x.all = len(x.all), append(x.all, d)
	}
	return edit.DraftList{Draft: x.all[i], List: edit.ListAt(place)}, nil
}

// addAll is no change only if none of the rules is one.
func (x *exclusionDrafts) addAll(ctx context.Context, rules []edit.Rule) error {
	var unchanged error
	changed := false
	for len(rules) > 0 {
		parts, err := x.add(ctx, rules[0])
		switch rules = append(parts, rules[1:]...); {
		case fault.Is(err, fault.NoChange):
			unchanged = err
		case err != nil:
			return err
		case parts == nil:
			changed = true
		}
	}
	if changed {
		return nil
	}
	return unchanged
}

// add puts a rule in each list that its requests may meet. If other sites would get it
// too, it adds nothing and returns narrower rules to add in its place.
func (x *exclusionDrafts) add(ctx context.Context, rule edit.Rule) (narrower []edit.Rule, err error) {
	places, err := edit.ListsFor(x.site, rule, x.call.Now)
	if err != nil {
		return nil, err
	}
	lists := make([]edit.DraftList, len(places))
	for i, place := range places {
		if lists[i], err = x.open(ctx, place); err != nil {
			return nil, err
		}
		if narrower, err = edit.Confine(rule, x.site, place.Ref, x.others[place.Ref], x.call.Now); narrower != nil || err != nil {
			return narrower, err
		}
	}
	return nil, edit.Exclude(rule, lists...)
}

// remove takes a rule out of each list that has it.
func (x *exclusionDrafts) remove(ctx context.Context, name string) error {
	places, err := edit.ListsWith(x.site, name)
	if err != nil {
		return err
	}
	for _, place := range places {
		list, err := x.open(ctx, place)
		if err != nil {
			return err
		}
		if err := cmp.Or(list.KeepsPolicy(list.List), list.RemoveExclusion(list.List, name)); err != nil {
			return err
		}
	}
	return nil
}

// nameSharers says who uses a policy that is being changed, and returns them.
func nameSharers(ctx context.Context, call *tool.Call, d *edit.Draft) []*waap.Site {
	if d.Base.Kind != catalog.WAFExclusionPolicy {
		return nil
	}
	users := call.SitesUsing(ctx, d.Base.Ref)
	//guard:unknown-sharers !users.Complete() => false
	if !users.Complete() {
		d.Escalate("users_unknown", "Who else uses the exclusion policy %s cannot be read in full.", d.Base.ID())
	}
	if len(users.Sites) > 0 {
		d.Warn("This changes the exclusion policy %s, which is used by %s.", d.Base.ID(), plan.Names(refsOf(users.Sites)))
	}
	return users.Sites
}

func refsOf(sites []*waap.Site) []object.Ref {
	refs := make([]object.Ref, len(sites))
	for i, site := range sites {
		refs[i] = site.Ref
	}
	return refs
}
