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
	return slices.DeleteFunc(slices.Compact(members), func(member string) bool { return object.Equal(was[member], is[member]) })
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
