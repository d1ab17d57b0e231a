package tool_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
)

// pageOfLetters pages a list that has one item for each letter, three at a time.
func pageOfLetters(letters string, paging tool.Paging) (tool.Page[string], error) {
	call := &tool.Call{View: &tenant.View{Limits: config.Limits{MaxItems: 3}}}
	return tool.Paginate(call, strings.Split(letters, ""), paging, func(letter string) string { return letter })
}

func TestACursorFollowsItsItemWhenTheListChanges(t *testing.T) {
	first, err := pageOfLetters("abcdefg", tool.Paging{})
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		name, list, want string
		hasMore          bool
	}{
		{"unchanged", "abcdefg", "def", true},
		{"an insertion before it", "xabcdefg", "def", true},
		{"a removal before it", "bcdef", "def", false},
		{"its item is gone", "abcefg", "efg", false},
		{"the rest is gone", "ab", "", false},
	} {
		second, err := pageOfLetters(tt.list, tool.Paging{Cursor: first.NextCursor})
		got := strings.Join(second.Items, "")
		if err != nil || got != tt.want || (second.NextCursor != "") != tt.hasMore {
			t.Errorf("%s: got %q with the cursor %q, %v", tt.name, got, second.NextCursor, err)
		}
	}
}

func TestABadLimitOrCursorIsRefused(t *testing.T) {
	for _, paging := range []tool.Paging{{Limit: -1}, {Limit: 4}, {Cursor: "page 2"}} {
		if _, err := pageOfLetters("abcdefg", paging); !fault.Is(err, fault.InvalidArgument) {
			t.Errorf("%+v gave %v", paging, err)
		}
	}
}
