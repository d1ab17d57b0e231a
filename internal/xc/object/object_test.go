package object_test

import (
	"encoding/json"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestADocumentGoesBackAsItCame(t *testing.T) {
	const text = `{"big":9007199254740993,"html":"<a>&","list":[],"marker":{},"null":null,"ratio":1.50}`
	var doc object.Doc
	if err := object.Decode([]byte(text+"\n"), &doc); err != nil {
		t.Fatal(err)
	}
	if got := object.Encode(object.Clone(doc)); string(got) != text {
		t.Errorf("got %s", got)
	}
}

func TestDecodeTakesExactlyOneValue(t *testing.T) {
	for _, text := range []string{``, `{"a":`, `{}{}`, `{}}`, `{} <html>`} {
		if err := object.Decode([]byte(text), new(object.Doc)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSetOnACloneLeavesTheOriginal(t *testing.T) {
	original := object.Doc{"list": []any{object.Doc{"null": nil}}}
	item := object.At[object.Doc](object.At[[]any](object.Clone(original), "list")[0])
	object.Set(item, "x", "null", "absent", "leaf")
	if got := string(object.Encode([]any{original, item})); got != `[{"list":[{"null":null}]},{"null":{"absent":{"leaf":"x"}}}]` {
		t.Errorf("got %s", got)
	}
}

func TestAnEmptyObjectIsSet(t *testing.T) {
	for want, values := range map[bool][]any{
		true:  {nil, "", false, json.Number("0"), []any{}},
		false: {object.Doc{}, "0", true, json.Number("1"), []any{nil}},
	} {
		for _, v := range values {
			if object.Unset(v) != want {
				t.Errorf("Unset(%#v) = %v", v, !want)
			}
		}
	}
}

func TestBodyCarriesTheVersionOnlyIfXCGaveOne(t *testing.T) {
	after := object.Doc{"metadata": object.Doc{}, "spec": object.Doc{}, "status": "read-only"}
	for version, want := range map[string]string{
		"":   `{"metadata":{},"spec":{}}`,
		"42": `{"metadata":{},"spec":{},"resource_version":"42"}`,
	} {
		if got := (object.Form{Version: version, Doc: after}).Body(); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
