package tools

import (
	"fmt"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// summarizeValue summarizes the members of a JSON object, and gives only the size of any other value.
func summarizeValue(value any) any {
	if doc, ok := value.(object.Doc); ok {
		return summarizeMembers(doc)
	}
	return describeSize(value)
}

// summarizeMembers keeps the small members that are set, and gives the size of the rest.
func summarizeMembers(doc object.Doc) object.Doc {
	const smallBytes = 200
	summary := object.Doc{}
	for name, member := range doc {
		switch {
		case object.Unset(member):
		case len(object.Encode(member)) > smallBytes:
			summary[name] = describeSize(member)
		default:
			summary[name] = member
		}
	}
	return summary
}

// memberNames returns the names of the members that are set.
func memberNames(doc object.Doc) []string { return slices.Sorted(maps.Keys(summarizeMembers(doc))) }

// describeSize returns a placeholder for a value, such as "<12 items>".
func describeSize(value any) string {
	switch value := value.(type) {
	case []any:
		return "<" + prose.Count(len(value), "item") + ">"
	case object.Doc:
		return "<" + prose.Count(len(value), "member") + ">"
	}
	return fmt.Sprintf("<%d bytes>", len(object.Encode(value)))
}
