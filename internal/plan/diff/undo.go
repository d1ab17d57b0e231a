package diff

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Undo takes changes back out of a copy of current and keeps whatever else has
// happened since. It fails if something that they touched has changed.
//
// Changes that went through [Settle] must still match exactly. Others cannot
// know XC's defaults, so current may have members that they lack.
func Undo(current object.Doc, changes []Change, settled bool) (object.Doc, error) {
	u := undoer{doc: object.Clone(current), match: covers}
	if settled {
		//guard:revert-moved u.match = same => u.match = covers
		u.match = same
	}
	return u.doc, u.apply(Invert(changes))
}

type undoer struct {
	doc   object.Doc
	match func(got, want any) bool
}

func (u undoer) apply(inverse []Change) error {
	for _, group := range grouped(inverse) {
		parent, key := group[0].Path.parent(u.doc)
		var err error
		switch {
		case parent == nil:
			err = changedSince(group[0])
		case group[0].IsItem():
			list, _ := parent[key].([]any)
			parent[key], err = u.items(list, group)
		default:
			err = u.member(parent, key, group[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u undoer) member(parent object.Doc, key string, c Change) error {
	switch {
	case !u.match(parent[key], c.Old):
		// The plan may have made a list for its one rule, which others have joined
		// since. Then only that rule is removed.
		emptied := withoutItems(c.Old)
		madeList := object.Unset(c.New) && !object.Equal(emptied, c.Old)
		if !madeList || !u.match(withoutItems(parent[key]), emptied) {
			return changedSince(c)
		}
		return u.apply(compare(c.Path, c.Old, emptied))
	case c.Op == Remove:
		delete(parent, key)
	default:
		parent[key] = object.Clone(c.New)
	}
	return nil
}

func (u undoer) items(list []any, changes []Change) ([]any, error) {
	var insertions []Change
	// Last first, so that taking one item out does not shift the next.
	for _, c := range slices.Backward(changes) {
		if c.From != nil {
			i := locate(list, c.From, c.Old, u.match)
			if i < 0 || (c.Op == Remove && !u.match(list[i], c.Old)) {
				return nil, changedSince(c)
			}
			c.Old = list[i]
			list = slices.Delete(list, i, i+1)
		}
		if c.Op == Move {
			c.New = c.Old
		}
		if c.To != nil {
			insertions = append(insertions, c)
		}
	}
	slices.SortFunc(insertions, byDestination)
	for _, c := range insertions {
		if c.Op == Add && locate(list, c.To, c.New, same) >= 0 {
			return nil, changedSince(c)
		}
		at := formerPlace(list, c.To)
		list = slices.Insert(list, at, object.Clone(c.New))
		if !inOrder(list, at, c.To) {
			return nil, fmt.Errorf("the former neighbours of %s have changed places", c.place())
		}
	}
	return list, nil
}

// formerPlace returns where an item that was removed goes back: beside a former neighbour,
// or else at its former index.
func formerPlace(list []any, slot *Slot) int {
	prev, next := neighbours(list, slot)
	switch {
	case prev >= 0:
		return prev + 1
	case slot.Prev != "" && next >= 0:
		return next
	}
	return min(slot.Index, len(list))
}

// withoutItems returns v with its lists emptied.
func withoutItems(v any) any {
	switch v := v.(type) {
	case []any:
		return []any{}
	case object.Doc:
		emptied := make(object.Doc, len(v))
		for key, member := range v {
			emptied[key] = withoutItems(member)
		}
		return emptied
	}
	return v
}

func changedSince(c Change) error { return fmt.Errorf("%s has changed since", c.place()) }
