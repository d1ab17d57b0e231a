package edit

import (
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Set gives a member of the spec a value, and removes the rest of its oneof group. The path
// is written as in results, such as routes[2].simple_route.advanced_options.inherited_waf.
// Objects on the way are made if they are absent, but a list's item must exist.
func (d *Draft) Set(path string, value any) {
	segments := strings.Split(path, ".")
	last := len(segments) - 1
	doc := d.spec()
	schema := d.Base.Kind.Schema()
	for _, segment := range segments[:last] {
		member, subscript, isItem := strings.Cut(segment, "[")
		if isItem {
			i, _ := strconv.Atoi(strings.TrimSuffix(subscript, "]")) // the paths are this server's own
			doc = object.At[object.Doc](object.At[[]any](doc, member)[i])
			schema = schema.Member(member).Item()
			continue
		}
		if doc[member] == nil {
			choose(schema, doc, member, object.Doc{})
		}
		doc = object.At[object.Doc](doc, member)
		schema = schema.Member(member)
	}
	choose(schema, doc, segments[last], value)
}

// SetIfAbsent is [Draft.Set] for a member that is not set yet. Its path leads through no list.
func (d *Draft) SetIfAbsent(path string, value any) {
	if !d.Has(path) {
		d.Set(path, value)
	}
}

// Has reports whether a member of the spec is set, as edited so far. Its path leads through no list.
func (d *Draft) Has(path string) bool {
	return !object.Unset(object.At[any](d.spec(), strings.Split(path, ".")...))
}
