package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A writer turns values of XC's objects into HCL. It is the reverse of a [converter].
type writer struct {
	body *hclwrite.Body
	// member is XC's name for the object that body stands for, and schema describes it.
	member string
	schema *catalog.Schema
}

// block starts a nested block for a member, or for one item of it.
func (w writer) block(member string) writer {
	schema := w.schema.Member(member)
	if schema.IsList() {
		schema = schema.Item()
	}
	block := w.body.AppendNewBlock(w.argument(member), nil)
	return writer{body: block.Body(), member: member, schema: schema}
}

// argument returns the provider's name for a member.
func (w writer) argument(member string) string {
	for _, r := range renamings {
		if r.parent == w.member && r.member == member {
			return r.argument
		}
	}
	return member
}

// isAmong reports whether a table of exceptions lists a member, alone or with its parent.
func (w writer) isAmong(table []string, member string) bool {
	return slices.Contains(table, member) || slices.Contains(table, w.member+"."+member)
}

// hasHCL reports whether the provider has an argument for a member.
func (w writer) hasHCL(member string) bool {
	schema := w.schema.Member(member)
	isHiddenBlock := schema.Item().IsMap() || w.isAmong(hiddenBlocks, member)
	return schema != nil && !isHiddenBlock && !w.isAmong(membersWithoutHCL, member)
}

// isBlock reports whether the provider spells a member as a block, or as a block for each item.
func (w writer) isBlock(member string) bool {
	schema := w.schema.Member(member)
	if schema.IsMarker() {
		return w.isAmong(markerBlocks, member)
	}
	return schema.IsObject() || schema.Item().IsObject()
}

// comment adds a line of comment. Text from a tenant must be quoted, so that it stays on that line.
func (w writer) comment(format string, args ...any) {
	text := "# " + fmt.Sprintf(format, args...) + "\n"
	w.body.AppendUnstructuredTokens(hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte(text)}})
}

// members writes a whole object: its attributes, then its blocks.
func (w writer) members(members object.Doc) {
	members = w.withRequired(members)
	for _, member := range w.inOrder(members) {
		w.write(member, members[member])
	}
}

// inOrder returns the names of some members as people write them: the name, the
// other attributes, and then the blocks.
func (w writer) inOrder(members object.Doc) []string {
	rank := func(member string) int {
		switch {
		case member == "name", member == "metadata":
			return 0
		case w.isBlock(member):
			return 2
		}
		return 1
	}
	names := slices.Sorted(maps.Keys(members))
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

// withRequired returns the members that are set, and the zero value of those that the
// provider requires.
func (w writer) withRequired(members object.Doc) object.Doc {
	written := object.Doc{}
	for member, value := range members {
		schema := w.schema.Member(member)
		emptyMap := schema.IsMap() && isZero(value)
		computed := member == "kind" && w.schema.IsReference()
		if !object.Unset(value) && !emptyMap && !computed {
			written[member] = value
		}
	}
	for _, member := range w.schema.Members() {
		schema := w.schema.Member(member)
		switch {
		case written[member] != nil: // it is written already
		case !w.isAmong(requiredArguments, member) && !w.schema.Requires(member): // it may be left out
		case zeroOfEnum(member, schema) != "":
			written[member] = zeroOfEnum(member, schema)
		case schema.IsInteger():
			written[member] = json.Number("0")
		case schema.IsList() && !w.isBlock(member):
			written[member] = []any{}
		}
	}
	return written
}

// write writes one member whole.
func (w writer) write(member string, value any) {
	items, isList := value.([]any)
	switch {
	case !w.hasHCL(member):
		w.comment("%q cannot be written in HCL by this server.", member)
	case w.isBlock(member) && isList:
		for _, item := range items {
			w.block(member).members(object.At[object.Doc](item))
		}
	case w.isBlock(member):
		w.block(member).members(object.At[object.Doc](value))
	case w.schema.Member(member).IsMarker():
		w.body.SetAttributeValue(w.argument(member), cty.True)
	default:
		w.body.SetAttributeValue(w.argument(member), attributeValue(value))
	}
}

// attributeValue converts a scalar, or a list or map of them. hclwrite escapes the text.
func attributeValue(value any) cty.Value {
	switch value := value.(type) {
	case string:
		return cty.StringVal(value)
	case bool:
		return cty.BoolVal(value)
	case json.Number:
		return cty.MustParseNumberVal(value.String())
	case []any:
		items := make([]cty.Value, len(value))
		for i, item := range value {
			items[i] = attributeValue(item)
		}
		return cty.TupleVal(items)
	case object.Doc:
		members := map[string]cty.Value{}
		for name, member := range value {
			members[name] = attributeValue(member)
		}
		return cty.ObjectVal(members)
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

// describeItem names one block of a list for a comment: by its name, or else by its
// [identifyingMembers], such as a prefix.
func describeItem(item any) string {
	name := object.RuleName(item)
	if name != "" {
		return strconv.Quote(name)
	}
	var parts []string
	members := object.At[object.Doc](item)
	for _, member := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(identifyingMembers, member) && !object.Unset(members[member]) {
			parts = append(parts, member+" = "+string(object.Encode(members[member])))
		}
	}
	return strings.Join(parts, ", ")
}

// identifyingMembers tell apart the items that have no metadata. None can hold a secret.
var identifyingMembers = []string{"name", "ipv4_prefix", "ipv6_prefix", "api_endpoint_path", "base_path", "signature_id", "context_name", "bot_name"}
