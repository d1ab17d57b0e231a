package sanitize

import (
	"bytes"
	"iter"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// JSON marshals v and passes every string in it, member names too, through
// [Prose]. Members keep their order.
func JSON(v any, limit int) []byte {
	encoded := object.Encode(v)
	var out []byte
	done := 0 // how much of encoded is in out
	for start, end := range stringLiterals(encoded) {
		if inside := encoded[start+1 : end-1]; len(inside) <= limit && isPlain(inside) {
			continue
		}
		text := unquote(encoded[start:end])
		if clean := Prose(text, limit); clean != text {
			out, done = append(append(out, encoded[done:start]...), object.Encode(clean)...), end
		}
	}
	if out == nil {
		return encoded
	}
	return append(out, encoded[done:]...)
}

func unquote(literal []byte) string {
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	var text string
	_ = object.Decode(literal, &text) // Encode wrote it
	return text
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
