package diff

import (
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// NotKept names the members that changes set, and that have another value in stored.
func NotKept(changes []Change, stored object.Doc) []string {
	var names []string
	var look func(path Path, got, want any)
	look = func(path Path, got, want any) {
		members, _ := want.(object.Doc)
		switch {
		case want == nil || covers(got, want):
		case len(members) == 0 || got == nil:
			names = append(names, path.String())
		default:
			for _, key := range slices.Sorted(maps.Keys(members)) {
				look(path.to(Step{Key: key}), object.At[any](got, key), members[key])
			}
		}
	}
	for _, c := range changes {
		got, _ := c.Path.Find(stored)
		look(c.Path, got, c.New)
	}
	return names
}

// Kept returns the changes that show in stored, settled, with one for each rule.
func Kept(changes []Change, stored object.Doc) (kept []Change) {
	for _, c := range Itemize(changes) {
		settled, _ := Settle([]Change{c}, stored) // none, if it does not show
		kept = append(kept, settled...)
	}
	return kept
}
