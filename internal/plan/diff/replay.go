package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Replay applies changes to a copy of the very document that they were computed
// from. For a document that has changed since, see [Undo].
func Replay(before object.Doc, changes []Change) (object.Doc, error) {
	doc := object.Clone(before)
	for _, group := range grouped(changes) {
		c := group[0]
		parent, key := c.Path.parent(doc)
		switch {
		case parent == nil:
			return nil, fmt.Errorf("%s is gone", c.Path)
		case c.IsItem():
			old, _ := parent[key].([]any)
			list, ok := rearrange(old, group)
			if !ok {
				return nil, fmt.Errorf("%s has another length", c.Path)
			}
			parent[key] = list
		case c.Op == Remove:
			delete(parent, key)
		default:
			parent[key] = object.Clone(c.New)
		}
	}
	return doc, nil
}

// grouped gathers the item changes of each list, since their indexes refer to
// the list before and after all of them. Any other change stands alone.
func grouped(changes []Change) [][]Change {
	var groups [][]Change
	for _, c := range changes {
		i := slices.IndexFunc(groups, func(g []Change) bool { return slices.Equal(g[0].Path, c.Path) })
		if i < 0 {
			groups = append(groups, []Change{c})
		} else {
			groups[i] = append(groups[i], c)
		}
	}
	return groups
}

// rearrange applies the item changes of one list, and reports whether their indexes fit it.
func rearrange(old []any, changes []Change) ([]any, bool) {
	departing := map[int]bool{}
	var arrivals []Change
	for _, c := range changes {
		if c.From != nil {
			if c.From.Index >= len(old) {
				return nil, false
			}
			departing[c.From.Index] = true
		}
		if c.Op == Move {
			c.New = old[c.From.Index]
		}
		if c.To != nil {
			arrivals = append(arrivals, c)
		}
	}
	list := []any{}
	for i, item := range old {
		if !departing[i] {
			list = append(list, item)
		}
	}
	slices.SortFunc(arrivals, byDestination)
	for _, c := range arrivals {
		if c.To.Index > len(list) {
			return nil, false
		}
		list = slices.Insert(list, c.To.Index, object.Clone(c.New))
	}
	return list, true
}

func byDestination(a, b Change) int { return cmp.Compare(a.To.Index, b.To.Index) }
