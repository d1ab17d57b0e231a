package activity

import (
	"cmp"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxTallied is how many of the commonest values are listed.
const maxTallied = 8

// A Tally is a value and how often it was seen.
type Tally struct {
	What   logs.Text `json:"what"`
	Status int       `json:"status,omitempty"`
	Count  int       `json:"count"`
}

// Commonest returns the most frequent values, most frequent first. The keys of counts have no Count set.
func Commonest(counts map[Tally]int) []Tally {
	var tallies []Tally
	for t, n := range counts {
		tallies = append(tallies, Tally{t.What, t.Status, n})
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.What, b.What), a.Status-b.Status) })
	return tallies[:min(len(tallies), maxTallied)]
}
