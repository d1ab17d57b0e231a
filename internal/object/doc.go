// Package object names XC objects and holds them as JSON trees in which
// nothing is lost: unknown members, nulls, empty markers and big numbers all
// go back as they came.
package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// A Doc is a JSON object. Its values are Docs, []any, strings, json.Numbers,
// bools and nil.
type Doc = map[string]any

// Decode unmarshals data without passing numbers through floats.
func Decode(data []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(into); err != nil {
		return err
	}
	if len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		return errors.New("more text follows the JSON value")
	}
	return nil
}

// Encode marshals v compactly, with the members of maps sorted. A value that
// cannot be marshalled is a bug.
func Encode(v any) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Errorf("encoding %T: %w", v, err))
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

// Convert copies from into a value of another shape by way of JSON: a typed
// view out of a tree, or the reverse.
func Convert(from, into any) error { return Decode(Encode(from), into) }

// Clone returns a deep copy of a tree.
func Clone[T any](tree T) T {
	clone, _ := cloneValue(tree).(T)
	return clone
}

func cloneValue(v any) any {
	switch v := v.(type) {
	case Doc:
		clone := make(Doc, len(v))
		for key, member := range v {
			clone[key] = cloneValue(member)
		}
		return clone
	case []any:
		clone := make([]any, len(v))
		for i, item := range v {
			clone[i] = cloneValue(item)
		}
		return clone
	}
	return v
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
