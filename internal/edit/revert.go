package edit

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// Revert takes a recorded change back out, and keeps all that happened since.
func (d *Draft) Revert(record *plan.Record) error {
	conflict := func(why string) error {
		return fault.New(fault.RevertConflict, "the change to %s cannot be undone: %s", d.Base.Ref, why).
			Then("it may have been reverted already; look at the object, and plan what is needed")
	}
	if !d.Base.Exists() || d.Base.UID != record.UID {
		return conflict("that object has been deleted since")
	}
	held := entries(d.spec())
	var lists [][]waap.Exclusion
	for _, l := range []List{InlineExclusions, PlainExclusions} {
		list, err := view[[]waap.Exclusion](d, l...)
		if err != nil {
			return err
		}
		lists = append(lists, list)
	}

	after, err := diff.Undo(d.Base.Doc, record.Changes, !record.Pending)
	if err != nil {
		return conflict(err.Error())
	}
	d.After, d.Reverts = after, record.PlanID

	for _, list := range lists {
		for _, e := range list {
			if d.index(InlineExclusions, e.Name()) < 0 && d.index(PlainExclusions, e.Name()) < 0 {
				d.explainLoss(list, e.Name())
			}
		}
	}
	if d.Base.Kind == catalog.IPPrefixSet {
		// XC may have copied an added entry into the set's other member.
		left := entries(d.spec())
		for _, prefix := range held {
			if count(left, prefix) < count(held, prefix) {
				d.removePrefix(prefix)
			}
		}
	}
	return nil
}

func count[T comparable](list []T, item T) int {
	return len(list) - len(slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item }))
}
