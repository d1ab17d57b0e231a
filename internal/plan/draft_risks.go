package plan

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// RisksOf returns the drafts' risks, each once. A risk that applies to only some of their
// objects names those objects.
func RisksOf(drafts []Draft) (risks []Risk) {
	for _, d := range drafts {
		for _, risk := range d.Risks {
			sameText := func(other Risk) bool { return other.Text == risk.Text }
			risk.Text = withObjects(risk.Text, drafts, func(d Draft) bool { return slices.ContainsFunc(d.Risks, sameText) })
			risks = union(risks, []Risk{risk})
		}
	}
	return risks
}

// warningsOf is [RisksOf] for warnings.
func warningsOf(drafts []Draft) (warnings []string) {
	for _, d := range drafts {
		warnings = union(warnings, d.Warnings)
	}
	for i, text := range warnings {
		warnings[i] = withObjects(text, drafts, func(d Draft) bool { return slices.Contains(d.Warnings, text) })
	}
	return warnings
}

// withObjects starts a sentence with the objects that it is true of, if a reader could take
// it to be about others of their kind too.
func withObjects(text string, drafts []Draft, holds func(Draft) bool) string {
	var holders []object.Ref
	for _, d := range drafts {
		if holds(d) {
			holders = append(holders, d.Base.Ref)
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" .,:;", r) })
	namesItsObject := len(holders) == 1 && slices.Contains(words, holders[0].ID())
	untrueOfOthers := slices.ContainsFunc(drafts, func(d Draft) bool { return d.Base.Kind == holders[0].Kind && !holds(d) })
	if namesItsObject || !untrueOfOthers {
		return text
	}
	return "On " + Names(holders) + ": " + text
}
