package tuning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Order says how to tune a firewall.
type Order struct {
	Firewall  object.Ref
	ThenBlock bool
	// AlsoExclude has the IDs of unclear causes.
	AlsoExclude []string
	Reason      string
}

// A Planner is the call that makes the plan.
type Planner interface {
	edit.Tenant
	// FitsOnePlan reports whether a person can be asked to confirm all of some drafts.
	FitsOnePlan([]*edit.Draft) bool
}

// A tuner is the work on one order.
type tuner struct {
	Order
	planner *rereader
	now     time.Time
	stops   *readiness.Readiness
	// unclear are the groups that the order asks to exclude too.
	unclear []triage.Group
	// leftOut says why each cause that needs an exclusion does not get all of it.
	leftOut map[triage.Cause]error
	// cannotBlock says why the firewall itself cannot be changed, as one in shared cannot.
	cannotBlock error
}

// errNoRoom is why a cause is left out of a full plan.
var errNoRoom = fault.New(fault.DiffTooLarge, "one confirmation has no room for it").Then("apply this plan, and call again for the rest")

// Firewall drafts the exclusions for every likely false positive of a firewall, on all its sites.
// If the order says so and all of them could be drafted, it switches the firewall to blocking too.
func Firewall(ctx context.Context, view *tenant.View, planner Planner, order Order) ([]*edit.Draft, error) {
	users := view.SitesUsing(ctx, order.Firewall)
	stops, err := readiness.WouldStop(ctx, view, order.Firewall, users)
	if err != nil {
		return nil, err
	}
	t := &tuner{Order: order, now: view.Now, stops: stops, leftOut: map[triage.Cause]error{}}
	t.planner = &rereader{Planner: planner, forms: map[object.Ref]object.Form{}, now: view.Now}
	if err := t.findUnclear(); err != nil {
		return nil, err
	}
	wanted := t.exclusions(users.Sites)

	chosen := wanted
	drafts, err := t.draft(ctx, wanted, t.ThenBlock && len(t.leftOut) == 0)
	if err != nil || !planner.FitsOnePlan(drafts) {
		if len(wanted) == 0 {
			return nil, err
		}
		chosen, drafts = t.takeWhatFits(ctx, wanted)
		if len(t.leftOut) == 0 && err != nil {
			t.cannotBlock = err
		}
	}
	if !slices.ContainsFunc(drafts, func(d *edit.Draft) bool { return len(d.Changes()) > 0 }) {
		return nil, t.nothingToDo()
	}
	t.explain(drafts, chosen)
	return drafts, nil
}

// findUnclear looks up the causes that the order names.
func (t *tuner) findUnclear() error {
	open := slices.Concat(t.stops.Unclear, t.stops.Strays)
	for _, id := range t.AlsoExclude {
		hasID := func(g triage.Group) bool { return g.ID == id }
		switch {
		case slices.ContainsFunc(open, hasID), slices.ContainsFunc(t.stops.FalsePositives, hasID):
		case slices.ContainsFunc(t.stops.Attacks, hasID):
			return fault.Invalid("%s is a likely attack, and also_exclude takes only unclear causes", id).
				Then("if it is legitimate, use plan_add_waf_exclusion_rule with one of its requests")
		default:
			return fault.New(fault.NotFound, "the firewall would block nothing with the cause %.40q", id).
				Then("take the IDs from unclear in assess_blocking_readiness")
		}
	}
	t.unclear = slices.DeleteFunc(open, func(g triage.Group) bool { return !slices.Contains(t.AlsoExclude, g.ID) })
	return nil
}

// exclusions returns all that the sites need, those that let most requests through first.
func (t *tuner) exclusions(sites []*waap.Site) []Exclusion {
	var all []Exclusion
	for _, site := range sites {
		var needs []need
		for _, g := range slices.Concat(t.stops.FalsePositives, t.unclear) {
			if g.Namespace == site.Namespace && g.LoadBalancer == site.Name {
				needs = append(needs, need{g.Cause, g.Samples})
			}
		}
		exclusions, refused := exclusionsFor(site, needs)
		all = append(all, exclusions...)
		maps.Copy(t.leftOut, refused)
	}
	slices.SortStableFunc(all, func(a, b Exclusion) int { return b.requests - a.requests })
	return all
}

// draft starts from the objects as they are.
func (t *tuner) draft(ctx context.Context, exclusions []Exclusion, block bool) ([]*edit.Draft, error) {
	editor := edit.NewExclusions(t.planner, t.now)
	reason := cmp.Or(strings.TrimSuffix(strings.TrimSpace(t.Reason), "."), "Tuning")
	for _, e := range inOrder(exclusions) {
		rule, err := edit.RuleFor(e.Scope, e.Control, reason, time.Time{}, t.now)
		if err == nil {
			err = editor.Add(ctx, e.Site, []edit.Rule{rule})
		}
		if err != nil && !fault.Is(err, fault.NoChange) {
			return nil, err
		}
	}
	if !block || t.stops.Blocking {
		return editor.Drafts, nil
	}
	firewall, err := t.planner.Edit(ctx, t.Firewall)
	if err != nil {
		return nil, err
	}
	firewall.Choose("blocking")
	return append(editor.Drafts, firewall), nil
}

