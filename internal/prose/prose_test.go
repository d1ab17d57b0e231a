package prose_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

func TestListsAndCountsReadAsEnglish(t *testing.T) {
	letters := strings.Split("abcdefghijklmnopqrstuvwxyz", "")
	for _, tt := range [][2]string{
		{prose.List(nil), ""},
		{prose.List(letters[:1]), "a"},
		{prose.List(prose.Each([]int{1, 2, 3}, strconv.Itoa)), "1, 2 and 3"},
		{prose.List(letters), strings.Join(letters[:20], ", ") + " and 6 more"},
		{letters[20], "u"},
		{prose.Count(1, "request"), "1 request"},
		{prose.Count(0, "request"), "0 requests"},
	} {
		if got, want := tt[0], tt[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
