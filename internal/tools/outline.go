package tools

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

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
func outlineMembers(text json.RawMessage) map[string]any {
	const small = 200
	var members map[string]jsontext.Value
	_ = object.Decode(text, &members)
	outlined := make(map[string]any, len(members))
	for name, member := range members {
		if len(member) > small {
			_ = member.Compact() // indentation does not count
		}
		if len(member) > small {
			outlined[name] = size(member)
		} else if !object.UnsetJSON(member) {
			outlined[name] = member
		}
	}
	return outlined
}

func size(text []byte) string {
	dec := object.NewDecoder(bytes.NewBuffer(text))
	start, _ := dec.ReadToken()
	kind, values := start.Kind(), 0
	for dec.SkipValue() == nil { // until the closing bracket, which is no value
		values++
	}
	switch kind {
	case '[':
		return "<" + prose.Count(values, "item") + ">"
	case '{':
		return "<" + prose.Count(values/2, "member") + ">"
	}
	return fmt.Sprintf("<%d bytes>", len(text))
}
