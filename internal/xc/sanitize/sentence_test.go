package sanitize

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// The expression says the same as pathsIn, and is too slow for every field of every log record.
func TestPathsAreFoundWhereAnExpressionFindsThem(t *testing.T) {
	oracle := regexp.MustCompile(`(?:(?:^|[\s"'(=|])\^?|https?://[^/\s"]+)(/[^\s"]*[^\s"'),.:])`)
	pieces := []string{
		"/", "/", "/", "/a", "a", "é", "\xff", "http://", "https://", "http:", "^", "?",
		" ", "\t", "\n", "\f", "\r", "\v", `"`, "'", "(", ")", "=", "|", ",", ".", ":",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var chosen []string
		for range random.IntN(12) {
			chosen = append(chosen, pieces[random.IntN(len(pieces))])
		}
		text := strings.Join(chosen, "")
		want := map[int]string{}
		for _, m := range oracle.FindAllStringSubmatchIndex(text, -1) {
			want[m[2]] = text[m[2]:m[3]]
		}
		if got := maps.Collect(pathsIn(text)); !maps.Equal(got, want) {
			t.Fatalf("%q has the paths %v, want %v", text, got, want)
		}
	}
}
