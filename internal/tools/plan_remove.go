package tools

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type removeArgs struct {
	Rules        tool.List `json:"rules,omitempty" jsonschema:"Names, clients, a limit's path or rate_limit, with commas"`
	Expired      bool      `json:"expired,omitempty" jsonschema:"All expired rules"`
	LoadBalancer tool.List `json:"load_balancer,omitempty" jsonschema:"Names, * or labels. Default: wherever these clients or custom rules are"`
	Namespace    string    `json:"namespace,omitempty" case:"lower"`
	tool.Why
	tool.AddTo
}

func planRemoveRules(ctx context.Context, call *tool.Call, in removeArgs) ([]*edit.Draft, error) {
	var targets []edit.Target
	for _, item := range in.Rules.Items() {
		targets = append(targets, edit.ParseTarget(item))
	}
	return planRemoval(ctx, call, in, targets)
}

func planUnblockClient(ctx context.Context, call *tool.Call, in ruleArgs) ([]*edit.Draft, error) {
	var targets []edit.Target
	for _, item := range tool.List(in.RuleName).Items() {
		targets = append(targets, edit.Target{Label: rules.Blocked.Label, Text: item})
	}
	if in.LoadBalancer == "" {
		return nil, errNoLoadBalancer
	}
	return planRemoval(ctx, call, removeArgs{LoadBalancer: tool.List(in.LoadBalancer), Namespace: in.Namespace}, targets)
}

func planRemoval(ctx context.Context, call *tool.Call, in removeArgs, targets []edit.Target) ([]*edit.Draft, error) {
	switch {
	case len(targets) == 0 && !in.Expired:
		return nil, fault.Invalid("nothing is to be removed").Then("give rules, or expired: true")
	case in.Expired && in.LoadBalancer == "":
		return nil, fault.Invalid("expired needs load_balancer").Then("name one or several, or * for all")
	}
	all, where, err := removable(ctx, call, in, targets)
	if err != nil {
		return nil, err
	}
	named, err := edit.Select(all, targets, where, call.Now)
	if err != nil {
		return nil, err
	}
	if err := checkOnlyForNamedSites(ctx, call, in, named); err != nil {
		return nil, err
	}
	var expired []rules.Rule
	if in.Expired {
		expired = slices.DeleteFunc(expiredAmong(all, call.Now), func(rule rules.Rule) bool { return slices.ContainsFunc(named, rule.Same) })
	}
	if len(named)+len(expired) == 0 {
		return nil, fault.New(fault.NoChange, "no rule that can be changed here has expired on %s", where).Then("there is nothing to apply")
	}
	return draftRemoval(ctx, call, named, expired, all)
}

// checkOnlyForNamedSites refuses to remove a custom rule from some load balancers if others
// would lose it too, since they share the policy that holds it.
func checkOnlyForNamedSites(ctx context.Context, call *tool.Call, in removeArgs, chosen []rules.Rule) error {
	shared := slices.DeleteFunc(slices.Clone(chosen), func(rule rules.Rule) bool { return rule.Kind != rules.PolicyRule || !rule.Live(call.Now) })
	if in.LoadBalancer == "" || len(shared) == 0 {
		return nil
	}
	named, err := findLoadBalancers(ctx, call, in.Namespace, in.LoadBalancer)
	if err != nil {
		return err
	}
	for _, rule := range shared {
		var others []string
		for _, site := range call.SitesUsing(ctx, rule.In).Sites {
			if !slices.Contains(named, site.Ref) && rule.Match.MayServe(site.Spec.Domains) {
				others = append(others, site.ID())
			}
		}
		if len(others) > 0 {
			return fault.New(fault.Conflict, "the rule %q also applies to %s, which would lose it too", rules.CustomName(rule.Name()), prose.Few(others)).
				Then("name those in load_balancer too, or leave load_balancer out")
		}
	}
	return nil
}

// expiredAmong returns the rules that have expired, and that a plan can remove.
func expiredAmong(all []rules.Rule, now time.Time) []rules.Rule {
	return slices.DeleteFunc(slices.Clone(all), func(rule rules.Rule) bool { return !rule.Expired(now) || rule.In.Protected() })
}

// draftRemoval is [removeWhatFits] with warnings of what else the removal bears on.
func draftRemoval(ctx context.Context, call *tool.Call, named, expired, all []rules.Rule) ([]*edit.Draft, error) {
	drafts, err := removeWhatFits(ctx, call, named, expired, all)
	if err != nil {
		return nil, err
	}
	for _, d := range drafts {
		d.WarnOfPolicyUsers(ctx, call)
	}
	return drafts, warnOfOtherDenials(ctx, call, drafts)
}

// removable returns the rules of some load balancers, or else every load balancer's rules
// about clients and its custom rules, and says whose they are.
// It fails if one that the targets name may be missing.
func removable(ctx context.Context, call *tool.Call, in removeArgs, targets []edit.Target) (all []rules.Rule, where string, err error) {
	if in.LoadBalancer == "" {
		all, err = searchEverySite(ctx, call, in.Namespace, targets)
		return all, "any load balancer's blocked clients, trusted clients and custom rules", err
	}
	if len(targets) == 0 && hasPattern(in.LoadBalancer) {
		all, err = rulesOfSitesWithExpired(ctx, call, in)
		return all, "the load balancers that were selected", err
	}
	refs, err := findLoadBalancers(ctx, call, in.Namespace, in.LoadBalancer)
	if err != nil {
		return nil, "", err
	}
	all, err = rulesOfSites(ctx, call, refs, targets)
	return all, prose.Few(prose.Each(refs, object.Ref.ID)), err
}

