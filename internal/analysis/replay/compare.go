package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func changedMembers(was, is object.Doc) []string {
	members := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(members)
	return slices.DeleteFunc(slices.Compact(members), func(member string) bool { return !differ(was[member], is[member]) })
}

// differ compares two JSON trees.
func differ(a, b any) bool {
	same := func(a, b any) bool { return !differ(a, b) }
	switch a := a.(type) {
	case object.Doc:
		b, ok := b.(object.Doc)
		return !ok || !maps.EqualFunc(a, b, same)
	case []any:
		b, ok := b.([]any)
		return !ok || !slices.EqualFunc(a, b, same)
	}
	return a != b
}

// changedItems compares two lists. moved says that the items in both changed their order.
func changedItems(was, is any) (gone, added []any, moved bool) {
	before, _ := was.([]any)
	after, _ := is.([]any)
	// Most changes are in one place, and this spares comparing every item with every other.
	for len(before) > 0 && len(after) > 0 && !differ(before[0], after[0]) {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && !differ(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	part := func(items, others []any) (only, both []any) {
		for _, item := range items {
			if slices.ContainsFunc(others, func(other any) bool { return !differ(item, other) }) {
				both = append(both, item)
			} else {
				only = append(only, item)
			}
		}
		return only, both
	}
	gone, keptBefore := part(before, after)
	added, keptAfter := part(after, before)
	return gone, added, differ(keptBefore, keptAfter)
}

// texts returns the value at a path, or the items of a list there, leaving out zeros.
func texts(doc any, path ...string) []string {
	value := object.At[any](doc, path...)
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	var all []string
	for _, item := range items {
		if text := fmt.Sprint(item); item != nil && text != "" && text != "0" {
			all = append(all, text)
		}
	}
	return all
}

// prefixesIn takes entries of a prefix set, in either of its forms.
func prefixesIn(entries []any) []string {
	var prefixes []string
	for _, entry := range entries {
		if text, ok := entry.(string); ok {
			prefixes = append(prefixes, text)
		}
		prefixes = slices.Concat(prefixes, texts(entry, "ipv4_prefix"), texts(entry, "ipv6_prefix"))
	}
	return prefixes
}

// hasContent reports whether a value holds anything but empty members.
func hasContent(v any) bool {
	doc, ok := v.(object.Doc)
	if !ok {
		return !object.Unset(v)
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(doc)), hasContent)
}
