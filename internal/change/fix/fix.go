// Package fix drafts the change that a posture finding recommends, on the sites that have it.
//
// An obstacle is an error that says why the finding stays in one place. The request fails if a
// site that it names cannot take the fix at all. Any other obstacle becomes a warning.
package fix

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/remove"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Request says which finding to fix, and where.
type Request struct {
	Finding string
	// LoadBalancers has names, labels or *. It may select any number of sites, since few may have the finding.
	LoadBalancers []string
	Namespace     string
}

// Drafts repairs those of the selected sites that have the finding, as many as one plan holds.
func Drafts(ctx context.Context, view *tenant.View, planner edit.Planner, request Request) ([]*edit.Draft, error) {
	check, errFinding := repairableCheck(request.Finding)
	fleet, errSites := view.Select(ctx, request.Namespace, request.LoadBalancers)
	if err := fault.Join(errFinding, errSites); err != nil {
		return nil, err
	}
	f := &fixer{view: view, planner: planner, check: check}
	sites, err := f.diagnose(ctx, fleet)
	if err != nil {
		return nil, err
	}
	drafts, err := f.repair(ctx, sites)
	if err != nil {
		return nil, err
	}

	obstacles := joinFirstFew(f.obstacles)
	mayGoOn := len(drafts) > 0 && (!f.skipsASite || edit.HasPattern(request.LoadBalancers))
	switch {
	case obstacles != nil && !mayGoOn:
		return nil, obstacles
	case obstacles != nil:
		leftOut := fault.From(obstacles)
		edit.WarnAll(drafts, "The finding stays in some places: %s. For those, %s.", leftOut.What, leftOut.Next)
	case len(drafts) == 0:
		return nil, fault.New(fault.NoChange, "none of those load balancers has the finding %s", check.ID).Then("there is nothing to apply")
	}
	return drafts, nil
}

func repairableCheck(id string) (posture.Check, error) {
	check, err := posture.FindCheck(id)
	switch {
	case err != nil:
		return check, fault.From(err).Then("those that can be fixed are %s", prose.List(posture.RepairableIDs()))
	case !check.Repairable():
		return check, fault.Invalid("this tool does not fix %s", check.ID).Then("%s", strings.TrimSpace(check.Fix+" "+check.Manual))
	}
	return check, nil
}

// A fixer repairs one finding, and gathers the obstacles that it meets.
type fixer struct {
	view      *tenant.View
	planner   edit.Planner
	check     posture.Check
	obstacles []error
	// skipsASite says that some site has the finding, and gets no part of the fix.
	skipsASite bool
}

// diagnose returns the sites of a fleet that have the finding and can be repaired.
func (f *fixer) diagnose(ctx context.Context, fleet tenant.Fleet) ([]object.Ref, error) {
	diagnoses, err := tenant.MapWholeFleet(ctx, f.view, fleet, func(site *waap.Site) (posture.Diagnosis, bool) {
		return f.check.Diagnose(site, f.view.Now), true
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(diagnoses, func(a, b posture.Diagnosis) int { return strings.Compare(a.Site.ID(), b.Site.ID()) })
	var sites []object.Ref
	for _, d := range diagnoses {
		if d.Repairable {
			sites = append(sites, d.Site)
		} else if len(d.Obstacles) > 0 {
			f.skipsASite = true
		}
		f.obstacles = append(f.obstacles, d.Obstacles...)
	}
	return sites, nil
}

// repair repairs as many of some sites as one plan holds.
func (f *fixer) repair(ctx context.Context, sites []object.Ref) ([]*edit.Draft, error) {
	if len(sites) == 0 {
		return nil, nil
	}
	if f.check.Expired != nil {
		return remove.Expired(ctx, f.view, f.planner, sites, f.check.Expired)
	}

	started, err := edit.StartEach(ctx, f.planner, sites[:min(len(sites), plan.MaxObjects)])
	if err != nil {
		return nil, err
	}
	var drafts []*edit.Draft
	repairable := len(sites)
	for _, s := range started {
		switch {
		case fault.Is(s.Err, fault.KindNotWritable): // another object owns it
			f.obstacles = append(f.obstacles, s.Err)
			f.skipsASite = true
			repairable--
		case s.Err != nil:
			return nil, s.Err
		default:
			drafts = append(drafts, s.Value)
		}
	}
	// Each site is judged again from the form that is edited, which may be newer than the list.
	err = edit.VisitPlannedSites(ctx, f.planner, drafts, func(d *edit.Draft, site *waap.Site) { f.check.Repair(d, site, f.view.Now) })
	if err != nil {
		return nil, err
	}

	fitting := edit.MostThatFit(len(drafts), func(n int) bool { return f.planner.FitsOnePlan(drafts[:n]) })
	edit.WarnOfRemainder(drafts, "fixes", fitting, repairable, "load balancers")
	return drafts[:fitting], nil
}

// joinFirstFew makes one error that is short enough to read, and says how many it left out.
func joinFirstFew(all []error) error {
	const shown = 10
	if len(all) > shown {
		all = append(slices.Clone(all[:shown]), fault.New(fault.Conflict, "and %d more", len(all)-shown))
	}
	return fault.Join(all...)
}