// rulesOfSitesWithExpired is for a clean-up, which may select more sites than a plan holds.
func rulesOfSitesWithExpired(ctx context.Context, call *tool.Call, in removeArgs) ([]rules.Rule, error) {
	fleet, err := call.Select(ctx, in.Namespace, in.LoadBalancer.Items())
	if err != nil {
		return nil, err
	}
	refs, err := tenant.MapWholeFleet(ctx, call.View, fleet, func(site *waap.Site) (object.Ref, bool) {
		return site.Ref, len(expiredAmong(rules.Of(site, call.Now), call.Now)) > 0
	})
	if err != nil {
		return nil, err
	}
	return rulesOfSites(ctx, call, refs, nil)
}

// rulesOfSites returns the rules of some load balancers that a plan can remove, each once.
func rulesOfSites(ctx context.Context, call *tool.Call, refs []object.Ref, targets []edit.Target) ([]rules.Rule, error) {
	var all []rules.Rule
	listed := map[waap.Place]bool{}
	for _, site := range call.Sites(ctx, refs) {
		if site.Err != nil {
			return nil, site.Err
		}
		ofSite, err := edit.Removable(site.Value, targets, call.Now)
		if err := cmp.Or(site.Value.Err, err); err != nil {
			return nil, err
		}
		for _, rule := range ofSite {
			if !listed[rule.Place()] { // sites share the rules of a policy
				listed[rule.Place()] = true
				all = append(all, rule)
			}
		}
	}
	return all, nil
}

// searchEverySite returns every load balancer's rules about clients. If the live ones do not answer
// all the targets it adds the custom rules, which take more requests to read.
func searchEverySite(ctx context.Context, call *tool.Call, namespace string, targets []edit.Target) ([]rules.Rule, error) {
	all, err := everyClientRule(ctx, call, namespace)
	if err != nil {
		return nil, err
	}
	live := slices.DeleteFunc(slices.Clone(all), func(rule rules.Rule) bool { return !rule.Live(call.Now) })
	_, err = edit.Select(live, targets, "", call.Now)
	if err == nil {
		return all, nil
	}

	lists, err := tenant.MapSites(ctx, call.View, namespace, func(site *waap.Site) ([]rules.Rule, bool) {
		return slices.DeleteFunc(rules.Of(site, call.Now), func(rule rules.Rule) bool { return !rule.IsCustom() }), true
	})
	listed := map[waap.Place]bool{}
	for _, rule := range slices.Concat(lists...) {
		if !listed[rule.Place()] { // sites share the rules of a policy
			listed[rule.Place()] = true
			all = append(all, rule)
		}
	}
	return all, cmp.Or(err, checkSearchIsComplete(call))
}

func everyClientRule(ctx context.Context, call *tool.Call, namespace string) ([]rules.Rule, error) {
	lists, err := tenant.CollectLoadBalancers(ctx, call.View, namespace, func(lb xc.Object) ([]rules.Rule, bool) {
		var spec waap.Spec
		call.Tolerate(lb.Namespace, lb.String(), lb.Decode(&spec))
		return rules.InSpec(lb.Ref, &spec, rules.OnlyClients()...), true
	})
	return slices.Concat(lists...), cmp.Or(err, checkSearchIsComplete(call))
}

// checkSearchIsComplete fails if a rule could be somewhere that the call could not read.
func checkSearchIsComplete(call *tool.Call) error {
	gaps := call.Gaps()
	//guard:lift-everywhere len(gaps) > 0 => false
	if len(gaps) > 0 {
		return fault.Invalid("the search of namespace %s is incomplete (%s), so the rule may be there too", gaps[0].Namespace, gaps[0].Reason).
			Then("name the load balancers in load_balancer, or give a namespace that can be searched")
	}
	return nil
}

// removeWhatFits removes all the named rules, and as many of the expired ones as one plan holds.
func removeWhatFits(ctx context.Context, call *tool.Call, named, expired, all []rules.Rule) ([]*edit.Draft, error) {
	holders := holdersOf(slices.Concat(named, expired))
	holders = holders[:min(len(holders), max(plan.MaxObjects, len(holdersOf(named))))]
	untouched, err := draftEach(ctx, call, holders)
	if err != nil {
		return nil, err
	}
	remove := func(someExpired int) ([]*edit.Draft, error) {
		chosen := slices.Concat(named, expired[:someExpired])
		var drafts []*edit.Draft
		var failures []error
		for _, start := range untouched[:len(holdersOf(chosen))] {
			d := edit.Start(start.Base, call.Now)
			drafts = append(drafts, d)
			failures = append(failures, d.Remove(chosen, all))
		}
		return drafts, fault.Join(failures...)
	}
	tooMany := func(someExpired int) bool {
		if len(holdersOf(slices.Concat(named, expired[:someExpired]))) > len(untouched) {
			return true
		}
		drafts, _ := remove(someExpired) // an error is reported below
		return !call.FitsOnePlan(drafts)
	}
	if len(expired) == 0 || !tooMany(len(expired)) {
		return remove(len(expired))
	}

	// If not even one fits, the plan is refused for its size.
	fitting := max(1, sort.Search(len(expired), tooMany)-1)
	if len(named) > 0 && tooMany(fitting) {
		fitting = 0
	}
	drafts, err := remove(fitting)
	edit.WarnAll(drafts, "It removes %d of %d expired rules, which is all that one confirmation can show. Make the same call again for the rest.", fitting, len(expired))
	return drafts, err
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

// warnOfOtherDenials says where lifting a block does not let the client in.
func warnOfOtherDenials(ctx context.Context, call *tool.Call, drafts []*edit.Draft) error {
	unblocking := slices.DeleteFunc(slices.Clone(drafts), func(d *edit.Draft) bool { return len(d.Unblocked()) == 0 })
	return visitPlannedSites(ctx, call, unblocking, (*edit.Draft).WarnOfOtherDenials)
}
