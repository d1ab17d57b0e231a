package history

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// difference compares two requests' bodies. They are masked only afterwards, so that a
// secret that was replaced shows as a change.
func difference(kind catalog.Kind, before, after object.Doc) []diff.View {
	return masked(kind, Between(before, after))
}

// Between returns what differs in meaning between two requests' bodies, secrets and all.
func Between(before, after object.Doc) []diff.Change {
	return diff.Compute(normalized(before), normalized(after))
}

// normalized returns a body without what the console, Terraform and this server write differently.
func normalized(body object.Doc) object.Doc {
	doc := object.At[object.Doc](withoutUnset(body))
	metadata := object.Doc{}
	for key, member := range object.At[object.Doc](doc, "metadata") {
		nested, isDoc := member.(object.Doc)
		isEmpty := isDoc && len(nested) == 0
		if key != "name" && key != "namespace" && !isEmpty {
			metadata[key] = member
		}
	}
	doc["metadata"] = metadata
	return doc
}

// withoutUnset returns a copy of a tree without the members that say nothing: those that
// are unset, and the tenant and kind that XC fills into a reference.
func withoutUnset(tree any) any {
	switch tree := tree.(type) {
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = withoutUnset(item)
		}
		return items
	case object.Doc:
		doc := object.Doc{}
		for key, member := range tree {
			filledIn := tree["name"] != nil && (key == "tenant" || key == "kind")
			if !filledIn && !object.Unset(member) {
				doc[key] = withoutUnset(member)
			}
		}
		return doc
	}
	return tree
}

// masked returns changes for reading, rule by rule, or nil if there are none.
func masked(kind catalog.Kind, changes []diff.Change) []diff.View {
	if len(changes) == 0 {
		return nil
	}
	changes = slices.Clone(diff.Itemize(changes))
	for i, c := range changes {
		changes[i].Old = maskAt(kind, c, c.Old)
		//guard:history-mask maskAt(kind, c, c.New) => c.New
		changes[i].New = maskAt(kind, c, c.New)
	}
	return diff.Views(changes)
}

// maskAt masks a value of a change. What is secret depends on where it stands.
func maskAt(kind catalog.Kind, c diff.Change, value any) any {
	var keys []string
	for _, segment := range c.Path {
		if !segment.Rule {
			keys = append(keys, segment.Key)
		}
	}
	return sanitize.Member(kind, keys, withoutUnset(value))
}
