package tools

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type fixArgs struct {
	Finding      string    `json:"finding" jsonschema:"Its id, such as hsts-off" case:"lower"`
	LoadBalancer tool.List `json:"load_balancer" jsonschema:"Names, * or labels"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

// planFixFinding repairs those of the selected sites that have the finding. A site that cannot
// take the fix fails the call if it was named. If a pattern selected it, or it can take the fix
// in part, a warning says where the finding stays.
func planFixFinding(ctx context.Context, call *tool.Call, in fixArgs) ([]*edit.Draft, error) {
	check, badFinding := repairableCheck(in.Finding)
	if badFinding != nil {
		_, badSites := selectToFix(ctx, call, in)
		return nil, fault.Join(badFinding, badSites)
	}
	diagnoses, err := diagnoseSites(ctx, call, in, check)
	if err != nil {
		return nil, err
	}
	named := !hasPattern(in.LoadBalancer)
	var sites []object.Ref
	var obstacles []error
	someSiteCannot := false
	for _, d := range diagnoses {
		obstacles = append(obstacles, d.Obstacles...)
		if d.Repairable {
			sites = append(sites, d.Site)
		} else if len(d.Obstacles) > 0 {
			someSiteCannot = true
		}
	}

	var drafts []*edit.Draft
	switch {
	case len(sites) == 0, someSiteCannot && named:
		// Nothing is drafted. The next switch says why.
	case check.Expired != nil:
		drafts, err = removeExpired(ctx, call, sites, check.Expired)
	default:
		var unwritable []error
		drafts, unwritable, err = repairWhatFits(ctx, call, sites, check)
		obstacles = append(obstacles, unwritable...)
		someSiteCannot = someSiteCannot || len(unwritable) > 0
	}
	switch {
	case err != nil:
		return nil, err
	case len(obstacles) > 0 && len(drafts) == 0, someSiteCannot && named:
		return nil, fault.Join(fewErrors(obstacles)...)
	case len(drafts) == 0:
		return nil, fault.New(fault.NoChange, "none of those load balancers has the finding %s", check.ID).Then("there is nothing to apply")
	case len(obstacles) > 0:
		leftOut := fault.From(fault.Join(fewErrors(obstacles)...))
		edit.WarnAll(drafts, "The finding stays in some places: %s. For those, %s.", leftOut.What, leftOut.Next)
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

// hasPattern reports whether a list of load balancers has * or a test of a label.
func hasPattern(list tool.List) bool {
	return slices.ContainsFunc(list.Items(), func(item string) bool { return tenant.IsSelector([]string{item}) })
}

// selectToFix has no limit on the number of sites, since only a few may have the finding.
func selectToFix(ctx context.Context, call *tool.Call, in fixArgs) (tenant.Fleet, error) {
	if len(in.LoadBalancer.Items()) == 0 {
		return tenant.Fleet{}, errNoLoadBalancer
	}
	return call.Select(ctx, in.Namespace, in.LoadBalancer.Items())
}

// diagnoseSites says for each selected site whether it can be repaired, and what is in the way.
func diagnoseSites(ctx context.Context, call *tool.Call, in fixArgs, check posture.Check) ([]posture.Diagnosis, error) {
	fleet, err := selectToFix(ctx, call, in)
	if err != nil {
		return nil, err
	}
	diagnoses, err := tenant.MapWholeFleet(ctx, call.View, fleet, func(site *waap.Site) (posture.Diagnosis, bool) {
		return check.Diagnose(site, call.Now), true
	})
	slices.SortFunc(diagnoses, func(a, b posture.Diagnosis) int { return strings.Compare(a.Site.ID(), b.Site.ID()) })
	return diagnoses, err
}

// fewErrors keeps a list of errors short enough to read, and says how many it left out.
func fewErrors(all []error) []error {
	const shown = 10
	if len(all) <= shown {
		return all
	}
	return append(all[:shown:shown], fault.New(fault.Conflict, "and %d more", len(all)-shown))
}

func removeExpired(ctx context.Context, call *tool.Call, sites []object.Ref, kinds []*rules.Kind) ([]*edit.Draft, error) {
	all, err := rulesOfSites(ctx, call, sites, nil)
	if err != nil {
		return nil, err
	}
	expired := slices.DeleteFunc(expiredAmong(all, call.Now), func(rule rules.Rule) bool { return !slices.Contains(kinds, rule.Kind) })
	return draftRemoval(ctx, call, nil, expired, all)
}

// repairWhatFits repairs as many of the sites as one plan holds. unwritable has an error for
// each that another object owns.
func repairWhatFits(ctx context.Context, call *tool.Call, sites []object.Ref, check posture.Check) (drafts []*edit.Draft, unwritable []error, err error) {
	started, err := startEach(ctx, call, sites[:min(len(sites), plan.MaxObjects)])
	if err != nil {
		return nil, nil, err
	}
	for _, s := range started {
		switch {
		case fault.Is(s.Err, fault.KindNotWritable):
			unwritable = append(unwritable, s.Err)
		case s.Err != nil:
			return nil, nil, s.Err
		default:
			drafts = append(drafts, s.Value)
		}
	}
	// Each site is judged again from the form that is edited, which may be newer than the list.
	err = visitPlannedSites(ctx, call, drafts, func(d *edit.Draft, site *waap.Site) { check.Repair(d, site, call.Now) })
	if err != nil {
		return nil, nil, err
	}

	if len(drafts) > 1 && !call.FitsOnePlan(drafts) {
		// If not even one fits, the plan is refused for its size.
		tooMany := sort.Search(len(drafts), func(n int) bool { return !call.FitsOnePlan(drafts[:n]) })
		drafts = drafts[:max(1, tooMany-1)]
	}
	wanted := len(sites) - len(unwritable)
	if len(drafts) < wanted {
		edit.WarnAll(drafts, "It fixes %d of %d load balancers, which is all that one confirmation can show. Make the same call again for the rest.", len(drafts), wanted)
	}
	return drafts, unwritable, nil
}
