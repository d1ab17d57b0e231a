package object

import (
	"maps"
	"reflect"
	"slices"
)

// Equal reports whether two trees hold the same. It does not look into a part that they share.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Doc:
		b, ok := b.(Doc)
		return ok && (sameDoc(a, b) || maps.EqualFunc(a, b, Equal))
	case []any:
		b, ok := b.([]any)
		return ok && (sameList(a, b) || slices.EqualFunc(a, b, Equal))
	}
	return a == b
}

func sameDoc(a, b Doc) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

func sameList(a, b []any) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// CompareLists returns the items that only one of two lists has. moved says that those in
// both changed their order.
func CompareLists(was, is any) (gone, added []any, moved bool) {
	before, after := At[[]any](was), At[[]any](is)
	// Most changes are in one place, and this spares comparing every item with every other.
	for len(before) > 0 && len(after) > 0 && Equal(before[0], after[0]) {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && Equal(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	part := func(items, others []any) (only, both []any) {
		for _, item := range items {
			if slices.ContainsFunc(others, func(other any) bool { return Equal(item, other) }) {
				both = append(both, item)
			} else {
				only = append(only, item)
			}
		}
		return only, both
	}
	gone, keptBefore := part(before, after)
	added, keptAfter := part(after, before)
	return gone, added, !Equal(keptBefore, keptAfter)
}

// NormalizeOver is [Normalize] for an edited copy of base. The lists and the rules that were
// not edited are base's own, which makes [Equal] quick, so neither tree may change afterwards.
func NormalizeOver(base, edited Doc) Doc { return At[Doc](over(base, edited)) }

func over(base, edited any) any {
	switch edited := edited.(type) {
	case Doc:
		doc := make(Doc, len(edited))
		for key, member := range edited {
			doc[key] = over(At[any](base, key), member)
		}
		return doc
	case []any:
		if Equal(base, edited) {
			return base
		}
		namesakes := map[string]any{}
		for _, item := range At[[]any](base) {
			namesakes[RuleName(item)] = item
		}
		list := make([]any, len(edited))
		for i, item := range edited {
			if list[i] = namesakes[RuleName(item)]; !Equal(list[i], item) {
				list[i] = rebuild(item, normalLeaf)
			}
		}
		return list
	}
	return normalLeaf(edited)
}
