package sanitize

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// ruled holds the name of every member at which a rule of [Object] starts. Nothing is
// masked but in such a member, and what is masked there depends on nothing outside it but
// its path. Most of a spec has none, and so need not be decoded or copied.
var ruled = sync.OnceValue(func() map[string]bool {
	names := slices.Concat(secretMembers, freeMaps, []string{userMember}, slices.Collect(maps.Keys(carriers)))
	for _, kind := range catalog.Kinds() {
		for _, path := range kind.SecretPaths() {
			names = append(names, path[len(path)-1])
		}
	}
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
})

// MayMask reports whether [Object] could change a tree, wherever in an object it stands.
func MayMask(tree any) bool {
	switch tree := tree.(type) {
	case []any:
		return slices.ContainsFunc(tree, MayMask)
	case object.Doc:
		for name, member := range tree {
			if (ruled()[name] && !object.Unset(member)) || MayMask(member) {
				return true
			}
		}
	}
	return false
}

// Member is [Object] for the value of one member, which it changes. path leads there from
// the object's top, and passes through lists without naming them.
func Member(kind catalog.Kind, path []string, value any) any {
	if len(path) == 0 {
		return secret.Mask
	}
	doc, last := object.Doc{}, len(path)-1
	object.Set(doc, value, path...)
	Object(kind, doc)
	if parent := object.At[object.Doc](doc, path[:last]...); parent != nil {
		return parent[path[last]]
	}
	return secret.Mask // it is a part of a secret
}

// mayMaskJSON is [MayMask] for valid JSON. It takes a name with an escape for one that counts.
func mayMaskJSON(text []byte) bool {
	names := ruled()
	for start, end := range stringLiterals(text) {
		value, isName := bytes.CutPrefix(bytes.TrimLeft(text[end:], " \t\r\n"), []byte(":"))
		if name := text[start+1 : end-1]; isName && (names[string(name)] || bytes.IndexByte(name, '\\') >= 0) && !object.UnsetJSON(value) {
			return true
		}
	}
	return false
}

// Spec is [Object] for a spec that is still JSON, which must be valid. Its members keep their order.
func Spec(kind catalog.Kind, spec json.RawMessage) (json.RawMessage, error) {
	if !mayMaskJSON(spec) {
		return spec, nil
	}
	dec, names := object.NewDecoder(bytes.NewBuffer(spec)), ruled()
	var masked []byte
	done := 0 // how much of spec is in masked
	for first := true; first || dec.StackDepth() > 0; first = false {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		if in, read := dec.StackIndex(dec.StackDepth()); in != '{' || read%2 == 0 || !names[token.String()] {
			continue
		}
		text, err := dec.ReadValue()
		if err != nil {
			return nil, err
		} else if object.UnsetJSON(text) {
			continue
		}
		var value any
		_ = object.Decode(text, &value) // dec has checked it
		end := int(dec.InputOffset())
		masked = append(masked, spec[done:end-len(text)]...)
		//guard:mask-spec Member(kind, pathOf(dec), value) => value
		masked, done = append(masked, object.Encode(Member(kind, pathOf(dec), value))...), end
	}
	return append(masked, spec[done:]...), nil
}

// pathOf returns the path of what was last read from a spec.
func pathOf(dec *jsontext.Decoder) []string {
	path, level := []string{"spec"}, 0
	for step := range dec.StackPointer().Tokens() {
		level++
		if in, _ := dec.StackIndex(level); in == '{' {
			path = append(path, step)
		}
	}
	return path
}
