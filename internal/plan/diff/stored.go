package diff

import (
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// NotStored compares changes with stored, the object as it was read back. It names the members
// that the changes set and that have another value there.
func NotStored(changes []Change, stored object.Doc) []string {
	var names []string
	var compare func(path Path, got, want any)
	compare = func(path Path, got, want any) {
		members, _ := want.(object.Doc)
		switch {
		case want == nil || covers(got, want): // nothing is missing
		case len(members) == 0 || got == nil:
			names = append(names, path.String())
		default:
			for _, key := range slices.Sorted(maps.Keys(members)) {
				compare(path.to(Segment{Key: key}), object.At[any](got, key), members[key])
			}
		}
	}
	for _, c := range changes {
		got, _ := c.Path.Find(stored)
		compare(c.Path, got, c.New)
	}
	return names
}

// Stored returns the changes that show in the object as it was read back, with the values that XC
// stored, and one change for each rule. A new rule is known by its name, so it counts even if XC rewrote it.
func Stored(changes []Change, stored object.Doc) []Change {
	var shown []Change
	for _, c := range Itemize(changes) {
		if c.Op == Add && c.To != nil && c.To.Named {
			rule, found := c.Path.to(Segment{Key: c.To.ID, Rule: true}).Find(stored)
			if found {
				c.New = rule
				shown = append(shown, c)
			}
			continue
		}
		settled, _ := Settle([]Change{c}, stored) // a change that does not show is left out
		shown = append(shown, settled...)
	}
	return shown
}
