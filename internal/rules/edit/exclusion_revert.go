package edit

import (
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file reverts changes to exclusions. Package joint rewrites the joint rules whenever an
// overlapping exclusion changes, so those in a revert record may be out of date. A revert
// therefore undoes the other changes, and then works the joint rules out afresh.

// withoutJoints returns an object and a record's changes to it as if joint rules did not
// exist. It returns no changes if all were to joint rules.
func withoutJoints(current object.Doc, changes []diff.Change) (object.Doc, []diff.Change) {
	around := neighboursOfRules(current, changes)
	var kept []diff.Change
	for _, c := range changes {
		if !c.Path.Under("spec", rules.InlineExclusions[0]) && !c.Path.Under("spec", rules.PlainExclusions[0]) {
			kept = append(kept, c)
			continue
		}
		inJoint := slices.ContainsFunc(c.Path, func(s diff.Segment) bool { return s.Rule && joint.IsName(s.Key) })
		isJoint := slices.ContainsFunc([]*diff.Slot{c.From, c.To}, func(slot *diff.Slot) bool { return slot != nil && joint.IsName(slot.ID) })
		if inJoint || isJoint || c.Op == diff.Move { // a rule only ever moves past joint ones
			continue
		}
		c.Old = dropJoints(object.Clone(c.Old))
		c.New = dropJoints(object.Clone(c.New))
		if c.From != nil {
			c.From = around.skipJoints(*c.From)
		}
		kept = append(kept, c)
	}
	current = object.Clone(current)
	for _, l := range exclusionLists {
		items := object.At[[]any](current["spec"], l...)
		if len(items) > 0 {
			object.Set(object.At[object.Doc](current["spec"]), dropJoints(items), l...)
		}
	}
	return current, kept
}

// dropJoints removes the joint rules from every list in a value, in place.
func dropJoints(tree any) any {
	switch tree := tree.(type) {
	case object.Doc:
		for name, member := range tree {
			tree[name] = dropJoints(member)
		}
	case []any:
		return slices.DeleteFunc(tree, func(item any) bool { return joint.IsName(object.RuleName(item)) })
	}
	return tree
}

// neighbours holds the rules on either side of each rule, by its name.
type neighbours map[string]diff.Slot

// neighboursOfRules takes each rule's neighbours from the record if that has them, and otherwise from the object.
func neighboursOfRules(current object.Doc, changes []diff.Change) neighbours {
	around := neighbours{}
	for _, l := range exclusionLists {
		names := []string{""}
		for _, item := range object.At[[]any](current["spec"], l...) {
			names = append(names, object.RuleName(item))
		}
		names = append(names, "")
		for i := 1; i < len(names)-1; i++ {
			around[names[i]] = diff.Slot{Prev: names[i-1], Next: names[i+1]}
		}
	}
	for _, c := range changes {
		if c.From != nil {
			around[c.From.ID] = *c.From
		}
	}
	return around
}

// skipJoints returns a slot whose neighbours are the nearest that are not joint rules.
func (n neighbours) skipJoints(slot diff.Slot) *diff.Slot {
	for range len(n) {
		previous, knowsPrevious := n[slot.Prev]
		if knowsPrevious && joint.IsName(slot.Prev) {
			slot.Prev = previous.Prev
			slot.Index = max(0, slot.Index-1)
		}
		next, knowsNext := n[slot.Next]
		if knowsNext && joint.IsName(slot.Next) {
			slot.Next = next.Next
		}
	}
	if slot.Next == slot.ID { // the joint rule has since moved ahead of it
		slot.Next = ""
	}
	return &slot
}

// rejoinAll works out the joint rules again, after an undoing that left them out: see [withoutJoints].
func (d *Draft) rejoinAll() error {
	for _, l := range exclusionLists {
		before, after, err := Views[[]waap.Exclusion](d, l...)
		docs := object.Clone(object.At[[]any](d.Base.Doc["spec"], l...))
		switch {
		case err != nil, len(before)+len(after) == 0: // there is nothing to join
		case reflect.DeepEqual(joint.OwnRules(before), after):
			object.Set(d.spec(), docs, l...)
		default:
			err = d.rejoin(l, before, docs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
