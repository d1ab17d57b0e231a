package review

import (
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// wipes returns the changes that the apply makes although the team's files did not
// change there. Each undoes something that was done outside Terraform.
func wipes(change terraform.Change, current, stored object.Doc) []terraform.Remark {
	expected := change.Expected(current)
	if current == nil || stored == nil || expected == nil {
		return nil
	}
	drift := ruleByRule(maskedDiff(change.Target, current, expected))
	var remarks []terraform.Remark
	changes := ruleByRule(maskedDiff(change.Target, current, stored))
	for _, made := range changes {
		undoesDrift := slices.ContainsFunc(drift, func(undone diff.Change) bool {
			return undone.Op == made.Op && slices.Equal(undone.Path, made.Path) &&
				object.Equal(undone.Old, made.Old) && object.Equal(undone.New, made.New)
		})
		if undoesDrift && !replacesSibling(change.Target, made, changes) {
			remarks = append(remarks, terraform.Remark{Address: change.Address, Text: wipeSentence(change.Target, made)})
		}
	}
	return remarks
}

// ruleByRule turns the removal of a whole list into one for each rule in it.
func ruleByRule(changes []diff.Change) []diff.Change {
	return diff.Invert(diff.Parts(diff.Invert(changes)))
}

// replacesSibling reports whether a change only puts back the member of a oneof group
// that another change makes room for, as when monitoring is restored because blocking is removed.
func replacesSibling(target object.Ref, made diff.Change, all []diff.Change) bool {
	const specMemberDepth = 2 // as in spec.monitoring
	if made.Op != diff.Add || made.IsItem() || len(made.Path) != specMemberDepth {
		return false
	}
	siblings := target.Kind.Schema().Siblings(made.Path[1].Key)
	return slices.ContainsFunc(all, func(other diff.Change) bool {
		return other.Op == diff.Remove && len(other.Path) == specMemberDepth && slices.Contains(siblings, other.Path[1].Key)
	})
}

func wipeSentence(target object.Ref, change diff.Change) string {
	view := diff.Views([]diff.Change{change})[0]
	place := view.Path
	// An item that has no name is known only by its value.
	const shortValue = 100 // bytes
	value := slices.Concat(view.Old, view.New)
	isUnnamedItem := change.IsItem() && object.RuleName(change.Old) == "" && object.RuleName(change.New) == ""
	if isUnnamedItem && len(value) <= shortValue {
		place += " = " + string(value)
	}
	switch change.Op {
	case diff.Remove:
		return fmt.Sprintf("Removes %s from %s. It was added outside Terraform.", place, describe(target))
	case diff.Add:
		return fmt.Sprintf("Puts %s back into %s. It was removed outside Terraform.", place, describe(target))
	}
	return fmt.Sprintf("Resets %s of %s. It was changed outside Terraform.", place, describe(target))
}
