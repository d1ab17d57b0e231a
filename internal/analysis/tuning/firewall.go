package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Request says how to tune a firewall.
type Request struct {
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

// A tuner is the work on one request.
type tuner struct {
	Request
	planner   *cachingPlanner
	now       time.Time
	wouldStop *readiness.Readiness
	// hasSeveralSites says that a cause alone does not tell which site is meant.
	hasSeveralSites bool
	// unclear are the groups that the request asks to exclude too.
	unclear []triage.Group
	// leftOut says why each cause that needs an exclusion on a site does not get all of it.
	leftOut map[causeOnSite]error
	// cannotBlock says why the firewall itself cannot be changed, for example because it is in the namespace "shared".
	cannotBlock error
}

// A causeOnSite is a cause on one of the firewall's load balancers, each of which has its own exclusions.
type causeOnSite struct {
	cause           triage.Cause
	namespace, site string
}

// whyLeftOut returns nil for a group that is not left out.
func (t *tuner) whyLeftOut(g triage.Group) error {
	return t.leftOut[causeOnSite{g.Cause, g.Namespace, g.LoadBalancer}]
}

// errNoRoom is why a cause is left out of a full plan.
var errNoRoom = fault.New(fault.DiffTooLarge, "one confirmation has no room for it").Then("apply this plan, and call again for the rest")

// Firewall drafts the exclusions for every likely false positive of a firewall, on all its sites.
// If the request says so and all of them could be drafted, it switches the firewall to blocking too.
func Firewall(ctx context.Context, view *tenant.View, planner Planner, request Request) ([]*edit.Draft, error) {
	users := view.SitesUsing(ctx, request.Firewall)
	wouldStop, err := readiness.WouldStop(ctx, view, request.Firewall, users)
	if err != nil {
		return nil, err
	}
	t := &tuner{Request: request, now: view.Now, wouldStop: wouldStop, leftOut: map[causeOnSite]error{}}
	t.planner = &cachingPlanner{Planner: planner, forms: map[object.Ref]object.Form{}, now: view.Now}
	if err := t.findUnclear(); err != nil {
		return nil, err
	}
	t.hasSeveralSites = len(users.Sites) > 1
	wanted := t.exclusions(users.Sites)

	chosen := wanted
	drafts, err := t.draftExclusions(ctx, wanted)
	if err == nil && t.ThenBlock && len(t.leftOut) == 0 {
		drafts, err = t.addBlocking(ctx, drafts)
	}
	if err != nil || !planner.FitsOnePlan(drafts) {
		if len(wanted) == 0 {
			return nil, err
		}
		chosen, drafts = t.takeWhatFits(ctx, wanted)
		if len(t.leftOut) == 0 { // every exclusion can be made, so any error was the firewall's
			t.cannotBlock = err
		}
	}
	if !slices.ContainsFunc(drafts, func(d *edit.Draft) bool { return len(d.Changes()) > 0 }) {
		return nil, t.nothingToDo()
	}
	t.addWarnings(drafts, chosen)
	return drafts, nil
}

// findUnclear looks up the causes that the request names.
func (t *tuner) findUnclear() error {
	open := slices.Concat(t.wouldStop.Unclear, t.wouldStop.Strays)
	for _, id := range t.AlsoExclude {
		hasID := func(g triage.Group) bool { return g.ID == id }
		switch {
		case slices.ContainsFunc(open, hasID), slices.ContainsFunc(t.wouldStop.FalsePositives, hasID):
		case slices.ContainsFunc(t.wouldStop.Attacks, hasID):
			return fault.Invalid("%s is a likely attack, and also_exclude takes only unclear causes", id).
				Then("if it is legitimate, use plan_add_waf_exclusion_rule with one of its requests")
		case slices.ContainsFunc(t.wouldStop.LetThrough, hasID): // as when the call is made again for what did not fit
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
		var causes []causeToExclude
		for _, g := range slices.Concat(t.wouldStop.FalsePositives, t.unclear) {
			if g.Namespace == site.Namespace && g.LoadBalancer == site.Name {
				causes = append(causes, causeToExclude{g.Cause, g.Samples})
			}
		}
		exclusions, refused := exclusionsFor(site, causes)
		all = append(all, exclusions...)
		for cause, why := range refused {
			t.leftOut[causeOnSite{cause, site.Namespace, site.Name}] = why
		}
	}
	slices.SortStableFunc(all, func(a, b Exclusion) int { return b.requests - a.requests })
	return all
}

// draftExclusions starts from the objects as they are, so it can be tried with several choices.
func (t *tuner) draftExclusions(ctx context.Context, exclusions []Exclusion) ([]*edit.Draft, error) {
	editor := edit.NewExclusions(t.planner, t.now)
	reason := cmp.Or(strings.TrimSuffix(strings.TrimSpace(t.Reason), "."), "Tuning")
	var noExpiry time.Time
	for _, e := range narrowestFirst(exclusions) {
		rule, err := edit.RuleFor(e.Scope, e.Control, reason, noExpiry, t.now)
		if err == nil {
			err = editor.Add(ctx, e.Site, []edit.Rule{rule})
		}
		if err != nil && !fault.Is(err, fault.NoChange) {
			return nil, err
		}
	}
	return editor.Drafts, nil
}

// addBlocking adds the draft that switches the firewall to blocking, unless it blocks already.
func (t *tuner) addBlocking(ctx context.Context, drafts []*edit.Draft) ([]*edit.Draft, error) {
	if t.wouldStop.Blocking {
		return drafts, nil
	}
	firewall, err := t.planner.Edit(ctx, t.Firewall)
	if err != nil {
		return nil, err
	}
	firewall.Choose("blocking")
	return append(drafts, firewall), nil
}

// takeWhatFits tries the exclusions one by one, and keeps each that can be placed and has room.
func (t *tuner) takeWhatFits(ctx context.Context, wanted []Exclusion) (chosen []Exclusion, drafts []*edit.Draft) {
	// After so many have found no room, the plan is taken to be full.
	const maxTooLarge = 10
	tooLarge := 0
	for _, e := range splitLarge(wanted) {
		if tooLarge == maxTooLarge {
			t.leaveOut(e, errNoRoom)
			continue
		}
		withIt, err := t.draftExclusions(ctx, append(slices.Clip(chosen), e))
		switch {
		case err != nil:
			t.leaveOut(e, err)
		case !t.planner.FitsOnePlan(withIt):
			t.leaveOut(e, errNoRoom)
			tooLarge++
		default:
			chosen = append(chosen, e)
			drafts = withIt
		}
	}
	return chosen, drafts
}

func (t *tuner) leaveOut(e Exclusion, why error) {
	for _, cause := range e.causes {
		t.leftOut[causeOnSite{cause, e.Site.Namespace, e.Site.Name}] = why
	}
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

// A cachingPlanner starts each draft from one reading of its object, however often it is asked.
type cachingPlanner struct {
	Planner
	forms map[object.Ref]object.Form
	now   time.Time
}

// Edit starts a new draft of an object.
func (r *cachingPlanner) Edit(ctx context.Context, ref object.Ref) (*edit.Draft, error) {
	if form, read := r.forms[ref]; read {
		return edit.Start(form, r.now), nil
	}
	d, err := r.Planner.Edit(ctx, ref)
	if err == nil {
		r.forms[ref] = d.Base
	}
	return d, err
}
