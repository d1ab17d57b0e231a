package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Summary gives the conclusion about changes that are newest first. It says that nothing
// changed only if all could be read.
func Summary(q Question, changes []Change, complete bool) string {
	toSite := ""
	if q.Site.Name != "" {
		toSite = " to " + q.Site.ID() + " or what it uses"
	}
	switch {
	case len(changes) == 0 && complete:
		return "There was no change" + toSite + " in this window."
	case len(changes) == 0:
		return "It is not known whether there was a change" + toSite + ": none shows in what could be read."
	}
	var users, plans, undonePlans, undoers []string
	for _, c := range changes {
		if !slices.Contains(users, c.who()) {
			users = append(users, c.who())
		}
		if c.Revertible() && !slices.Contains(plans, c.PlanID) {
			plans = append(plans, c.PlanID)
		}
		if c.UndoneBy != "" && !slices.Contains(undonePlans, c.PlanID) {
			undonePlans = append(undonePlans, c.PlanID)
		}
		if c.UndoneBy != "" && !slices.Contains(undoers, c.UndoneBy) {
			undoers = append(undoers, c.UndoneBy)
		}
	}
	count := prose.Count(len(changes), "change")
	if !complete {
		count = "At least " + count
	}
	text := fmt.Sprintf("%s%s, by %s. The latest: %s.", count, toSite, prose.List(users), changes[0])
	if len(undonePlans) > 0 {
		text += fmt.Sprintf(" No longer in force: %s of this server, overwritten by %s.", prose.Count(len(undonePlans), "plan"), prose.Few(undoers))
	}
	if len(plans) > 0 {
		text += " Not reverted: " + prose.Count(len(plans), "plan") + " of this server."
	}
	return text
}

func (c Change) who() string { return cmp.Or(c.User, "someone unknown") }

// String says who did what, and when.
func (c Change) String() string {
	text := fmt.Sprintf("%s %s %s at %s", c.who(), c.Verb, strings.TrimSuffix(c.Ref.String(), "/"), logs.Stamp(c.Time))
	if len(c.Fields) > 0 {
		text += " (" + prose.List(prose.Each(c.Fields, describe)) + ")"
	}
	return text
}

func describe(field diff.View) string {
	const shortValues = 60 // bytes
	if field.Op == diff.Modify && len(field.Old)+len(field.New) <= shortValues {
		return fmt.Sprintf("%s from %s to %s", field.Path, field.Old, field.New)
	}
	return string(field.Op) + " " + field.Path
}
