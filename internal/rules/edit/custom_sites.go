package edit

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file finds the sites that a custom rule is for, and keeps it from changing any other.

// WritableSites reads some sites, and fails if any of them cannot be read or may not be changed.
func WritableSites(ctx context.Context, view *tenant.View, refs []object.Ref) ([]*waap.Site, error) {
	var sites []*waap.Site
	var failures []error
	for _, site := range view.Sites(ctx, refs) {
		sites = append(sites, site.Value)
		failures = append(failures, site.Err, plan.Writable(site.Item))
	}
	return sites, fault.Join(failures...)
}

// SitesWithCustomRule searches a namespace, or all if it is empty, for the sites that have the named rule.
func SitesWithCustomRule(ctx context.Context, view *tenant.View, namespace, name string) ([]*waap.Site, error) {
	const howToName = "give names, labels such as team=pay, or * for all"
	if name == "" {
		return nil, fault.Invalid("load_balancer is required for a new rule").Then(howToName)
	}
	hasName := func(rule rules.Rule) bool { return rule.IsCustom() && rules.CustomName(rule.Name()) == name }
	sites, err := tenant.MapSites(ctx, view, namespace, func(site *waap.Site) (*waap.Site, bool) {
		return site, slices.ContainsFunc(rules.Of(site, view.Now), hasName)
	})
	if err != nil {
		return nil, err
	}
	if err := CheckSearchIsComplete(view); err != nil {
		return nil, err
	}
	if len(sites) == 0 {
		return nil, fault.New(fault.NotFound, "no load balancer has a custom rule named %.64q", name).Then("to add it, %s in load_balancer", howToName)
	}
	return sites, nil
}

// CheckSearchIsComplete fails if a rule could be somewhere that the view could not read.
func CheckSearchIsComplete(view *tenant.View) error {
	gaps := view.Gaps()
	//guard:lift-everywhere len(gaps) > 0 => false
	if len(gaps) > 0 {
		return fault.Invalid("the search of namespace %s is incomplete (%s), so the rule may be there too", gaps[0].Namespace, gaps[0].Reason).
			Then("name the load balancers in load_balancer, or give a namespace that can be searched")
	}
	return nil
}

// CheckSparesOtherSites refuses a change to a rule of the draft's policy if it would reach a site
// that was not named. users are the sites that have the policy.
//
// If those could not all be found, the rule must list only domains of the named sites. It could
// still reach an unread site with the very same domain, so the plan is then high risk.
func (d *Draft) CheckSparesOtherSites(rule rules.Rule, users tenant.Users, named []*waap.Site) error {
	others := otherSites(users, named, rule.Match.MayServe)
	name := rules.CustomName(rule.Name())
	switch {
	case len(others) > 0:
		return fault.New(fault.Conflict, "the rule %q also applies to %s, where this would change it too", name, prose.Few(others)).
			Then("name those in load_balancer too, or leave load_balancer out")
	case users.Complete():
		return nil
	//guard:custom-rule-doubt !isOnlyForDomainsOf(rule, named) => false
	case !isOnlyForDomainsOf(rule, named):
		return fault.New(fault.Conflict, "the rule %q may also apply to other load balancers, and those that have its policy could not all be read (%s)", name, users.Gaps[0].Reason).
			Then("try again, or name every load balancer that the rule is for")
	}
	d.escalateUnknownUsers()
	return nil
}

// otherSites returns the IDs of the sites that use a policy, were not named, and have domains that a rule reaches.
func otherSites(users tenant.Users, named []*waap.Site, reaches func(domains []string) bool) []string {
	var ids []string
	for _, site := range users.Sites {
		isNamed := slices.ContainsFunc(named, func(n *waap.Site) bool { return n.Ref == site.Ref })
		if !isNamed && reaches(site.Spec.Domains) {
			ids = append(ids, site.ID())
		}
	}
	return ids
}

// isOnlyForDomainsOf reports whether a rule lists its domains, and each is a domain of one of some sites.
func isOnlyForDomainsOf(rule rules.Rule, sites []*waap.Site) bool {
	served := domainsOf(sites)
	isForeign := func(domain string) bool { return !slices.Contains(served, domain) }
	listsDomains := len(rule.Match.Domains) > 0 && !rule.Match.HasOtherDomains()
	return listsDomains && !slices.ContainsFunc(rule.Match.Domains, isForeign)
}

// domainsOf returns the domains of some sites, each once and as a rule names them.
func domainsOf(sites []*waap.Site) []string {
	var domains []string
	for _, site := range sites {
		domains = append(domains, prose.Each(site.Spec.Domains, waap.Hostname)...)
	}
	return distinct(domains)
}

// escalateUnknownUsers makes the draft of a policy high risk, because the sites that use it could not all be found.
func (d *Draft) escalateUnknownUsers() {
	d.Escalate(rules.UsersUnknown, "Not all the load balancers that use the policy %s could be read.", d.Base.ID())
}

// checkChangedRules applies [Draft.CheckSparesOtherSites] to those entries of an existing rule that the draft changes.
func (e *customEdit) checkChangedRules(ctx context.Context, d *Draft, present []rules.Rule) error {
	if e.WholeNamespaces {
		return nil
	}
	after, err := d.policyRules()
	if err != nil {
		return err
	}
	for _, old := range present {
		stillHolds := slices.ContainsFunc(after, func(r rules.Rule) bool { return r.Replaces(old) && r.Expires.Equal(old.Expires.Time) })
		if stillHolds {
			continue
		}
		if err := d.CheckSparesOtherSites(old, e.tenant.SitesUsing(ctx, d.Base.Ref), e.Sites); err != nil {
			return err
		}
	}
	return nil
}

// checkSharedDomains refuses a rule whose domains would also match the requests of a site that was not named.
func (e *customEdit) checkSharedDomains(ctx context.Context) error {
	if e.WholeNamespaces {
		return nil
	}
	var policies []object.Ref
	for _, namespace := range e.namespaces() {
		policies = append(policies, ownPolicy(namespace))
	}
	for i, users := range planned(e.tenant, e.drafts).SitesUsingEach(ctx, policies) {
		namespace := policies[i].Namespace
		domains := domainsOf(e.sitesIn(namespace))
		isRuleDomain := func(domain string) bool { return waap.DomainFit(domains, waap.Hostname(domain)) > 0 }
		others := otherSites(users, e.Sites, func(served []string) bool { return slices.ContainsFunc(served, isRuleDomain) })
		if len(others) > 0 {
			return fault.New(fault.Conflict, "%s serves one of the same domains, and would get the rule too", prose.Few(others)).Then("name it in load_balancer too")
		}
		if !users.Complete() {
			e.policies[namespace].escalateUnknownUsers()
		}
	}
	return nil
}
