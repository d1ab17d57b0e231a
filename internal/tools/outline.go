package tools

import (
	"fmt"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// outline gives an object's [outlineMembers], and the size of anything else.
func outline(value any) any {
	if doc, ok := value.(object.Doc); ok {
		return outlineMembers(doc)
	}
	return size(value)
}

// outlineMembers keeps the small members that are set, and gives the size of the rest.
func outlineMembers(doc object.Doc) object.Doc {
	const smallBytes = 200
	outlined := object.Doc{}
	for name, member := range doc {
		switch {
		case object.Unset(member):
		case len(object.Encode(member)) > smallBytes:
			outlined[name] = size(member)
		default:
			outlined[name] = member
		}
	}
	return outlined
}

// memberNames returns those of the members that are set.
func memberNames(doc object.Doc) []string { return slices.Sorted(maps.Keys(outlineMembers(doc))) }

func size(value any) string {
	switch value := value.(type) {
	case []any:
		return "<" + prose.Count(len(value), "item") + ">"
	case object.Doc:
		return "<" + prose.Count(len(value), "member") + ">"
	}
	return fmt.Sprintf("<%d bytes>", len(object.Encode(value)))
}
