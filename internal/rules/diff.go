package rules

import (
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Diff returns the changes that a draft makes to its object. It reads nothing from XC.
// A draft whose base does not exist creates the object, and one with no After deletes it.
func Diff(draft plan.Draft, now time.Time) []Change {
	c := &comparison{object: draft.Base.Ref, now: now, creates: !draft.Base.Exists()}
	if draft.After == nil {
		c.addDeletion()
		return c.result()
	}
	after := object.Normalize(draft.After)
	c.wholeBefore = object.At[object.Doc](draft.Base.Doc, "spec")
	c.wholeAfter = object.At[object.Doc](after, "spec")
	c.before, c.after = differingMembers(c.wholeBefore, c.wholeAfter)

	if c.creates {
		c.addCreation()
	}
	for _, kind := range Kinds {
		if slices.Contains(kind.holders, c.object.Kind) {
			c.compareKind(kind)
		}
	}
	c.kind = nil
	if c.creates {
		return c.result() // its other members replace no protection
	}
	for _, member := range changedMembers(c.before, c.after) {
		c.addUnexplained("spec." + member)
	}
	c.compareMetadata(object.At[object.Doc](draft.Base.Doc, "metadata"), object.At[object.Doc](after, "metadata"))
	if len(c.changes) == 0 && !object.Equal(draft.Base.Doc, after) {
		c.addChange(Neutral).say(clause{verb: "Rewrites", rest: " with no change in meaning"})
	}
	return c.result()
}

// A comparison gathers the changes to one object.
type comparison struct {
	object  object.Ref
	now     time.Time
	creates bool
	// wholeBefore and wholeAfter are the two specs.
	wholeBefore, wholeAfter object.Doc
	// before and after hold what differs and is not yet explained. Each kind takes out its part.
	before, after object.Doc

	// kind is the one that is being compared.
	kind *Kind
	// entries are those of the list that is being compared.
	entries versions
	changes []*Change
}

func (c *comparison) compareKind(kind *Kind) {
	c.kind = kind
	differs := slices.ContainsFunc(kind.members, func(member string) bool { return !object.Equal(c.before[member], c.after[member]) })
	for _, l := range kind.lists {
		if l.read != nil {
			c.compareList(l)
		}
	}
	if kind.compare != nil && (differs || c.creates) {
		kind.compare(c)
	}
}

// changesOfKind returns the changes that the current kind has added so far.
func (c *comparison) changesOfKind() []*Change {
	return slices.DeleteFunc(slices.Clone(c.changes), func(change *Change) bool { return change.Kind != c.kind })
}

// addChange adds a change of the current kind, for the caller to complete.
func (c *comparison) addChange(direction Direction) *Change {
	change := &Change{Kind: c.kind, Object: c.object, Direction: direction, now: c.now, creates: c.creates, entries: c.entries}
	if direction != Neutral {
		change.phase = unknownPhase
	}
	c.changes = append(c.changes, change)
	return change
}

func (c *comparison) result() []Change {
	changes := make([]Change, len(c.changes))
	for i, change := range c.changes {
		changes[i] = *change
	}
	return changes
}

// markExplained takes members out of what remains to be explained.
func (c *comparison) markExplained(members ...string) {
	for _, member := range members {
		delete(c.before, member)
		delete(c.after, member)
	}
}

// addUnexplained adds a difference that nothing here can explain, such as whatever XC adds next.
func (c *comparison) addUnexplained(what string) {
	change := c.addChange(EitherWay)
	change.Kind = nil
	change.say(clause{verb: "Changes", what: what, link: "of", term: seeTheDiff})
	change.addRisk(UnjudgedChange, "It changes %s, which cannot be shown not to lower protection.", what)
	change.affects(func(reach *Reach) {
		reach.everything()
		reach.Unexplained = true
	})
}

// decode reads a member of the two specs, or the whole specs, as type T. If either
// cannot be read as T, ok is false. The caller then explains nothing, so the change is unclaimed.
func decode[T any](c *comparison, path ...string) (before, after T, ok bool) {
	errBefore := object.Convert(object.At[any](c.wholeBefore, path...), &before)
	errAfter := object.Convert(object.At[any](c.wholeAfter, path...), &after)
	return before, after, errBefore == nil && errAfter == nil
}

// differingMembers returns copies of the members in which two specs differ, without their unset parts.
func differingMembers(before, after object.Doc) (onlyBefore, onlyAfter object.Doc) {
	onlyBefore = object.Doc{}
	onlyAfter = object.Doc{}
	for _, member := range changedMembers(before, after) {
		onlyBefore[member] = before[member]
		onlyAfter[member] = after[member]
	}
	return object.At[object.Doc](WithoutUnset(onlyBefore)), object.At[object.Doc](WithoutUnset(onlyAfter))
}

// WithoutUnset copies a value without the members that are null, zero or an empty list.
// To XC those are the same as absent.
func WithoutUnset(value any) any {
	switch value := value.(type) {
	case object.Doc:
		doc := object.Doc{}
		for member, inner := range value {
			if !object.Unset(inner) {
				doc[member] = WithoutUnset(inner)
			}
		}
		return doc
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = WithoutUnset(item)
		}
		return items
	}
	return value
}

// changedMembers returns the names of the members that differ, in order.
func changedMembers(before, after object.Doc) []string {
	members := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(members)
	return slices.DeleteFunc(slices.Compact(members), func(member string) bool { return object.Equal(before[member], after[member]) })
}

// extract removes and returns the value at a path, and with it the objects that held nothing else.
func extract(doc object.Doc, path ...string) any {
	if len(path) == 0 {
		return nil
	}
	member := path[0]
	if len(path) == 1 {
		value := doc[member]
		delete(doc, member)
		return value
	}
	inner, isDoc := doc[member].(object.Doc)
	if !isDoc {
		return nil
	}
	value := extract(inner, path[1:]...)
	if len(inner) == 0 {
		delete(doc, member)
	}
	return value
}
