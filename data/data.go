// Package data embeds catalog.json, the facts about XC's API that
// internal/dev/gencatalog takes from F5's OpenAPI files, and defines that file's format.
package data

import _ "embed"

// Catalog is the text of catalog.json: the members of API, then those of Specs.
//
//go:embed catalog.json
var Catalog string

// API is the small first part of the catalog, which every call needs.
type API struct {
	Ops map[string]Op
	// Secrets holds, by kind, the dotted paths from the spec to each secret.
	Secrets map[string][]string
}

// Specs is the large second part, which only a write needs.
type Specs struct {
	// Roots names the spec's schema for each writable kind.
	Roots   map[string]string
	Schemas map[string]*Node
}

// Op is one XC operation.
type Op struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Access Access `json:"access"`
}

// Access says whether an operation can change the tenant.
type Access string

// The two kinds of access.
const (
	Read  Access = "read"
	Write Access = "write"
)

// Type is the JSON type of a Node.
type Type string

// The types. An Object has known members; a Map takes any.
const (
	Object  Type = "object"
	Map     Type = "map"
	List    Type = "list"
	String  Type = "string"
	Integer Type = "integer"
	Boolean Type = "boolean"
)

// Node describes one value. A node with a Ref stands for that entry of
// Specs.Schemas and has no other field.
type Node struct {
	Ref     string           `json:"ref,omitempty"`
	Type    Type             `json:"type,omitempty"`
	Members map[string]*Node `json:"members,omitempty"`
	// OneOf holds the groups of members that exclude each other, by name.
	OneOf map[string][]string `json:"oneof,omitempty"`
	// Required names members, and groups of which one member must be present.
	Required []string `json:"required,omitempty"`
	// Item describes the elements of a List or the values of a Map.
	Item *Node    `json:"item,omitempty"`
	Enum []string `json:"enum,omitempty"`
	Rules
}

// Rules are the limits on a value.
type Rules struct {
	// Min and Max bound an integer, the characters of a string, or the
	// entries of a list or map.
	Min      *int64 `json:"min,omitempty"`
	Max      *int64 `json:"max,omitempty"`
	MaxBytes int    `json:"max_bytes,omitempty"`
	// Ranges are the inclusive intervals in one of which an integer must lie.
	Ranges [][2]int64 `json:"ranges,omitempty"`
	// Format names the syntax of a string, such as ipv4_prefix.
	Format  string `json:"format,omitempty"`
	Pattern string `json:"pattern,omitempty"`
	// WithinSeconds is how far in the future a timestamp may lie.
	WithinSeconds int64 `json:"within_seconds,omitempty"`
	Unique        bool  `json:"unique,omitempty"`
	// UniqueNames forbids two items with the same metadata.name.
	UniqueNames bool `json:"unique_names,omitempty"`
}
