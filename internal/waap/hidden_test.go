package waap

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// The oracle is package regexp, on every short text that could stand in the hidden place.
func TestAHiddenPartDecidesOnlyIfEveryTextWould(t *testing.T) {
	fillers := []string{""}
	for i := 0; len(fillers[i]) < 4; i++ {
		fillers = append(fillers, fillers[i]+"a", fillers[i]+"b")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(n int, from ...string) (text string) {
		for range n {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	outcomes := map[truth]int{}
	for range 3000 {
		source := pick(1, "", "^") + pick(2, "a", "/", ".*", ".+", "[^/]+", "[^/]*", ".?") + pick(1, "", "|^a.*", "|.*/", "a", "/.*") + pick(1, "", "$")
		text := "/" + pick(1, "", "a", "/") + Hidden + pick(1, "", "a", "/")
		whole := regexp.MustCompile("^(?:" + source + ")$")
		anyPart := regexp.MustCompile(source)
		always, never := true, true
		for _, filler := range fillers[1:] {
			filled := strings.ReplaceAll(text, Hidden, filler)
			always = always && whole.MatchString(filled)
			never = never && !anyPart.MatchString(filled)
		}
		got := newPattern(source).matches(text)
		if (got == yes) != always || (got == no) != never {
			t.Fatalf("%s on %q: got %v", source, text, got)
		}
		outcomes[got]++
	}
	if outcomes[yes] < 100 || outcomes[no] < 100 || outcomes[unknown(FactPath)] < 100 {
		t.Errorf("the outcomes are lopsided: %v", outcomes)
	}
}
