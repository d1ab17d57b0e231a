package object_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func FuzzTreesAreReadAndWrittenAsEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{
		`{"b":[1.50,-0,1e400,9007199254740993,true,null,{},[]],"a":"<\u2028\ud800\u0000\/\b😀","a":"twice","😀":0,"\uffff":0}`,
		"\"\xff\"", ` null `, `[1,]`, `{"a":1,}`, `{"a"}`, `{"a":}`, `{1:2}`, `[}`, `[{]}`, `01`, `[tru]`, `[1 2]`,
		strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want any
		if err := object.Decode(data, &got); (err == nil) != json.Valid(data) {
			t.Fatalf("decoding gave %v", err)
		} else if err != nil {
			return
		}
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		if err := dec.Decode(&want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("decoded %#v, want %#v (%v)", got, want, err)
		}
		var text bytes.Buffer
		enc := json.NewEncoder(&text)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(want); err != nil || string(object.Encode(got))+"\n" != text.String() {
			t.Errorf("encoded %s, want %s (%v)", object.Encode(got), &text, err)
		}
	})
}

func TestNormalizeGivesWhatDecodingWould(t *testing.T) {
	built := object.Doc{"port": 443, "methods": []string{"GET"}, "cut": "\xc3", "rules": []any{object.Doc{"on": true, "n": json.Number("1.50"), "none": nil}}}
	var decoded object.Doc
	if err := object.Convert(built, &decoded); err != nil {
		t.Fatal(err)
	}
	if got := object.Normalize(built); !reflect.DeepEqual(got, decoded) {
		t.Errorf("got %#v, want %#v", got, decoded)
	}
}
