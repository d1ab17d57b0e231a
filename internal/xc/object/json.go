package object

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// dialect makes json/v2, which can decode a long list item by item, behave as
// encoding/json does with UseNumber.
var dialect = jsonv2.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false), // they cost a second pass
	jsontext.EscapeForHTML(false),
	jsontext.PreserveRawStrings(false), // XC writes < as \u003c
	jsonv2.WithMarshalers(jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, n json.Number) error {
		return enc.WriteValue([]byte(cmp.Or(n, "0")))
	})),
	jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
		jsonv2.UnmarshalFunc(func(data []byte, n *json.Number) error { return json.Unmarshal(data, n) }),
		jsonv2.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *any) (err error) {
			*v, err = readTree(dec)
			return err
		}),
	)),
)

// Decode unmarshals one JSON value without passing numbers through floats.
func Decode(data []byte, into any) error { return jsonv2.Unmarshal(data, into, dialect) }

// NewDecoder returns a decoder for JSON that is too large to hold at once.
func NewDecoder(r io.Reader) *jsontext.Decoder { return jsontext.NewDecoder(r, dialect) }

// DecodeNext is [Decode] for the next value of dec.
func DecodeNext(dec *jsontext.Decoder, into any) error {
	return jsonv2.UnmarshalDecode(dec, into, dialect)
}

// Encode marshals v compactly, with the members of maps sorted. A value that
// cannot be marshalled is a bug.
func Encode(v any) []byte { return encode(v, dialect) }

func encode(v any, options ...jsonv2.Options) []byte {
	data, err := jsonv2.Marshal(v, options...)
	if err != nil {
		panic(fmt.Errorf("encoding %T: %w", v, err))
	}
	return data
}

// Convert copies from into a value of another shape by way of JSON: a typed
// view out of a tree, or the reverse.
func Convert(from, into any) error { return Decode(Encode(from), into) }

// readTree leaves the syntax, and the limit on nesting, to dec.
func readTree(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	switch token.Kind() {
	case '{':
		return readDoc(dec)
	case '[':
		return readList(dec)
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, err
	}
}

func readDoc(dec *jsontext.Decoder) (Doc, error) {
	doc := Doc{}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return doc, err
		}
		name := token.String()
		doc[name], err = readTree(dec)
		if err != nil {
			return nil, err
		}
	}
}

func readList(dec *jsontext.Decoder) ([]any, error) {
	list := []any{}
	for dec.PeekKind() != ']' {
		item, err := readTree(dec)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := dec.ReadToken()
	return list, err
}
