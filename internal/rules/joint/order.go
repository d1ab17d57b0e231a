package joint

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// Successors returns the rules that would get requests of the named rule if it were
// removed: the later live ones that overlap it, up to the first that takes all its
// requests. Those that already apply there through a joint rule are left out.
func Successors(list []waap.Exclusion, name string, now time.Time) []waap.Exclusion {
	i := slices.IndexFunc(list, func(rule waap.Exclusion) bool { return rule.Name() == name })
	if i < 0 {
		return nil
	}
	return successors(list, i, waap.NewOverlaps(list), hides, now)
}

// BroaderSuccessors returns a function that names the successors of rule i which exclude more than it
// does. It is for asking about every rule of a list, so it does not run expressions to see
// where the successors end, and may name some past that point.
func BroaderSuccessors(list []waap.Exclusion, now time.Time) func(i int) []string {
	overlaps := waap.NewOverlaps(list)
	plainlyHides := func(earlier, later waap.Exclusion) bool {
		return earlier.Outlasts(later.Rule) && earlier.PlainlyCovers(later.Scope)
	}
	return func(i int) []string {
		excludesMore := func(later waap.Exclusion) bool { return !list[i].Includes(later.Effect) }
		if !slices.ContainsFunc(list[i+1:], excludesMore) {
			return nil
		}
		var names []string
		for _, later := range successors(list, i, overlaps, plainlyHides, now) {
			if excludesMore(later) {
				names = append(names, later.Name())
			}
		}
		return names
	}
}

func successors(list []waap.Exclusion, i int, overlaps *waap.Overlaps, takesAll func(successor, removed waap.Exclusion) bool, now time.Time) []waap.Exclusion {
	removed := list[i]
	if !removed.Live(now) || Is(removed) {
		return nil
	}
	joints := slices.DeleteFunc(slices.Clone(list), func(rule waap.Exclusion) bool { return !Repeats(rule, removed.Name()) })

	var found []waap.Exclusion
	for j := i + 1; j < len(list); j++ {
		later := list[j]
		if !later.Live(now) || Is(later) || !overlaps.Between(i, j) {
			continue
		}
		appliesAlready := slices.ContainsFunc(joints, func(joint waap.Exclusion) bool { return Repeats(joint, later.Name()) })
		if !appliesAlready {
			found = append(found, later)
		}
		if takesAll(later, removed) {
			break
		}
	}
	return found
}

// Shadowing returns the earlier rules that, while they live, leave rule i of a list without
// effect. A rule that a joint rule repeats has its effect there, and so is not shadowed.
func Shadowing(list *waap.ExclusionList, i int) []*waap.Exclusion {
	rule := list.Rules[i]
	if Is(rule) {
		return nil
	}
	var shadowing []*waap.Exclusion
	coveredBy := list.Traits()[i].CoveredBy
	for j := range list.Rules[:i] {
		earlier := &list.Rules[j]
		if Repeats(*earlier, rule.Name()) {
			break
		}
		if !Is(*earlier) && slices.Contains(coveredBy, earlier) {
			shadowing = append(shadowing, earlier)
		}
	}
	return shadowing
}
