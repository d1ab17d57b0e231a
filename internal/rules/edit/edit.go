// Package edit makes the changes that the plan_* tools offer. It works on the raw object,
// so that unknown members survive, and touches nothing but what was asked for.
//
// A [Draft] is one object that is being edited. Most edits read nothing from XC. Those that
// span several objects, such as placing an exclusion, are given a [Tenant] to read them from.
//
// Package rules defines most terms. Besides those:
//
//   - A custom rule is one that plan_add_rule writes. It consists of one or more entries of a list,
//     and an entry's matchers say which requests it is for.
//   - A stem is the start of a rule's name. A number is added if the name is taken.
//   - A token is a secret-looking segment of a path. No rule may copy one.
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
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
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
	return &Draft{Draft: plan.Draft{Base: base, After: object.Clone(base.Doc)}, now: now}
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
	risk := plan.Risk{Code: code, Text: fmt.Sprintf(format, args...)}
	if !slices.Contains(d.Risks, risk) {
		d.Risks = append(d.Risks, risk)
	}
}

func (d *Draft) spec() object.Doc { return object.At[object.Doc](d.After, "spec") }

// Views decodes the member at a path of the spec, as it was and as edited so far.
func Views[T any](d *Draft, path ...string) (before, after T, err error) {
	before, errBefore := decode[T](d, object.At[any](d.Base.Doc, "spec"), path)
	after, errAfter := view[T](d, path...)
	return before, after, cmp.Or(errBefore, errAfter)
}

// view decodes the member at a path of the spec, as edited so far.
func view[T any](d *Draft, path ...string) (T, error) { return decode[T](d, d.spec(), path) }

func decode[T any](d *Draft, spec any, path []string) (member T, err error) {
	if err := object.Convert(object.At[any](spec, path...), &member); err != nil {
		return member, fault.New(fault.ResponseInvalid, "the spec of %s has a shape that this server does not know", d.Base.Ref).
			Then("make this change in the XC console").Because(err)
	}
	return member, nil
}

// rulesOf returns the rules of some kinds that a load balancer has, as edited so far.
func (d *Draft) rulesOf(kinds ...*rules.Kind) ([]rules.Rule, error) {
	spec, err := view[waap.Spec](d)
	return rules.InSpec(d.Base.Ref, &spec, kinds...), err
}

// Choose sets a marker of the spec, such as blocking.
func (d *Draft) Choose(marker string) {
	choose(d.Base.Kind.Schema(), d.spec(), marker, object.Doc{})
}

// choose sets a member and removes the rest of its oneof group: given two, XC may keep either.
func choose(schema *catalog.Schema, doc object.Doc, member string, value any) {
	for _, sibling := range schema.Siblings(member) {
		if doc[sibling] != nil {
			delete(doc, sibling)
		}
	}
	doc[member] = value
}

// A List is the path, from the spec, of a list of rules.
type List = rules.Path

func (d *Draft) items(l List) []any { return object.At[[]any](d.spec(), l...) }

func (d *Draft) schema(l List) *catalog.Schema { return l.Schema(d.Base.Kind) }

// index returns the place of the named rule in a list, or -1.
func (d *Draft) index(l List, name string) int {
	return slices.IndexFunc(d.items(l), func(item any) bool { return object.RuleName(item) == name })
}

// insertRule adds a rule that can expire. If the list is full, the rule that expired first makes room.
func (d *Draft) insertRule(l List, at int, rule object.Doc) error {
	items := slices.Insert(slices.Clone(d.items(l)), at, any(rule))
	capacity := d.schema(l).MaxItems()
	if capacity > 0 && len(items) > capacity {
		i := firstExpired(items, d.now)
		if i >= 0 {
			items = slices.Delete(items, i, i+1)
			d.Warn("The list is full, so an expired rule makes room. plan_remove_rules with expired: true removes the others.")
		}
	}
	return d.setItems(l, items)
}

// firstExpired returns the index of the rule that has been expired for longest, or -1.
func firstExpired(items []any, now time.Time) int {
	found := -1
	earliest := now
	for i, item := range items {
		text := object.At[string](item, rules.ExpiryMember) + object.At[string](item, "spec", rules.ExpiryMember)
		expires, err := time.Parse(time.RFC3339, text)
		if err == nil && expires.Before(earliest) {
			found = i
			earliest = expires
		}
	}
	return found
}

// setItems refuses to let a list grow past its capacity, and warns of one that nearly does.
func (d *Draft) setItems(l List, items []any) error {
	const nearlyFull = 0.9
	const advice = "expired rules keep their slots until they are removed"
	held := len(d.items(l))
	capacity := d.schema(l).MaxItems()
	switch {
	case capacity == 0 || len(items) <= held: // the list has no limit, or has not grown
	case len(items) > capacity:
		return fault.New(fault.Conflict, "%s of %s is full, with %d rules", l, d.Base.Ref, held).Then("remove some first, with plan_remove_rules: %s", advice)
	case float64(len(items)) >= nearlyFull*float64(capacity):
		d.Warn("The list is nearly full, with %d of %d rules; %s.", len(items), capacity, advice)
	}
	object.Set(d.spec(), items, l...)
	return nil
}

// insertItem inserts into a list whose items never expire. adviceIfFull goes into the error for a full list.
func (d *Draft) insertItem(l List, at int, item any, adviceIfFull string) error {
	held := len(d.items(l))
	capacity := d.schema(l).MaxItems()
	if capacity > 0 && held >= capacity {
		return fault.New(fault.Conflict, "%s of %s is full, with %d entries", l, d.Base.Ref, held).Then("%s", adviceIfFull)
	}
	object.Set(d.spec(), slices.Insert(slices.Clone(d.items(l)), at, item), l...)
	return nil
}

func (d *Draft) removeAt(l List, i int) {
	object.Set(d.spec(), slices.Delete(d.items(l), i, i+1), l...)
}

func (d *Draft) remove(l List, name string) error {
	i := d.index(l, name)
	if i < 0 {
		return noSuchRule(d.Base.Ref, name, prose.Each(d.items(l), object.RuleName))
	}
	d.removeAt(l, i)
	return nil
}

// noSuchRule is the error for a name that is not among the rules of an object.
func noSuchRule(ref object.Ref, name string, names []string) error {
	failure := fault.New(fault.NotFound, "%s has no such rule as %.64q", ref, name)
	if len(names) == 0 {
		return failure.Then("it has no rules of this sort")
	}
	return failure.Then("its rules are %s", prose.List(names))
}

func (d *Draft) errChangedMeanwhile() error {
	return fault.New(fault.Conflict, "%s changed while it was being read", d.Base.Ref).Then("plan again")
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// unusedName makes a valid rule name of some text, with a number if the name is taken.
func unusedName(text string, taken func(string) bool) string {
	const maxStemLength = 56 // of 63, leaving some for a number
	stem := notInName.ReplaceAllString(strings.ToLower(text), "-")
	stem = strings.TrimRight(stem[:min(len(stem), maxStemLength)], "-")
	name := stem
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name
}

// rfc3339 writes a time as XC does.
func rfc3339(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// quoted lists the names of some rules.
func quoted[R interface{ Name() string }](named []R) string {
	return prose.List(prose.Each(named, func(r R) string { return fmt.Sprintf("%q", r.Name()) }))
}

// filter returns the items that pass a test.
func filter[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// distinct returns texts sorted, each once.
func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
