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
