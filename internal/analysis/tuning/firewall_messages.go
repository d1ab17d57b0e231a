package tuning

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
)

// nothingToDo returns the error for a plan that would change nothing.
func (t *tuner) nothingToDo() error {
	for _, g := range slices.Concat(t.wouldStop.FalsePositives, t.unclear) {
		if err := t.whyLeftOut(g); err != nil {
			return err
		}
	}
	unchanged := fault.New(fault.NoChange, "%s would block no likely false positive", t.Firewall)
	switch {
	case len(t.wouldStop.Unclear) > 0:
		return unchanged.Then("decide on the unclear causes, and give the legitimate ones in also_exclude: %s", t.describe(t.wouldStop.Unclear))
	case !t.wouldStop.Blocking:
		return unchanged.Then("then_block: true switches it to blocking")
	}
	return unchanged.Then("there is nothing to apply")
}

// addWarnings says what is excluded, what remains, and what will be blocked.
func (t *tuner) addWarnings(drafts []*edit.Draft, chosen []Exclusion) {
	isChosen := func(g triage.Group) bool {
		return slices.ContainsFunc(chosen, func(e Exclusion) bool { return e.Site.Name == g.LoadBalancer && slices.Contains(e.causes, g.Cause) })
	}
	filter := func(groups []triage.Group, passes func(triage.Group) bool) []triage.Group {
		return slices.DeleteFunc(slices.Clone(groups), func(g triage.Group) bool { return !passes(g) })
	}
	excluded := filter(t.wouldStop.FalsePositives, isChosen)
	if len(excluded) > 0 {
		edit.WarnAll(drafts, "It excludes %s: %s.", prose.Count(len(excluded), "likely false positive"), t.describe(excluded))
	}
	excluded = filter(t.unclear, isChosen)
	if len(excluded) > 0 {
		for _, d := range drafts { // on one alone, the risk would be said to be that site's
			d.Escalate(rules.ExcludesUnclear, "It excludes what is not shown to be a false positive: %s.", t.describe(excluded))
		}
	}
	remaining := filter(slices.Concat(t.wouldStop.FalsePositives, t.unclear), func(g triage.Group) bool { return t.whyLeftOut(g) != nil })
	if len(remaining) > 0 {
		failure := fault.From(t.whyLeftOut(remaining[0]))
		edit.WarnAll(drafts, "Still to exclude: %s. For the first, %s.", t.describe(remaining), failure.What)
	}

	blocks := slices.ContainsFunc(drafts, func(d *edit.Draft) bool { return d.Base.Ref == t.Firewall })
	// An attack with an excluded cause may get through, which the plan's impact says.
	stopped := slices.DeleteFunc(slices.Clone(t.wouldStop.Attacks), isChosen)
	switch {
	case t.cannotBlock != nil:
		edit.WarnAll(drafts, "The firewall stays in monitoring mode: %s.", fault.From(t.cannotBlock).What)
	case t.ThenBlock && !blocks && !t.wouldStop.Blocking:
		edit.WarnAll(drafts, "The firewall stays in monitoring mode. Apply this plan, and make the same call again for the rest.")
	case blocks && len(stopped) > 0:
		edit.WarnAll(drafts, "It will block the likely attacks: %s.", t.describe(stopped))
	}
}

// describe names a few groups, each with its site if the firewall has several.
func (t *tuner) describe(groups []triage.Group) string {
	if !t.hasSeveralSites {
		return triage.Describe(groups)
	}
	return prose.Few(prose.Each(groups, func(g triage.Group) string {
		return triage.Describe([]triage.Group{g}) + " on " + g.LoadBalancer
	}))
}
