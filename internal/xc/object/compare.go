package object

import (
	"maps"
	"slices"
)

// Equal reports whether two trees hold the same values.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Doc:
		b, ok := b.(Doc)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// CompareLists returns the items that only one of two lists has. moved reports whether the
// items that both have changed their order.
func CompareLists(oldList, newList any) (gone, added []any, moved bool) {
	before := At[[]any](oldList)
	after := At[[]any](newList)
	// Most changes are in one place, and this spares comparing every item with every other.
	for len(before) > 0 && len(after) > 0 && Equal(before[0], after[0]) {
		before = before[1:]
		after = after[1:]
	}
	for len(before) > 0 && len(after) > 0 && Equal(before[len(before)-1], after[len(after)-1]) {
		before = before[:len(before)-1]
		after = after[:len(after)-1]
	}
	gone, commonBefore := partition(before, after)
	added, commonAfter := partition(after, before)
	return gone, added, !Equal(commonBefore, commonAfter)
}

// partition splits items into those that others lacks, and those that it has too.
func partition(items, others []any) (only, both []any) {
	for _, item := range items {
		inOthers := slices.ContainsFunc(others, func(other any) bool { return Equal(item, other) })
		if inOthers {
			both = append(both, item)
		} else {
			only = append(only, item)
		}
	}
	return only, both
}
