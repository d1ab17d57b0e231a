package remove

import (
	"cmp"
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// candidates are the rules among which a request chooses.
type candidates struct {
	rules []rules.Rule
	// sites are those that were selected. It is empty after a search of every site.
	sites []*waap.Site
	// where says whose rules they are, for an error.
	where string
}

// findCandidates fails if it cannot read every place where a rule that the request names could be.
func findCandidates(ctx context.Context, view *tenant.View, request Request) (candidates, error) {
	if len(request.LoadBalancers) == 0 {
		all, err := searchEverySite(ctx, view, request)
		return candidates{rules: all, where: "any load balancer's blocked clients, trusted clients and custom rules"}, err
	}
	if len(request.Targets) == 0 && edit.HasPattern(request.LoadBalancers) {
		return candidatesWhereExpired(ctx, view, request)
	}
	selected, err := view.FindLoadBalancers(ctx, request.Namespace, request.LoadBalancers)
	if err != nil {
		return candidates{}, err
	}
	var refs []object.Ref
	for _, lb := range selected {
		refs = append(refs, lb.Ref)
	}
	return candidatesOn(ctx, view, refs, request.Targets...)
}

// candidatesWhereExpired is for a request that names no rule, and only removes expired ones. It keeps
// just the sites that have some, since the request may select more sites than a plan holds.
func candidatesWhereExpired(ctx context.Context, view *tenant.View, request Request) (candidates, error) {
	fleet, err := view.Select(ctx, request.Namespace, request.LoadBalancers)
	if err != nil {
		return candidates{}, err
	}
	refs, err := tenant.MapWholeFleet(ctx, view, fleet, func(site *waap.Site) (object.Ref, bool) {
		return site.Ref, len(expiredAmong(rules.Of(site, view.Now), view.Now)) > 0
	})
	if err != nil {
		return candidates{}, err
	}
	found, err := candidatesOn(ctx, view, refs)
	found.where = "the load balancers that were selected"
	return found, err
}

// candidatesOn returns the rules of some sites that a plan can remove.
func candidatesOn(ctx context.Context, view *tenant.View, refs []object.Ref, targets ...edit.Target) (candidates, error) {
	found := candidates{where: prose.Few(prose.Each(refs, object.Ref.ID))}
	var bySite [][]rules.Rule
	for _, site := range view.Sites(ctx, refs) {
		if site.Err != nil {
			return found, site.Err
		}
		if site.Value.Err != nil {
			return found, site.Value.Err
		}
		removable, err := edit.Removable(site.Value, targets, view.Now)
		if err != nil {
			return found, err
		}
		bySite = append(bySite, removable)
		found.sites = append(found.sites, site.Value)
	}
	found.rules = eachOnce(bySite)
	return found, nil
}

// searchEverySite returns every load balancer's rules about clients. If some target matches no
// live rule among them, it adds the custom rules, which take more requests to read.
func searchEverySite(ctx context.Context, view *tenant.View, request Request) ([]rules.Rule, error) {
	aboutClients, err := everyClientRule(ctx, view, request.Namespace)
	if err != nil {
		return nil, err
	}
	live := slices.DeleteFunc(slices.Clone(aboutClients), func(rule rules.Rule) bool { return !rule.Live(view.Now) })
	_, errUnmatched := edit.Select(live, request.Targets, "", view.Now)
	if errUnmatched == nil {
		return aboutClients, nil
	}

	custom, err := tenant.MapSites(ctx, view, request.Namespace, func(site *waap.Site) ([]rules.Rule, bool) {
		return slices.DeleteFunc(rules.Of(site, view.Now), func(rule rules.Rule) bool { return !rule.IsCustom() }), true
	})
	return slices.Concat(aboutClients, eachOnce(custom)), cmp.Or(err, edit.CheckSearchIsComplete(view))
}

func everyClientRule(ctx context.Context, view *tenant.View, namespace string) ([]rules.Rule, error) {
	bySite, err := tenant.CollectLoadBalancers(ctx, view, namespace, func(lb xc.Object) ([]rules.Rule, bool) {
		var spec waap.Spec
		view.Tolerate(lb.Namespace, lb.String(), lb.Decode(&spec))
		return rules.InSpec(lb.Ref, &spec, rules.ClientKinds()...), true
	})
	return slices.Concat(bySite...), cmp.Or(err, edit.CheckSearchIsComplete(view))
}

// eachOnce joins the rules of several sites, which may share those of a policy.
func eachOnce(bySite [][]rules.Rule) []rules.Rule {
	var all []rules.Rule
	listed := map[waap.Place]bool{}
	for _, rule := range slices.Concat(bySite...) {
		if !listed[rule.Place()] {
			listed[rule.Place()] = true
			all = append(all, rule)
		}
	}
	return all
}
