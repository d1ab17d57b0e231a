// Package edit makes the changes that the plan_* tools offer. It works on the raw
// object, touches nothing but what was asked for, and reads nothing from XC.
package edit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Draft is an object being edited.
type Draft struct {
	plan.Draft
	now time.Time
}

// Start begins a draft that changes nothing yet.
func Start(base object.Form, now time.Time) *Draft {
	return &Draft{plan.Draft{Base: base, After: object.Clone(base.Doc)}, now}
}

// Warn adds something that the person should know before confirming.
func (d *Draft) Warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

// WarnAll adds a warning that is about the whole plan, and no one object of it.
func WarnAll(drafts []*Draft, format string, args ...any) {
	for _, d := range drafts {
		d.Warn(format, args...)
	}
}

// Escalate makes the plan high risk for a reason that its diff does not show.
func (d *Draft) Escalate(code, format string, args ...any) {
	d.Risks = append(d.Risks, plan.Risk{Code: code, Text: fmt.Sprintf(format, args...)})
}

func (d *Draft) spec() object.Doc { return object.At[object.Doc](d.After, "spec") }

// Views decodes the member at a path of the spec, as it was and as edited so far.
func Views[T any](d *Draft, path ...string) (before, after T, err error) {
	before, errBefore := decode[T](d, object.At[any](d.Base.Doc, "spec"), path)
	after, errAfter := view[T](d, path...)
	return before, after, cmp.Or(errBefore, errAfter)
}

func view[T any](d *Draft, path ...string) (T, error) { return decode[T](d, d.spec(), path) }

func decode[T any](d *Draft, spec any, path []string) (member T, err error) {
	if err := object.Convert(object.At[any](spec, path...), &member); err != nil {
		return member, fault.New(fault.ResponseInvalid, "the spec of %s has a shape that this server does not know", d.Base.Ref).
			Then("make this change in the XC console").Because(err)
	}
	return member, nil
}

// Choose sets a marker of the spec, such as blocking.
func (d *Draft) Choose(marker string) {
	choose(d.Base.Kind.Schema(), d.spec(), marker, object.Doc{})
}

// choose removes the rest of a oneof group: given two members, XC may keep either.
func choose(schema *catalog.Schema, doc object.Doc, member string, value any) {
	for _, sibling := range schema.Siblings(member) {
		if doc[sibling] != nil {
			delete(doc, sibling)
		}
	}
	doc[member] = value
}

// A List is the path, from the spec, of a list of named rules.
type List []string

func (l List) String() string { return strings.Join(l, ".") }

func (d *Draft) items(l List) []any { return object.At[[]any](d.spec(), l...) }

func (d *Draft) schema(l List) *catalog.Schema {
	schema := d.Base.Kind.Schema()
	for _, member := range l {
		schema = schema.Member(member)
	}
	return schema
}

func (d *Draft) index(l List, name string) int {
	return slices.IndexFunc(d.items(l), func(item any) bool { return object.RuleName(item) == name })
}

func (d *Draft) insert(l List, at int, rule object.Doc) error {
	return d.setItems(l, slices.Insert(slices.Clone(d.items(l)), at, any(rule)))
}

// setItems refuses to let a list grow past its room, and warns of one that nearly does.
func (d *Draft) setItems(l List, items []any) error {
	const nearlyFull = 0.9
	held, room := len(d.items(l)), d.schema(l).MaxItems()
	const advice = "expired rules keep their slots until they are removed"
	switch {
	case room == 0 || len(items) <= held:
	case len(items) > room:
		return fault.New(fault.Conflict, "%s of %s is full, with %d rules", l, d.Base.Ref, held).Then("remove some first: %s", advice)
	case float64(len(items)) >= nearlyFull*float64(room):
		d.Warn("The list is nearly full, with %d of %d rules; %s.", len(items), room, advice)
	}
	object.Set(d.spec(), items, l...)
	return nil
}

func (d *Draft) remove(l List, name string) error {
	i := d.index(l, name)
	if i < 0 {
		return NoSuchRule(d.Base.Ref, name, prose.Each(d.items(l), object.RuleName))
	}
	object.Set(d.spec(), slices.Delete(d.items(l), i, i+1), l...)
	return nil
}

// NoSuchRule is the error for a name that is not among the rules of an object.
func NoSuchRule(ref object.Ref, name string, names []string) error {
	failure := fault.New(fault.NotFound, "%s has no such rule as %.64q", ref, name)
	if len(names) == 0 {
		return failure.Then("it has no rules of this sort")
	}
	return failure.Then("its rules are %s", prose.List(names))
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// freshName makes a valid rule name of text that no rule of the list has.
func (d *Draft) freshName(l List, text string) string {
	return unusedName(text, func(name string) bool { return d.index(l, name) >= 0 })
}

func unusedName(text string, taken func(string) bool) string {
	const room = 56 // of 63, leaving some for a number
	stem := notInName.ReplaceAllString(strings.ToLower(text), "-")
	stem = strings.TrimRight(stem[:min(len(stem), room)], "-")
	name := stem
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// outlasts reports whether expiry a is no earlier than b. Zero is never.
func outlasts(a, b time.Time) bool { return a.IsZero() || !b.IsZero() && !a.Before(b) }

func quoted[R interface{ Name() string }](rules []R) string {
	return prose.List(prose.Each(rules, func(r R) string { return fmt.Sprintf("%q", r.Name()) }))
}
