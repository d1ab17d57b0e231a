// Package sorting sorts as the slices package does, with one copy of each algorithm.
// [slices.SortFunc] is compiled again for every element type, which adds some 30 kB
// to the binary each time.
package sorting

import (
	"iter"
	"slices"
	"sort"
)

// Sort is [slices.SortFunc].
func Sort[E any](s []E, compare func(a, b E) int) {
	sort.Slice(s, func(i, j int) bool { return compare(s[i], s[j]) < 0 })
}

// Stable is [slices.SortStableFunc]: equal elements keep their order.
func Stable[E any](s []E, compare func(a, b E) int) {
	sort.SliceStable(s, func(i, j int) bool { return compare(s[i], s[j]) < 0 })
}

// Sorted is [slices.SortedStableFunc].
func Sorted[E any](seq iter.Seq[E], compare func(a, b E) int) []E {
	s := slices.Collect(seq)
	Stable(s, compare)
	return s
}
