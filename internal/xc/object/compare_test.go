package object_test

import (
	"fmt"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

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
