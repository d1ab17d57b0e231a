package catalog

import (
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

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

// ActivePoliciesSchema describes a namespace's list of active service policies. XC keeps
// it outside any object, as {"service_policies": [reference]}.
func ActivePoliciesSchema() *Schema {
	references := HTTPLoadBalancer.Schema().Member("active_service_policies").Member("policies")
	members := map[string]*data.Node{"service_policies": references.node}
	return &Schema{&data.Node{Type: data.Object, Members: members}}
}
