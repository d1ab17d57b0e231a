package waap

import (
	"reflect"
	"slices"
	"time"
)

// Successors returns the rules that would get requests of the named rule if it were
// removed from list: the later live ones that overlap it, up to the first that covers
// it for its life. Those that already apply there through a joint rule are left out.
func Successors(list []Exclusion, name string, now time.Time) []Exclusion {
	i := slices.IndexFunc(list, func(r Exclusion) bool { return r.Name() == name })
	if i < 0 || !list[i].Live(now) || list[i].IsJoint() {
		return nil
	}
	var successors []Exclusion
	for _, later := range list[i+1:] {
		if !later.Live(now) || later.IsJoint() || !later.Overlaps(list[i].Scope) {
			continue
		}
		if !slices.ContainsFunc(list, func(j Exclusion) bool { return j.Joins(name) && j.Joins(later.Name()) }) {
			successors = append(successors, later)
		}
		if later.hides(list[i]) {
			break
		}
	}
	return successors
}

// OnlyIn returns the rules of list that other lacks, or has in another form.
func OnlyIn[R interface{ Name() string }](list, other []R) []R {
	byName := make(map[string]R, len(other))
	for _, r := range other {
		byName[r.Name()] = r
	}
	return slices.DeleteFunc(slices.Clone(list), func(r R) bool {
		twin, ok := byName[r.Name()]
		return ok && reflect.DeepEqual(r, twin)
	})
}
