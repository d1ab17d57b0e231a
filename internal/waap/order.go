package waap

import (
	"reflect"
	"slices"
	"time"
)

// Heirs returns the rules that would get requests of the named rule if it were
// removed from list: the later live ones that overlap it, up to the first that
// covers it.
func Heirs(list []Exclusion, name string, now time.Time) []Exclusion {
	i := slices.IndexFunc(list, func(r Exclusion) bool { return r.Name() == name })
	if i < 0 || !list[i].Live(now) {
		return nil
	}
	var heirs []Exclusion
	for _, later := range list[i+1:] {
		if later.Live(now) && later.Overlaps(list[i].Scope) {
			heirs = append(heirs, later)
			if later.Covers(list[i].Scope) {
				break
			}
		}
	}
	return heirs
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
