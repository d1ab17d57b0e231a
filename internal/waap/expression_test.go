package waap_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// The oracle is package regexp, on every short text that could stand in the unknown place.
func TestAReadingMatchesOnlyIfEveryTextWould(t *testing.T) {
	fillers := []string{""}
	for i := 0; len(fillers[i]) < 4; i++ {
		fillers = append(fillers, fillers[i]+"a", fillers[i]+"b", fillers[i]+"/")
	}
	r, matched := rand.New(rand.NewPCG(1, 2)), 0
	pick := func(n int, from ...string) (text string) {
		for range n {
			text += from[r.IntN(len(from))]
		}
		return text
	}
	for range 3000 {
		expression := pick(2, "a", "/", ".*", ".+", "[^/]+", "[^/]*", ".?") + pick(r.IntN(2), "|a.*", "|.*/", "a", "/.*")
		before, after, slashes := pick(r.IntN(2), "a", "/"), pick(r.IntN(2), "a", "/"), r.IntN(2) == 0
		whole, want := regexp.MustCompile("^(?s:"+expression+")$"), true
		for _, filler := range fillers[1:] {
			want = want && (whole.MatchString(before+filler+after) || (!slashes && strings.Contains(filler, "/")))
		}
		start, ok := waap.StartReading("(?s:" + expression + ")")
		if got := start.Text(before).Unknown(slashes).Text(after).Matches(); !ok || got != want {
			t.Fatalf("%s on %q, unknown with slashes %t, %q: got %t", expression, before, slashes, after, got)
		}
		if want {
			matched++
		}
	}
	if matched < 300 {
		t.Errorf("only %d matched", matched)
	}
}
