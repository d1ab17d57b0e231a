package terraform

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// unknown is the placeholder, in a tree of values, for a value that is not known until the apply.
type unknown struct{}

func isUnknown(value any) bool {
	_, is := value.(unknown)
	return is
}

// markUnknown puts unknown{} into values wherever marks is true. A plan file leaves
// unknown values out, and marks them in a second tree of the same shape.
func markUnknown(values, marks any) any {
	switch marks := marks.(type) {
	case bool:
		if marks {
			return unknown{}
		}
	case object.Doc:
		if members, ok := values.(object.Doc); ok {
			for name, mark := range marks {
				members[name] = markUnknown(members[name], mark)
			}
		}
	case []any:
		if items, ok := values.([]any); ok {
			for i := range min(len(items), len(marks)) {
				items[i] = markUnknown(items[i], marks[i])
			}
		}
	}
	return values
}

// holdsUnknown reports whether a tree has an unknown value anywhere.
func holdsUnknown(tree any) bool {
	switch tree := tree.(type) {
	case object.Doc:
		for _, member := range tree {
			if holdsUnknown(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(tree, holdsUnknown)
	}
	return isUnknown(tree)
}
