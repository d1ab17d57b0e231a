package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A converter turns one resource's values into the sent object, as the provider does.
type converter struct {
	address  string
	warnings []Remark
	unjudged []Remark
	// unlistedNow has the values of the arguments that the catalog lacks, and
	// unlistedBefore those that the resource had when it was last applied.
	unlistedNow    []unlistedValue
	unlistedBefore []unlistedValue
}

type unlistedValue struct {
	member string
	value  any
}

// A position is where a value is in a resource.
type position struct {
	// path leads to it within the resource, such as routes[0].simple_route.
	path string
	// member is XC's name for it, or for the list that holds it.
	member string
	schema *catalog.Schema
}

func (p position) child(argument string) position {
	member := argument
	for _, r := range renamings {
		if r.parent == p.member && r.argument == argument {
			member = r.member
		}
	}
	path := argument
	if p.path != "" {
		path = p.path + "." + argument
	}
	return position{path: path, member: member, schema: p.schema.Member(member)}
}

func (p position) item(i int) position {
	return position{path: fmt.Sprintf("%s[%d]", p.path, i), member: p.member, schema: p.schema.Item()}
}

// resource returns the change that writes a resource's values. The caller sets its Action.
func (c *converter) resource(kind catalog.Kind, values any) Change {
	arguments, _ := values.(object.Doc)
	change := Change{Address: c.address}
	change.Target = object.Ref{
		Kind:      kind,
		Namespace: object.At[string](arguments, "namespace"),
		Name:      object.At[string](arguments, "name"),
	}
	if kind == waap.ActivePolicies {
		change.Target = waap.ActiveListOf(change.Target.Namespace)
	}
	change.Sent = object.Doc{"metadata": c.metadata(arguments), "spec": c.spec(kind, arguments)}
	change.Warnings = c.warnings
	change.Unjudged = c.unjudged
	return change
}

func (c *converter) metadata(arguments object.Doc) object.Doc {
	metadata := object.Doc{}
	for _, name := range metadataArguments {
		value := c.verbatim(position{path: name}, arguments[name])
		if value != nil {
			metadata[name] = value
		}
	}
	return metadata
}

func (c *converter) spec(kind catalog.Kind, arguments object.Doc) object.Doc {
	arguments = maps.Clone(arguments)
	for _, name := range slices.Concat(metadataArguments, unsentArguments) {
		delete(arguments, name)
	}
	return c.block(position{member: resourcePrefix + string(kind), schema: kind.Schema()}, arguments)
}

// block converts the arguments of one block.
func (c *converter) block(at position, arguments object.Doc) object.Doc {
	members := object.Doc{}
	for _, argument := range slices.Sorted(maps.Keys(arguments)) {
		if argument == "kind" && at.schema.IsReference() {
			continue // the provider works it out itself
		}
		child := at.child(argument)
		value := c.value(child, arguments[argument])
		if value != nil {
			members[child.member] = value
		}
	}
	c.keepOneOfEachGroup(at, members)
	return members
}

// keepOneOfEachGroup does what the provider does with members that exclude each other:
// it sends the first in alphabetical order.
func (c *converter) keepOneOfEachGroup(at position, members object.Doc) {
	for _, group := range at.schema.OneOfGroups() {
		chosen := slices.DeleteFunc(group, func(member string) bool { return members[member] == nil })
		if len(chosen) < 2 {
			continue
		}
		winner := chosen[0]
		for _, loser := range chosen[1:] {
			if isUnknown(members[winner]) {
				members[loser] = unknown{}
				continue
			}
			delete(members, loser)
			c.warn(at.child(loser), "It is ignored, because %s is set too and the provider sends only that.", winner)
		}
	}
}

// value converts one argument. It returns nil for one that the provider does not send.
func (c *converter) value(at position, value any) any {
	switch {
	case isUnknown(value):
		return c.verbatim(at, value)
	case isZero(value):
		return nil
	case at.schema == nil:
		return c.unlisted(at, value)
	case at.schema.IsList():
		return c.list(at, value)
	case at.schema.IsMarker() && value == true:
		return object.Doc{}
	case at.schema.IsObject():
		return c.singleBlock(at, value)
	case at.schema.IsMap():
		return c.freeForm(at, value)
	}
	return c.scalar(at, value)
}

// unlisted converts an argument that the catalog lacks, such as one that F5 does not publish.
// A text or a number is spelt the same in XC, so if it does not change there is nothing to judge.
func (c *converter) unlisted(at position, value any) any {
	const why = "This server does not know this argument."
	switch value.(type) {
	case string, json.Number:
		seen := unlistedValue{member: at.member, value: value}
		if !slices.Contains(c.unlistedBefore, seen) {
			c.cannotJudge(at, why)
		}
		c.unlistedNow = append(c.unlistedNow, seen)
		return value
	}
	c.cannotJudge(at, why)
	return unknown{}
}

