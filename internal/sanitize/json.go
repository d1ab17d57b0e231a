package sanitize

import (
	"bytes"
	"encoding/json"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/object"
)

// JSON marshals v and passes every string in it, member names too, through
// [Text]. Members keep their order.
func JSON(v any, limit int) []byte {
	rest := object.Encode(v)
	out := make([]byte, 0, len(rest))
	for {
		open := bytes.IndexByte(rest, '"')
		if open < 0 {
			return append(out, rest...)
		}
		out = append(out, rest[:open]...)
		literal := stringLiteral(rest[open:])
		rest = rest[open+len(literal):]

		text := string(literal[1 : len(literal)-1])
		if bytes.IndexByte(literal, '\\') >= 0 {
			_ = json.Unmarshal(literal, &text) // Encode wrote it
		}
		if clean := Text(text, limit); clean != text {
			literal = object.Encode(clean)
		}
		out = append(out, literal...)
	}
}

// stringLiteral returns the JSON string that data starts with, quotes included.
func stringLiteral(data []byte) []byte {
	end := 1
	for ; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	return data[:end+1]
}
