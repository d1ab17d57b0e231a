package terraform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Edit is a change to one object. Before is nil for a new object.
type Edit struct {
	Target        object.Ref
	Before, After object.Doc
}

// HCL returns, line by line, what to commit so that Terraform keeps some edits.
//
// A new object gives a whole resource. A changed one gives only what changes, since the
// rest may hold secrets and is in the team's own files already: arguments to set, blocks
// to add, and a comment for each thing to remove. Objects that change alike share one resource.
func HCL(edits []Edit) []string {
	type resource struct{ typeName, body string }
	var resources []resource
	targets := map[resource][]object.Ref{}
	for _, edit := range edits {
		key := resource{typeName: resourcePrefix + string(edit.Target.Kind), body: edit.body()}
		if targets[key] == nil {
			resources = append(resources, key)
		}
		targets[key] = append(targets[key], edit.Target)
	}

	var text strings.Builder
	for i, key := range resources {
		if i > 0 {
			text.WriteString("\n")
		}
		if len(targets[key]) > 1 {
			names := strings.Join(prose.Each(targets[key], object.Ref.ID), ", ")
			for _, line := range prose.Wrap("Make the same change for each of "+names+".", "#", "#", commentWidth) {
				text.WriteString(line + "\n")
			}
		}
		fmt.Fprintf(&text, "resource %q %q {\n%s}\n", key.typeName, label(targets[key][0]), key.body)
	}
	formatted := string(hclwrite.Format([]byte(text.String())))
	return strings.Split(strings.TrimSuffix(formatted, "\n"), "\n")
}

const commentWidth = 100

// label suggests a name for an object's resource. The team's own may differ.
func label(target object.Ref) string {
	name := target.Name
	if name == "" {
		name = target.Namespace
	}
	return strings.NewReplacer("-", "_", ".", "_").Replace(name)
}

// body returns the HCL inside the edit's resource.
func (e Edit) body() string {
	file := hclwrite.NewEmptyFile()
	w := writer{body: file.Body(), member: resourcePrefix + string(e.Target.Kind), schema: e.Target.Kind.Schema()}
	after := object.At[object.Doc](e.After, "spec")
	if e.Before != nil {
		w.changes(object.At[object.Doc](e.Before, "spec"), after)
		return string(file.Bytes())
	}

	w.comment("The object exists once this plan is applied, so import it before the next apply.")
	for _, name := range metadataArguments {
		value := object.At[any](e.After, "metadata", name)
		if !isZero(value) {
			w.body.SetAttributeValue(name, attributeValue(value))
		}
	}
	settable := maps.Clone(after)
	for _, name := range computedMembers {
		delete(settable, name)
	}
	w.members(settable)
	return string(file.Bytes())
}

// changes writes how one object's members differ.
func (w writer) changes(before, after object.Doc) {
	all := object.Doc{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, member := range w.inOrder(all) {
		was := before[member]
		is := after[member]
		_, wasObject := was.(object.Doc)
		_, isList := is.([]any)
		switch {
		case object.Equal(was, is), object.Unset(was) && object.Unset(is): // unchanged
		case !w.hasHCL(member):
			w.comment("%q cannot be written in HCL.", member)
		case w.isBlock(member) && (isList || w.schema.Member(member).IsList()):
			w.itemChanges(member, object.At[[]any](was), object.At[[]any](is))
		case object.Unset(is):
			w.comment("Remove %s.", w.argument(member))
		case w.isBlock(member) && wasObject:
			w.block(member).changes(object.At[object.Doc](was), object.At[object.Doc](is))
		default:
			w.write(member, is)
		}
	}
}

// itemChanges writes how a list of blocks differs. Their order matters to XC, so each
// comment says where a block goes.
func (w writer) itemChanges(member string, before, after []any) {
	argument := w.argument(member)
	var edited []string
	asDocument := func(items []any) object.Doc { return object.Doc{member: append([]any{}, items...)} }
	for _, change := range diff.Compute(asDocument(before), asDocument(after)) {
		switch {
		case len(change.Path) > 1:
			name := change.Path[1].Key
			if !slices.Contains(edited, name) {
				edited = append(edited, name)
			}
		case change.Op == diff.Remove:
			w.comment("Remove the %s block %s.", argument, whichItem(before, change.From.Index))
		case change.Op == diff.Move:
			w.comment("Move the %s block %s %s.", argument, whichItem(before, change.From.Index), wherePlaced(after, change.To.Index))
		default:
			w.comment("Add this block %s.", wherePlaced(after, change.To.Index))
			w.block(member).members(object.At[object.Doc](change.New))
		}
	}
	for _, name := range edited {
		w.comment("Change this in the %s block %q.", argument, name)
		w.block(member).changes(itemNamed(before, name), itemNamed(after, name))
	}
}

func itemNamed(items []any, name string) object.Doc {
	i := slices.IndexFunc(items, func(item any) bool { return object.RuleName(item) == name })
	return object.At[object.Doc](items[i])
}

func whichItem(items []any, i int) string {
	description := describeItem(items[i])
	switch {
	case object.RuleName(items[i]) != "":
		return description
	case description != "":
		return fmt.Sprintf("number %d (%s)", i+1, description)
	}
	return fmt.Sprintf("number %d", i+1)
}

func wherePlaced(items []any, i int) string {
	switch i {
	case len(items) - 1:
		return "after the others of its kind"
	case 0:
		return "before the others of its kind"
	}
	return "after the block " + whichItem(items, i-1)
}
