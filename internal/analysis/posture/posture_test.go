package posture

import (
	"slices"
	"testing"
)

func TestChecksAreDistinctAndGravestFirst(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range checks {
		if seen[c.ID] {
			t.Errorf("%s is there twice", c.ID)
		}
		seen[c.ID] = true
	}
	if !slices.IsSortedFunc(checks, func(a, b Check) int {
		return slices.Index(Severities, a.Severity) - slices.Index(Severities, b.Severity)
	}) {
		t.Error("findings would not come gravest first")
	}
}

func TestEveryCheckLeadsSomewhereInOneWay(t *testing.T) {
	for _, c := range checks {
		ways := slices.DeleteFunc([]bool{c.Repairable(), c.next != nil, c.Manual != ""}, func(has bool) bool { return !has })
		if len(ways) != 1 {
			t.Errorf("%s has %d of a repair, a call and a reason for neither", c.ID, len(ways))
		}
	}
}
