package object

import (
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Abridged value leaves a part of itself out of its JSON, to keep a result short.
type Abridged interface {
	// Whole returns all of it, as a value that is not itself Abridged.
	Whole() any
}

// EncodeWhole is [Encode] with nothing abridged.
func EncodeWhole(v any) []byte {
	usual, _ := jsonv2.GetOption(dialect, jsonv2.WithMarshalers)
	whole := jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, a Abridged) error { return jsonv2.MarshalEncode(enc, a.Whole()) })
	return encode(v, dialect, jsonv2.WithMarshalers(jsonv2.JoinMarshalers(whole, usual)))
}
