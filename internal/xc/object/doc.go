// Package object names XC objects and holds them as JSON trees in which nothing is lost:
// unknown members, nulls, empty markers and big numbers all go back as they came.
//
// A tree is any decoded JSON value, and a [Doc] is one that is an object. A member is one
// of an object's names and its value. A marker is a member whose value is {}, which XC
// takes for "on". A [Form] is an object in the shape that XC needs to replace it.
package object

import (
	"encoding/json"
	"unicode/utf8"
)

// A Doc is a JSON object. Its values are Docs, []any, strings, json.Numbers,
// bools and nil.
type Doc = map[string]any

// Clone returns a deep copy of a tree.
func Clone[T any](tree T) T {
	clone, _ := rebuild(tree, func(leaf any) any { return leaf }).(T)
	return clone
}

// Normalize returns a copy of doc as it would come back from JSON, whatever Go
// values it was built from.
func Normalize(doc Doc) Doc { return At[Doc](rebuild(doc, normalLeaf)) }

func normalLeaf(leaf any) any {
	switch v := leaf.(type) {
	case nil, bool, json.Number:
		return leaf
	case string:
		if utf8.ValidString(v) {
			return leaf
		}
	}
	var decoded any
	_ = Convert(leaf, &decoded) // any JSON fits
	return decoded
}

// rebuild copies a tree, passing its leaves through convert.
func rebuild(v any, convert func(leaf any) any) any {
	switch v := v.(type) {
	case Doc:
		clone := make(Doc, len(v))
		for key, member := range v {
			clone[key] = rebuild(member, convert)
		}
		return clone
	case []any:
		clone := make([]any, len(v))
		for i, item := range v {
			clone[i] = rebuild(item, convert)
		}
		return clone
	}
	return convert(v)
}

// At follows member names down a tree. It returns the zero T where the path
// ends early or holds another type.
func At[T any](tree any, path ...string) T {
	for _, key := range path {
		doc, _ := tree.(Doc)
		tree = doc[key]
	}
	value, _ := tree.(T)
	return value
}

// Set stores value at path, making the objects above it where they are absent
// or null.
func Set(doc Doc, value any, path ...string) {
	last := len(path) - 1
	for _, key := range path[:last] {
		child, ok := doc[key].(Doc)
		if !ok {
			child = Doc{}
			doc[key] = child
		}
		doc = child
	}
	doc[path[last]] = value
}

// Unset reports whether v is what XC prints for a member that nobody set. An
// empty object is not: as a marker, {} means "on".
func Unset(v any) bool {
	if list, ok := v.([]any); ok {
		return len(list) == 0
	}
	return v == nil || v == "" || v == false || v == json.Number("0")
}

// RuleName returns the name of a list item that has one, as XC's rules do.
func RuleName(item any) string { return At[string](item, "metadata", "name") }
