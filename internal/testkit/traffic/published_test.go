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

// checkPublished fails if any count is worse than the one in the documentation.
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
		if err := os.WriteFile(scorePage, []byte(before+scoreStart+current+scoreEnd+after), 0o600); err != nil {
			t.Fatal(err)
		}
	case published != current:
		t.Log("the score has changed: run this test with -update to publish it")
		for _, m := range measures {
			for i, want := range publishedTallies(t, published, m) {
				got := c.tallies[m][conditions[i].name]
				if got.held < want.held || got.tried-got.held > want.tried-want.held {
					t.Errorf("%s, %s: %s, which is worse than the published %s", m, conditions[i].name, got, want)
				}
			}
		}
	}
}

// publishedTallies reads back a measure's row of [scorecard.table].
func publishedTallies(t *testing.T, table string, m measure) []tally {
	t.Helper()
	_, row, found := strings.Cut(table, "| "+string(m)+" |")
	if !found {
		t.Fatalf("%s has no row for %q", scorePage, m)
	}
	tallies := make([]tally, len(conditions))
	for i, cell := range strings.Split(row, "|")[:len(conditions)] {
		_, err := fmt.Sscanf(cell, " %d of %d", &tallies[i].held, &tallies[i].tried)
		if err != nil && cell != " - " {
			t.Fatalf("%s: cannot read %q: %v", scorePage, cell, err)
		}
	}
	return tallies
}

// table returns the tallies in Markdown.
func (c *scorecard) table() string {
	var text strings.Builder
	text.WriteString("| How often |")
	for _, cond := range c.conditions {
		text.WriteString(" " + cond.title + " |")
	}
	text.WriteString("\n|---|" + strings.Repeat("---|", len(c.conditions)) + "\n")
	for _, m := range measures {
		text.WriteString("| " + string(m) + " |")
		for _, cond := range c.conditions {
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