// verbatim converts a value that XC spells as Terraform does: a string, or a map of strings.
func (c *converter) verbatim(at position, value any) any {
	switch {
	case holdsUnknown(value):
		c.cannotJudge(at, "Its value is not known until the apply.")
		return unknown{}
	case isZero(value):
		return nil
	}
	return value
}

// freeForm converts a value whose members the catalog does not list. That is either a
// map of strings, or a block that F5 hides.
func (c *converter) freeForm(at position, value any) any {
	if _, isMap := value.(object.Doc); isMap {
		return c.verbatim(at, value)
	}
	c.cannotJudge(at, "This server does not know the arguments of this block.")
	return unknown{}
}

func (c *converter) list(at position, value any) any {
	items, ok := value.([]any)
	if !ok {
		return c.wrongShape(at)
	}
	converted := make([]any, len(items))
	for i, item := range items {
		switch {
		case isUnknown(item):
			converted[i] = c.verbatim(at.item(i), item)
		case at.schema.Item().IsObject():
			arguments, _ := item.(object.Doc) // an empty block can be null
			converted[i] = c.block(at.item(i), arguments)
		case at.schema.Item().IsMap():
			converted[i] = c.freeForm(at.item(i), []any{item})
		default:
			converted[i] = c.scalar(at.item(i), item)
		}
	}
	return converted
}

// singleBlock converts a block of which XC takes one. The provider merges several, and
// the later one's arguments win.
func (c *converter) singleBlock(at position, value any) any {
	blocks, ok := value.([]any)
	if !ok {
		return c.wrongShape(at)
	}
	if slices.ContainsFunc(blocks, isUnknown) {
		return c.verbatim(at, unknown{})
	}
	if len(blocks) > 1 {
		c.warn(at, "XC takes one such block, so the provider merges these %d, and the later arguments win.", len(blocks))
	}
	merged := object.Doc{}
	for _, block := range blocks {
		arguments, _ := block.(object.Doc) // an empty block can be null
		for member, converted := range c.block(at, arguments) {
			for _, sibling := range at.schema.Siblings(member) {
				if !isUnknown(converted) {
					delete(merged, sibling)
				}
			}
			merged[member] = converted
		}
	}
	return merged
}

func (c *converter) scalar(at position, value any) any {
	switch value := value.(type) {
	case []any, object.Doc, nil:
		return c.wrongShape(at)
	case string:
		if at.schema.IsTimestamp() {
			return c.timestamp(at, value)
		}
		if at.schema.Enum() != nil {
			return c.enum(at, value)
		}
	}
	return value
}

func (c *converter) timestamp(at position, text string) any {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		c.cannotJudge(at, "It is not a time such as 2030-01-31T12:00:00Z.")
		return unknown{}
	}
	return parsed.UTC().Format(time.RFC3339Nano)
}

func (c *converter) enum(at position, text string) any {
	if slices.Contains(at.schema.Enum(), text) {
		return text
	}
	zero := zeroOfEnum(at.member, at.schema)
	if zero == "" {
		c.cannotJudge(at, "%q is not one of XC's values.", text)
		return unknown{}
	}
	c.warn(at, "%q is not one of XC's values, so the provider sends %s instead. It is judged as %[2]s.", text, zero)
	return zero
}

// zeroOfEnum returns the value that an enum has when it is not set, or "" if it has none.
func zeroOfEnum(member string, schema *catalog.Schema) string {
	values := schema.Enum()
	if len(values) == 0 || slices.Contains(freeTextEnums, member) {
		return ""
	}
	return values[0]
}

func (c *converter) wrongShape(at position) any {
	c.cannotJudge(at, "Its value has a shape that this server does not know.")
	return unknown{}
}

func (c *converter) warn(at position, format string, args ...any) {
	c.warnings = append(c.warnings, Remark{Address: c.address, Argument: at.path, Text: fmt.Sprintf(format, args...)})
}

func (c *converter) cannotJudge(at position, format string, args ...any) {
	c.unjudged = append(c.unjudged, Remark{Address: c.address, Argument: at.path, Text: fmt.Sprintf(format, args...)})
}

// isZero reports whether the provider takes a value for unset. In resource values an
// empty object is an empty map, since a block is always in a list.
func isZero(value any) bool {
	if members, isMap := value.(object.Doc); isMap {
		return len(members) == 0
	}
	return object.Unset(value)
}
