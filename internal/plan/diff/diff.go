// Package diff says exactly how one JSON document differs from another, in a form that
// can be shown, replayed and undone.
//
// A [Change] adds, removes or modifies one member of an object, or adds, removes or moves
// one item of a list. An item with a name is a rule, and is followed by that name wherever
// it moves. To replay changes is to apply them to the document that they came from. To
// settle them is to find them in what XC stored, with the defaults that it filled in.
package diff

import (
	"maps"
	"slices"
	"sort"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Op is the kind of a change.
type Op string

// The ops.
const (
	Add    Op = "add"
	Remove Op = "remove"
	Modify Op = "change"
	Move   Op = "move"
)

// A Change is one member or list item that differs. It is part of the stored
// format of revert records.
type Change struct {
	Op Op `json:"op"`
	// Path leads to the member, or to the list that holds the item.
	Path Path `json:"path"`
	Old  any  `json:"old,omitempty"`
	New  any  `json:"new,omitempty"`
	// From and To are an item's positions in the old list and the new.
	From *Slot `json:"from,omitempty"`
	To   *Slot `json:"to,omitempty"`
}

// A Slot is an item's position in a list: its index, its ID and its neighbours' IDs. If
// every item has a name, an ID is that name. Otherwise it is a hash, so that a
// neighbour's secrets are not stored.
type Slot struct {
	Index int    `json:"index"`
	Named bool   `json:"named,omitempty"`
	ID    string `json:"id"`
	Prev  string `json:"prev,omitempty"`
	Next  string `json:"next,omitempty"`
}

// IsItem reports whether c adds, removes or moves a list item.
func (c Change) IsItem() bool { return c.From != nil || c.To != nil }

// Compute returns the changes that turn before into after.
func Compute(before, after object.Doc) []Change { return members(nil, before, after) }

func compare(path Path, before, after any) []Change {
	switch b := before.(type) {
	case object.Doc:
		if a, ok := after.(object.Doc); ok {
			return members(path, b, a)
		}
	case []any:
		if a, ok := after.([]any); ok {
			return items(path, b, a)
		}
	}
	return []Change{{Op: Modify, Path: path, Old: before, New: after}}
}

// members compares two objects. It lists removals first, so that where one member replaces
// another, as blocking does monitoring, the old one is shown before the new.
func members(path Path, before, after object.Doc) []Change {
	var changes []Change
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, remains := after[key]; !remains {
			changes = append(changes, Change{Op: Remove, Path: path.to(Segment{Key: key}), Old: before[key]})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		old, had := before[key]
		switch {
		case !had:
			changes = append(changes, Change{Op: Add, Path: path.to(Segment{Key: key}), New: after[key]})
		case !object.Equal(old, after[key]):
			changes = append(changes, compare(path.to(Segment{Key: key}), old, after[key])...)
		}
	}
	return changes
}

// items compares two lists.
func items(path Path, before, after []any) []Change {
	named := uniquelyNamed(before) && uniquelyNamed(after)
	from := identify(before, named)
	to := identify(after, named)
	slot := func(ids []string, i int) *Slot {
		return &Slot{Index: i, Named: named, Prev: idAt(ids, i-1), ID: ids[i], Next: idAt(ids, i+1)}
	}
	origins, remains := matchItems(from, to)
	unmoved := longestIncreasing(origins)

	var changes []Change
	for i := range before {
		if !remains[i] {
			changes = append(changes, Change{Op: Remove, Path: path, Old: before[i], From: slot(from, i)})
		}
	}
	for j, i := range origins {
		if i < 0 {
			changes = append(changes, Change{Op: Add, Path: path, New: after[j], To: slot(to, j)})
			continue
		}
		if !unmoved[j] {
			changes = append(changes, Change{Op: Move, Path: path, From: slot(from, i), To: slot(to, j)})
		}
		if named && !object.Equal(before[i], after[j]) {
			changes = append(changes, compare(path.to(Segment{Key: to[j], Rule: true}), before[i], after[j])...)
		}
	}
	return changes
}

func idAt(ids []string, i int) string {
	if i < 0 || i >= len(ids) {
		return ""
	}
	return ids[i]
}

// matchItems returns, for each new item, its index in the old list or -1, and for each
// old item whether it is still there.
func matchItems(from, to []string) (origins []int, remains []bool) {
	unclaimed := map[string][]int{}
	for i, id := range from {
		unclaimed[id] = append(unclaimed[id], i)
	}
	origins = make([]int, len(to))
	remains = make([]bool, len(from))
	for j, id := range to {
		origins[j] = -1
		if queue := unclaimed[id]; len(queue) > 0 {
			origins[j] = queue[0]
			unclaimed[id] = queue[1:]
			remains[queue[0]] = true
		}
	}
	return origins, remains
}

// longestIncreasing marks the longest increasing subsequence of origins. Those are the most
// items that can be said to have kept their order; the others moved.
func longestIncreasing(origins []int) []bool {
	var tails []int // tails[n] is the last item of the best subsequence of n+1 items
	previous := make([]int, len(origins))
	for j, origin := range origins {
		if origin < 0 {
			continue
		}
		n := sort.Search(len(tails), func(n int) bool { return origins[tails[n]] > origin })
		previous[j] = -1
		if n > 0 {
			previous[j] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, j)
		} else {
			tails[n] = j
		}
	}
	marked := make([]bool, len(origins))
	if len(tails) > 0 {
		for j := tails[len(tails)-1]; j >= 0; j = previous[j] {
			marked[j] = true
		}
	}
	return marked
}

func uniquelyNamed(list []any) bool {
	seen := map[string]bool{"": true}
	for _, item := range list {
		name := object.RuleName(item)
		if seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}

// identify returns the ID of each item: see [Slot].
func identify(list []any, named bool) []string {
	ids := make([]string, len(list))
	for i, item := range list {
		if named {
			ids[i] = object.RuleName(item)
		} else {
			ids[i] = unnamedID(item)
		}
	}
	return ids
}

// unnamedID returns the ID of an item that has no name.
func unnamedID(item any) string { return object.Digest(object.Encode(item)) }

// Invert returns the changes that lead back.
func Invert(changes []Change) []Change {
	opposite := map[Op]Op{Add: Remove, Remove: Add, Modify: Modify, Move: Move}
	inverse := make([]Change, len(changes))
	for i, c := range changes {
		inverse[i] = Change{Op: opposite[c.Op], Path: c.Path, Old: c.New, New: c.Old, From: c.To, To: c.From}
	}
	return inverse
}
