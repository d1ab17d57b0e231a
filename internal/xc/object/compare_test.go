package object_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// randomTree has few values, so that two trees have parts in common. Some are Go values
// that JSON would not give back.
func randomTree(r *rand.Rand, depth int) any {
	switch pick := r.IntN(3); {
	case depth == 0:
		return []any{nil, "a", 1, []string{"a"}, []any{}, object.Doc{}}[r.IntN(6)]
	case pick == 0:
		return object.Doc{"metadata": object.Doc{"name": fmt.Sprint(r.IntN(2))}, "a": randomTree(r, depth-1)}
	}
	list := []any{}
	for range r.IntN(3) {
		list = append(list, randomTree(r, depth-1))
	}
	return list
}

func TestSharingPartsChangesNoResult(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		base, edited := object.Normalize(object.Doc{"spec": randomTree(r, 2)}), object.Doc{"spec": randomTree(r, 2)}
		got, want := object.NormalizeOver(base, edited), object.Normalize(edited)
		if !reflect.DeepEqual(got, want) || object.Equal(base, got) != reflect.DeepEqual(base, want) {
			t.Fatalf("%v over %v gave %v", edited, base, got)
		}
	}
}

func TestTheStartOfAListIsNotEqualToAllOfIt(t *testing.T) {
	if list := []any{"a", "b"}; object.Equal(list, list[:1]) {
		t.Error("they are equal")
	}
}

func TestCompareLists(t *testing.T) {
	for want, lists := range map[string][2][]any{
		"[] [] false":   {{"a", "b"}, {"a", "b"}},
		"[b] [x] false": {{"a", "b", "c"}, {"a", "c", "x"}},
		"[] [x] true":   {{"a", "b"}, {"b", "x", "a"}},
		"[a] [] false":  {{"a"}, nil},
	} {
		if got := fmt.Sprint(object.CompareLists(lists[0], lists[1])); got != want {
			t.Errorf("%v gave %s, want %s", lists, got, want)
		}
	}
}

func TestUnsetIsTheSameBeforeDecoding(t *testing.T) {
	for _, text := range []string{`null`, `""`, `" "`, `false`, `true`, `0`, `0.0`, `0e1`, ` 0 `, `1`, `[]`, "[\n ]", `[[]]`, `["]"]`, `{}`} {
		var value any
		if err := object.Decode([]byte(text), &value); err != nil || object.UnsetJSON([]byte(text)) != object.Unset(value) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
