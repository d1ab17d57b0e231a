package diff

import (
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Holds reports whether the effect of one change is still in a document that may have changed since.
// It is more lenient than [Settle]: an added item may have moved, and members named in
// ignored may differ. accept can turn down an item that would otherwise count.
func Holds(c Change, doc object.Doc, ignored []string, accept func(item any) bool) bool {
	value, _ := c.Path.Find(doc)
	if !c.IsItem() {
		return covers(value, c.New)
	}
	items, _ := value.([]any)
	has := func(want any) bool {
		if members, isObject := want.(object.Doc); isObject {
			members = maps.Clone(members)
			maps.DeleteFunc(members, func(name string, _ any) bool { return slices.Contains(ignored, name) })
			want = members
		}
		return slices.ContainsFunc(items, func(item any) bool { return covers(item, want) && accept(item) })
	}
	switch c.Op {
	case Add:
		return has(c.New)
	case Remove:
		return !has(c.Old)
	}
	return true
}

// Overlaps reports whether two changes to one object touch the same member or item.
func Overlaps(a, b Change) bool {
	placeA := a.fullPath()
	placeB := b.fullPath()
	shared := min(len(placeA), len(placeB))
	return slices.Equal(placeA[:shared], placeB[:shared])
}

// fullPath is the change's path, with a last segment for its item if it has one.
func (c Change) fullPath() Path {
	switch {
	case c.To != nil:
		return c.Path.to(Segment{Key: c.To.ID, Rule: true})
	case c.From != nil:
		return c.Path.to(Segment{Key: c.From.ID, Rule: true})
	}
	return c.Path
}

// Parts splits changes into those that can be undone one by one. A change that creates
// a list, at any depth, becomes one for each item, and one for any values around the list.
func Parts(changes []Change) []Change {
	var parts []Change
	for _, c := range Itemize(changes) {
		var added []Change
		emptied := withoutItems(c.New)
		createsList := !c.IsItem() && object.Unset(c.Old) && !object.Equal(emptied, c.New)
		if createsList {
			added = compare(c.Path, emptied, c.New)
			c.New = valuesOutsideLists(c.New)
		}
		if added == nil || c.New != nil {
			parts = append(parts, c)
		}
		parts = append(parts, added...)
	}
	return parts
}

// valuesOutsideLists returns a tree with only its scalars that are set and in no list, or nil.
func valuesOutsideLists(tree any) any {
	switch tree := tree.(type) {
	case []any:
		return nil
	case object.Doc:
		values := object.Doc{}
		for name, member := range tree {
			if value := valuesOutsideLists(member); !object.Unset(value) {
				values[name] = value
			}
		}
		if len(values) == 0 {
			return nil
		}
		return values
	}
	return tree
}
