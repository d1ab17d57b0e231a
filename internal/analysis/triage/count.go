package triage

import (
	"slices"
	"time"
)

// count returns how many items pass a test.
func count[T any](items []T, passes func(T) bool) int {
	n := 0
	for _, item := range items {
		if passes(item) {
			n++
		}
	}
	return n
}

// filter returns the items that pass a test.
func filter[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) })
}

// total adds up the counts of the requests that pass a test. In a flood, one stands for many.
func total(requests []*request, passes func(*request) bool) int {
	n := 0
	for _, r := range requests {
		if passes(r) {
			n += r.count
		}
	}
	return n
}

func anyRequest(*request) bool { return true }

// distinct returns how many different keys some requests have. The zero key is not counted.
func distinct[K comparable](requests []*request, keyOf func(*request) K) int {
	keys := map[K]bool{}
	for _, r := range requests {
		keys[keyOf(r)] = true
	}
	var zero K
	delete(keys, zero)
	return len(keys)
}

// mostInAnHour is [distinct] for the hour that has most.
func mostInAnHour(requests []*request, keyOf func(*request) string) int {
	byHour := map[time.Time][]*request{}
	for _, r := range requests {
		hour := r.Time.Truncate(time.Hour)
		byHour[hour] = append(byHour[hour], r)
	}
	most := 0
	for _, inHour := range byHour {
		most = max(most, distinct(inHour, keyOf))
	}
	return most
}
