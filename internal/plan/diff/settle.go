package diff

import (
	"fmt"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Settle checks that every change shows in stored, the object as read back. It
// returns the changes with their new values as XC keeps them, defaults filled in.
func Settle(changes []Change, stored object.Doc) ([]Change, error) {
	settled := slices.Clone(changes)
	for i, c := range changes {
		value, _ := c.Path.Find(stored)
		shows := covers(value, c.New)
		if c.IsItem() {
			list, _ := value.([]any)
			value, shows = settleItem(c, list)
		}
		if !shows {
			return nil, fmt.Errorf("%s is not as planned", c.place())
		}
		if c.New != nil {
			settled[i].New = value
		}
	}
	return settled, nil
}

func settleItem(c Change, list []any) (item any, shows bool) {
	if c.Op == Remove {
		return nil, locate(list, c.From, c.Old, same) < 0
	}
	i := locate(list, c.To, c.New, covers)
	if i < 0 {
		return nil, false
	}
	asPlanned := c.Op == Move || covers(list[i], c.New)
	return list[i], asPlanned && inOrder(list, i, c.To)
}

// locate returns the index of an item, or -1. It goes by name or, if there is none, by value.
// At the slot's own index, match decides, which may allow for defaults that XC added. Elsewhere
// the item must be equal: one with more members is another item, such as an older and narrower
// exclusion of the same signature.
func locate(list []any, slot *Slot, value any, match func(got, want any) bool) int {
	if slot.Named || value == nil {
		return slices.Index(identify(list, slot.Named), slot.ID)
	}
	i := slot.Index
	if i < len(list) && match(list[i], value) {
		id := unnamedID(list[i])
		if id != slot.Prev && id != slot.Next {
			return i
		}
	}
	return slices.IndexFunc(list, func(item any) bool { return same(item, value) })
}

// inOrder reports whether named rule i stands between those of its neighbours
// that are still there. Only the first rule that matches applies, so their order matters.
func inOrder(list []any, i int, slot *Slot) bool {
	if !slot.Named {
		return true
	}
	prev, next := neighbours(list, slot)
	return prev < i && (next < 0 || i < next)
}

// neighbours returns the index in list of each of a slot's neighbours, or -1.
func neighbours(list []any, slot *Slot) (prev, next int) {
	ids := identify(list, slot.Named)
	index := func(id string) int {
		if id == "" {
			return -1
		}
		return slices.Index(ids, id)
	}
	return index(slot.Prev), index(slot.Next)
}

// covers reports whether got has every value that want has. It may have more, since XC
// fills in defaults, and it may leave out what is unset.
func covers(got, want any) bool {
	if object.Unset(want) {
		return object.Unset(got)
	}
	switch want := want.(type) {
	case object.Doc:
		got, ok := got.(object.Doc)
		return ok && coversMembers(got, want)
	case []any:
		got, _ := got.([]any)
		return slices.EqualFunc(got, want, covers)
	case string:
		got, _ := got.(string)
		return got == want || sameInstant(got, want)
	}
	return got == want
}

func coversMembers(got, want object.Doc) bool {
	for key, member := range want {
		// XC fills in the parts of a reference that were left empty, and prints the kind in only some.
		inReference := want["name"] != nil && slices.Contains([]string{"kind", "namespace", "tenant"}, key)
		leftToXC := inReference && (member == "" || (key == "kind" && got[key] == nil))
		if member != nil && !leftToXC && !covers(got[key], member) {
			return false
		}
	}
	return true
}

// same reports whether a and b differ only in how they spell "unset".
func same(a, b any) bool { return covers(a, b) && covers(b, a) }

func sameInstant(a, b string) bool {
	ta, errA := time.Parse(time.RFC3339, a)
	tb, errB := time.Parse(time.RFC3339, b)
	return errA == nil && errB == nil && ta.Equal(tb)
}
