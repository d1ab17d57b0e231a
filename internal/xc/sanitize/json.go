package sanitize

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// JSON marshals v and passes every string in it, member names too, through
// [Prose]. Members keep their order.
func JSON(v any, limit int) []byte {
	rest := string(object.Encode(v))
	out := make([]byte, 0, len(rest))
	for {
		open := strings.IndexByte(rest, '"')
		if open < 0 {
			return append(out, rest...)
		}
		out = append(out, rest[:open]...)
		literal := stringLiteral(rest[open:])
		rest = rest[open+len(literal):]

		text := unquote(literal)
		if clean := Prose(text, limit); clean != text {
			literal = string(object.Encode(clean))
		}
		out = append(out, literal...)
	}
}

func unquote(literal string) string {
	if !strings.Contains(literal, `\`) {
		return literal[1 : len(literal)-1]
	}
	var text string
	_ = object.Decode([]byte(literal), &text) // Encode wrote it
	return text
}

// stringLiteral returns the JSON string that data starts with, quotes included.
func stringLiteral(data string) string {
	end := 1
	for ; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	return data[:end+1]
}
