package catalog

import (
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// Schema describes one value inside a spec. A nil Schema stands for a value
// about which nothing is known: every method accepts it, and its checks pass.
type Schema struct{ node *data.Node }

func schemaOf(n *data.Node) *Schema {
	if n == nil {
		return nil
	}
	if n.Ref != "" {
		n = specs().Schemas[n.Ref]
	}
	return &Schema{n}
}

// IsObject reports whether the value is an object whose members are all known.
// A free-form map is not.
func (s *Schema) IsObject() bool { return s != nil && s.node.Type == data.Object }

// IsList reports whether the value is a list.
func (s *Schema) IsList() bool { return s != nil && s.node.Type == data.List }

// Members returns the sorted names of an object's members.
func (s *Schema) Members() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.node.Members))
}

// Member returns the schema of an object's member, or nil if it has none such.
func (s *Schema) Member(name string) *Schema {
	if s == nil {
		return nil
	}
	return schemaOf(s.node.Members[name])
}

// Item returns the schema of a list's elements, or nil for anything but a list.
func (s *Schema) Item() *Schema {
	if !s.IsList() {
		return nil
	}
	return schemaOf(s.node.Item)
}

// Siblings returns the members that must be removed when member is set: the rest of
// its oneof group, including those that F5 does not document.
func (s *Schema) Siblings(member string) []string {
	return slices.DeleteFunc(slices.Clone(s.group(member)), func(m string) bool { return m == member })
}

func (s *Schema) group(member string) []string {
	if s == nil {
		return nil
	}
	for _, group := range s.node.OneOf {
		if slices.Contains(group, member) {
			return group
		}
	}
	return nil
}

// MaxItems returns how many items a list may hold, or 0 if no limit is known.
func (s *Schema) MaxItems() int {
	if !s.IsList() || s.node.Max == nil {
		return 0
	}
	return int(*s.node.Max)
}

// Enum returns the values that a string may take, or nil if it is free text.
func (s *Schema) Enum() []string {
	if s == nil {
		return nil
	}
	return slices.Clone(s.node.Enum)
}

// IsMarker reports whether the value is an object with no members. XC uses such a
// value, {}, to choose one member of a oneof group or to switch something on.
func (s *Schema) IsMarker() bool {
	return s.IsObject() && len(s.node.Members) == 0
}

// IsMap reports whether the value is an object whose members the catalog does not list.
func (s *Schema) IsMap() bool {
	return s != nil && s.node.Type == data.Map
}

// IsInteger reports whether the value is a whole number.
func (s *Schema) IsInteger() bool {
	return s != nil && s.node.Type == data.Integer
}

// IsTimestamp reports whether the value is a time, spelt as in RFC 3339.
func (s *Schema) IsTimestamp() bool {
	return s != nil && s.node.Format == "timestamp"
}

// IsReference reports whether the value refers to another object, by its name and namespace.
func (s *Schema) IsReference() bool {
	return s.Member("name") != nil && s.Member("tenant") != nil
}

// Requires reports whether an object must have the member.
func (s *Schema) Requires(member string) bool {
	return s != nil && slices.Contains(s.node.Required, member)
}

// OneOfGroups returns each group of an object's members that exclude each other.
// The members of a group are in alphabetical order.
func (s *Schema) OneOfGroups() [][]string {
	if s == nil {
		return nil
	}
	var groups [][]string
	for _, name := range slices.Sorted(maps.Keys(s.node.OneOf)) {
		members := slices.Sorted(slices.Values(s.node.OneOf[name]))
		groups = append(groups, members)
	}
	return groups
}
