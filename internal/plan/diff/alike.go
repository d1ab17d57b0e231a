package diff

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Itemize returns changes in which a list of rules that appears or goes as a whole
// does so rule by rule. XC takes an absent list for an empty one, so they mean the
// same, but they are for reading and cannot be replayed.
func Itemize(changes []Change) []Change {
	var itemized []Change
	for _, c := range changes {
		before, _ := c.Old.([]any)
		after, _ := c.New.([]any)
		appears, goes := object.Unset(c.Old) && len(after) > 0, object.Unset(c.New) && len(before) > 0
		if !c.IsItem() && (appears || goes) && uniquelyNamed(before) && uniquelyNamed(after) {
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
// that one rule added to lists of different lengths reads the same. They are for reading.
func Unnumbered(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if c.Op == Add && c.To != nil && c.To.Named {
			changes[i].To = &Slot{Index: unnumbered, Named: true, ID: c.To.ID, Next: c.To.Next}
		}
	}
	return changes
}
