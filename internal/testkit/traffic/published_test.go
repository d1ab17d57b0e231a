package traffic_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the score into docs/JUDGEMENT.md")

const (
	scorePage  = "../../../docs/JUDGEMENT.md"
	scoreStart = "<!-- score: written by TestScore -->\n"
	scoreEnd   = "<!-- end of score -->\n"
)

// checkPublished pins the score to the figures in the documentation.
func (c *scorecard) checkPublished(t *testing.T) {
	t.Helper()
	page, err := os.ReadFile(scorePage)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), scoreStart)
	published, after, found := strings.Cut(rest, scoreEnd)
	current := c.table() + "\n" + c.missedScenarios()
	switch {
	case !found:
		t.Fatalf("%s has no place for the score", scorePage)
	case *update:
		if err := os.WriteFile(scorePage, []byte(before+scoreStart+current+scoreEnd+after), 0o600); err != nil { //nolint:gosec // a constant path
			t.Fatal(err)
		}
	case published != current:
		t.Errorf("the score has changed. If that is intended, run this test with -update. It is now:\n%s", current)
	}
}

// table returns the tallies in Markdown.
func (c *scorecard) table() string {
	var text strings.Builder
	text.WriteString("| How often |")
	for _, cond := range conditions {
		text.WriteString(" " + cond.title + " |")
	}
	text.WriteString("\n|---|" + strings.Repeat("---|", len(conditions)) + "\n")
	for _, m := range measures {
		text.WriteString("| " + string(m) + " |")
		for _, cond := range conditions {
			fmt.Fprintf(&text, " %s |", c.tallies[m][cond.name])
		}
		text.WriteString("\n")
	}
	return text.String()
}

// missedScenarios lists in Markdown, for each measure, the scenarios in which it did not
// always hold, with the number of sites.
func (c *scorecard) missedScenarios() string {
	var text strings.Builder
	text.WriteString("| Missed | In these scenarios, on so many sites |\n|---|---|\n")
	for _, m := range measures {
		sites := map[string]int{}
		for _, miss := range c.misses[m] {
			sites[miss.scenario]++
		}
		var names []string
		for _, scenario := range slices.Sorted(maps.Keys(sites)) {
			names = append(names, fmt.Sprintf("%s (%d)", scenario, sites[scenario]))
		}
		if len(names) > 0 {
			fmt.Fprintf(&text, "| %s | %s |\n", m, strings.Join(names, ", "))
		}
	}
	return text.String()
}
