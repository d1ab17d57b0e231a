package diff

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Itemize splits each change that adds or removes a whole list of rules into one change for
// each rule. XC takes an absent list for an empty one, so the result means the same. It
// is only for showing to people, and cannot be replayed.
func Itemize(changes []Change) []Change {
	var itemized []Change
	for _, c := range changes {
		before, _ := c.Old.([]any)
		after, _ := c.New.([]any)
		appears := object.Unset(c.Old) && len(after) > 0
		disappears := object.Unset(c.New) && len(before) > 0
		if !c.IsItem() && (appears || disappears) && uniquelyNamed(before) && uniquelyNamed(after) {
			itemized = append(itemized, items(c.Path, before, after)...)
		} else {
			itemized = append(itemized, c)
		}
	}
	return itemized
}

// unnumbered stands for the index of a rule whose place is given by its neighbour alone.
const unnumbered = -1

// Unnumbered returns changes that place each new rule by the one that follows it, so
// that one rule added to lists of different lengths reads the same. They are only for
// showing to people.
func Unnumbered(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Op == Add && c.To != nil && c.To.Named {
			changes[i].To = &Slot{Index: unnumbered, Named: true, ID: c.To.ID, Next: c.To.Next}
		}
	}
	return changes
}
