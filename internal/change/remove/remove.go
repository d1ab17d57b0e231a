// Package remove drafts the removal of rules, from however many objects hold them.
//
// A target is how a person names some rules: see [edit.Target]. The candidates are all the
// rules that a plan could remove from the sites in question. A holder is the object that has
// a rule: a load balancer, or a policy that several may share.
package remove

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Request says which rules to remove, and where.
type Request struct {
	Targets []edit.Target
	// Expired adds every rule that has expired.
	Expired bool
	// LoadBalancers is a selector. Without one, the clients and custom rules of every site are searched.
	LoadBalancers []string
	Namespace     string
}

// Drafts removes all the rules that a request names, and as many expired ones as one plan holds.
func Drafts(ctx context.Context, view *tenant.View, planner edit.Planner, request Request) ([]*edit.Draft, error) {
	switch {
	case len(request.Targets) == 0 && !request.Expired:
		return nil, fault.Invalid("nothing is to be removed").Then("give rules, or expired: true")
	case request.Expired && len(request.LoadBalancers) == 0:
		return nil, fault.Invalid("expired needs load_balancer").Then("name one or several, or * for all")
	}
	found, err := findCandidates(ctx, view, request)
	if err != nil {
		return nil, err
	}
	named, err := edit.Select(found.rules, request.Targets, found.where, view.Now)
	if err != nil {
		return nil, err
	}

	r := removal{planner: planner, now: view.Now, candidates: found, named: named}
	if request.Expired {
		isNamed := func(rule rules.Rule) bool { return slices.ContainsFunc(named, rule.Same) }
		r.expired = slices.DeleteFunc(expiredAmong(found.rules, view.Now), isNamed)
	}
	if len(r.named)+len(r.expired) == 0 {
		return nil, fault.New(fault.NoChange, "no rule that can be changed here has expired on %s", found.where).Then("there is nothing to apply")
	}
	return r.draft(ctx)
}

// Expired removes the expired rules of some kinds from some sites, as many as one plan holds.
func Expired(ctx context.Context, view *tenant.View, planner edit.Planner, sites []object.Ref, kinds []*rules.Kind) ([]*edit.Draft, error) {
	found, err := candidatesOn(ctx, view, sites)
	if err != nil {
		return nil, err
	}
	isOtherKind := func(rule rules.Rule) bool { return !slices.Contains(kinds, rule.Kind) }
	expired := slices.DeleteFunc(expiredAmong(found.rules, view.Now), isOtherKind)
	return removal{planner: planner, now: view.Now, candidates: found, expired: expired}.draft(ctx)
}

// expiredAmong returns the rules that have expired, and that a plan can remove.
func expiredAmong(all []rules.Rule, now time.Time) []rules.Rule {
	return slices.DeleteFunc(slices.Clone(all), func(rule rules.Rule) bool { return !rule.Expired(now) || rule.In.Protected() })
}

// A removal is the rules that were chosen from some candidates.
type removal struct {
	planner    edit.Planner
	now        time.Time
	candidates candidates
	// The named rules must all go. Of the expired ones, those go that fit the plan.
	named, expired []rules.Rule
}

func (r removal) draft(ctx context.Context) ([]*edit.Draft, error) {
	removable, leftOut := r.withoutLastRulesOfPolicies()
	if len(r.named)+len(removable) > 0 { // otherwise try them all, so that the error says why none can go
		r.expired = removable
	}
	drafts, err := r.removeWhatFits(ctx)
	if err != nil {
		return nil, err
	}
	if len(leftOut) > 0 {
		edit.WarnAll(drafts, "The expired rules of %s stay, since XC does not take an empty exclusion policy. Detach it in the XC console.", plan.Names(leftOut))
	}
	for _, d := range drafts {
		if err := r.checkSharedRules(ctx, d); err != nil {
			return nil, err
		}
		d.WarnOfPolicyUsers(ctx, r.planner)
	}
	return drafts, edit.WarnOfOtherDenials(ctx, r.planner, drafts)
}

// withoutLastRulesOfPolicies returns the expired rules, but for those of each exclusion policy that would be left empty.
func (r removal) withoutLastRulesOfPolicies() (removable []rules.Rule, policies []object.Ref) {
	chosen := r.chosen(len(r.expired))
	for _, holder := range holdersOf(r.expired) {
		stays := func(rule rules.Rule) bool { return rule.In == holder && !slices.ContainsFunc(chosen, rule.Same) }
		if holder.Kind == catalog.WAFExclusionPolicy && !slices.ContainsFunc(r.candidates.rules, stays) {
			policies = append(policies, holder)
		}
	}
	removable = slices.DeleteFunc(slices.Clone(r.expired), func(rule rules.Rule) bool { return slices.Contains(policies, rule.In) })
	return removable, policies
}

// checkSharedRules refuses to take a live custom rule from sites that were not named.
func (r removal) checkSharedRules(ctx context.Context, d *edit.Draft) error {
	if len(r.candidates.sites) == 0 {
		return nil // the rule is to go wherever it is
	}
	for _, rule := range r.named {
		if rule.In != d.Base.Ref || rule.Kind != rules.PolicyRule || !rule.Live(r.now) {
			continue
		}
		if err := d.CheckSparesOtherSites(rule, r.planner.SitesUsing(ctx, rule.In), r.candidates.sites); err != nil {
			return err
		}
	}
	return nil
}

func (r removal) removeWhatFits(ctx context.Context) ([]*edit.Draft, error) {
	// If the named rules alone have too many holders, starting their drafts says so.
	holders := holdersOf(r.chosen(len(r.expired)))
	maxHolders := max(plan.MaxObjects, len(holdersOf(r.named)))
	unchanged, err := edit.StartAll(ctx, r.planner, holders[:min(len(holders), maxHolders)])
	if err != nil {
		return nil, err
	}

	fits := func(expiredCount int) bool {
		chosen := r.chosen(expiredCount)
		if len(holdersOf(chosen)) > len(unchanged) {
			return false
		}
		drafts, _ := r.remove(chosen, unchanged) // the call of remove below reports any error
		return r.planner.FitsOnePlan(drafts)
	}
	expiredCount := edit.MostThatFit(len(r.expired), fits)
	if expiredCount == 1 && len(r.named) > 0 && !fits(1) {
		expiredCount = 0
	}
	drafts, err := r.remove(r.chosen(expiredCount), unchanged)
	edit.WarnOfRemainder(drafts, "removes", expiredCount, len(r.expired), "expired rules")
	return drafts, err
}

// chosen returns the named rules and the first few expired ones.
func (r removal) chosen(expiredCount int) []rules.Rule {
	return slices.Concat(r.named, r.expired[:expiredCount])
}

// remove returns new drafts without some rules. unchanged starts with a draft of each of their holders.
func (r removal) remove(chosen []rules.Rule, unchanged []*edit.Draft) ([]*edit.Draft, error) {
	var drafts []*edit.Draft
	var failures []error
	for _, holder := range unchanged[:len(holdersOf(chosen))] {
		d := edit.Start(holder.Base, r.now)
		drafts = append(drafts, d)
		failures = append(failures, d.Remove(chosen, r.candidates.rules))
	}
	return drafts, fault.Join(failures...)
}

// holdersOf returns the objects that hold some rules, each once and in order.
func holdersOf(held []rules.Rule) []object.Ref {
	var holders []object.Ref
	for _, rule := range held {
		if !slices.Contains(holders, rule.In) {
			holders = append(holders, rule.In)
		}
	}
	return holders
}
