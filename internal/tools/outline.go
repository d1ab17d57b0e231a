package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The functions of this file take JSON that has been checked, so reading it cannot fail.

// outline gives an object's [outlineMembers], and the size of anything else.
func outline(text json.RawMessage) any {
	if bytes.HasPrefix(text, []byte("{")) {
		return outlineMembers(text)
	}
	return size(text)
}

// outlineMembers keeps the small members that are set, and gives the size of the rest.
func outlineMembers(text json.RawMessage) json.RawMessage {
	const small = 200
	outlined := []byte("{")
	for name, member := range setMembers(text) {
		if len(outlined) > 1 {
			outlined = append(outlined, ',')
		}
		if longerThan(member, small) {
			member = object.Encode(size(member))
		}
		outlined = append(append(append(outlined, name...), ':'), member...)
	}
	return append(outlined, '}')
}

// memberNames returns those of the members that are set.
func memberNames(text json.RawMessage) []string {
	var members object.Doc
	_ = object.Decode(outlineMembers(text), &members)
	return slices.Sorted(maps.Keys(members))
}

// setMembers yields the quoted name and the value of each member that is set.
func setMembers(text json.RawMessage) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, member []byte) bool) {
		dec := object.NewDecoder(bytes.NewBuffer(text))
		next := func() []byte {
			value, _ := dec.ReadValue()
			end := int(dec.InputOffset())
			return text[end-len(value) : end] // value itself lasts only until the next read
		}
		for _, _ = dec.ReadToken(); dec.PeekKind() == '"'; {
			if name, member := next(), next(); !object.UnsetJSON(member) && !yield(name, member) {
				return
			}
		}
	}
}

// longerThan counts neither indentation nor escapes, which XC chooses.
func longerThan(text []byte, limit int) bool {
	inString := false
	for i := 0; i < len(text) && limit >= 0; i++ {
		switch text[i] {
		case '\\':
			if i++; text[i] == 'u' {
				i += len("003c") // which will be shown as one character
			}
		case '"':
			inString = !inString
		}
		if inString || text[i] > ' ' {
			limit--
		}
	}
	return limit < 0
}

func size(text []byte) string {
	dec := object.NewDecoder(bytes.NewBuffer(text))
	start, _ := dec.ReadToken()
	kind, values := start.Kind(), 0
	for dec.PeekKind() != ']' && dec.PeekKind() != '}' && dec.SkipValue() == nil {
		values++
	}
	switch kind {
	case '[':
		return "<" + prose.Count(values, "item") + ">"
	case '{':
		return "<" + prose.Count(values/2, "member") + ">"
	}
	return fmt.Sprintf("<%d bytes>", len(object.Encode(json.RawMessage(text))))
}
