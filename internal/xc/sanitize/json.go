package sanitize

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// JSON marshals v and passes every string in it, member names too, through
// [Prose]. Members keep their order.
func JSON(v any, limit int) []byte {
	encoded := object.Encode(v)
	out := make([]byte, 0, len(encoded))
	done := 0 // how much of encoded is in out
	for start, end := range stringLiterals(encoded) {
		text, _ := jsontext.AppendUnquote(nil, encoded[start:end]) // Encode wrote it
		clean := Prose(string(text), limit)
		if clean != string(text) {
			out = append(out, encoded[done:start]...)
			out = append(out, object.Encode(clean)...)
			done = end
		}
	}
	return append(out, encoded[done:]...)
}

// stringLiterals yields where each string of some JSON starts and ends, quotes included.
func stringLiterals(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(data); i++ {
			if data[i] != '"' {
				continue
			}
			start := i
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			if !yield(start, i+1) {
				return
			}
		}
	}
}