// takeWhatFits tries the exclusions one by one, and keeps each that can be placed and has room.
func (t *tuner) takeWhatFits(ctx context.Context, wanted []Exclusion) (chosen []Exclusion, drafts []*edit.Draft) {
	const maxMisfits = 10
	misfits := 0
	for _, e := range splitLarge(wanted) {
		err := error(errNoRoom)
		if misfits < maxMisfits {
			var with []*edit.Draft
			with, err = t.draft(ctx, append(slices.Clip(chosen), e), false)
			if err == nil && t.planner.FitsOnePlan(with) {
				chosen = append(chosen, e)
				drafts = with
				continue
			}
		}
		if err == nil {
			err = errNoRoom
			misfits++
		}
		for _, cause := range e.causes {
			t.leftOut[cause] = err
		}
	}
	return chosen, drafts
}

// splitLarge divides the exclusions that have too many signatures for one confirmation.
func splitLarge(exclusions []Exclusion) []Exclusion {
	const maxSignatures = 20
	var parts []Exclusion
	for _, e := range exclusions {
		if len(e.Control.Signatures) <= maxSignatures {
			parts = append(parts, e)
			continue
		}
		for signatures := range slices.Chunk(e.Control.Signatures, maxSignatures) {
			part := e
			part.Control.Signatures = signatures
			part.causes = slices.DeleteFunc(slices.Clone(e.causes), func(c triage.Cause) bool {
				return !slices.ContainsFunc(signatures, func(d waap.Detection) bool { return c.Detection == fmt.Sprint("signature ", d.SignatureID) })
			})
			parts = append(parts, part)
		}
	}
	return parts
}

func (t *tuner) nothingToDo() error {
	for _, g := range slices.Concat(t.stops.FalsePositives, t.unclear) {
		if err := t.leftOut[g.Cause]; err != nil {
			return err
		}
	}
	unchanged := fault.New(fault.NoChange, "%s would block no likely false positive", t.Firewall)
	switch {
	case len(t.stops.Unclear) > 0:
		return unchanged.Then("decide on the unclear causes, and give the legitimate ones in also_exclude: %s", triage.Describe(t.stops.Unclear))
	case !t.stops.Blocking:
		return unchanged.Then("then_block: true switches it to blocking")
	}
	return unchanged.Then("there is nothing to apply")
}

// explain says what is excluded, what remains, and what will be blocked.
func (t *tuner) explain(drafts []*edit.Draft, chosen []Exclusion) {
	isChosen := func(g triage.Group) bool {
		return slices.ContainsFunc(chosen, func(e Exclusion) bool { return e.Site.Name == g.LoadBalancer && slices.Contains(e.causes, g.Cause) })
	}
	keep := func(groups []triage.Group, passes func(triage.Group) bool) []triage.Group {
		return slices.DeleteFunc(slices.Clone(groups), func(g triage.Group) bool { return !passes(g) })
	}
	if excluded := keep(t.stops.FalsePositives, isChosen); len(excluded) > 0 {
		edit.WarnAll(drafts, "It excludes %s: %s.", prose.Count(len(excluded), "likely false positive"), triage.Describe(excluded))
	}
	if excluded := keep(t.unclear, isChosen); len(excluded) > 0 {
		drafts[0].Escalate(rules.ExcludesUnclear, "It excludes what is not shown to be a false positive: %s.", triage.Describe(excluded))
	}
	remaining := keep(slices.Concat(t.stops.FalsePositives, t.unclear), func(g triage.Group) bool { return t.leftOut[g.Cause] != nil })
	if len(remaining) > 0 {
		failure := fault.From(t.leftOut[remaining[0].Cause])
		edit.WarnAll(drafts, "Still to exclude: %s. For the first, %s.", triage.Describe(remaining), failure.What)
	}

	blocks := slices.ContainsFunc(drafts, func(d *edit.Draft) bool { return d.Base.Ref == t.Firewall })
	switch {
	case t.cannotBlock != nil:
		edit.WarnAll(drafts, "The firewall stays in monitoring mode: %s.", fault.From(t.cannotBlock).What)
	case t.ThenBlock && !blocks && !t.stops.Blocking:
		edit.WarnAll(drafts, "The firewall stays in monitoring mode. Apply this plan, and make the same call again for the rest.")
	case blocks && len(t.stops.Attacks) > 0:
		edit.WarnAll(drafts, "It will block the likely attacks: %s.", triage.Describe(t.stops.Attacks))
	}
}

// A rereader starts each draft from one reading of its object, however often it is asked.
type rereader struct {
	Planner
	forms map[object.Ref]object.Form
	now   time.Time
}

// Edit starts a new draft of an object.
func (r *rereader) Edit(ctx context.Context, ref object.Ref) (*edit.Draft, error) {
	if form, read := r.forms[ref]; read {
		return edit.Start(form, r.now), nil
	}
	d, err := r.Planner.Edit(ctx, ref)
	if err == nil {
		r.forms[ref] = d.Base
	}
	return d, err
}
