package edit

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file puts this server's own service policy in force, and takes a plan's rules back out of it.

// putInForce makes the own policy the first of each site. A site that follows its namespace's
// list goes on doing so, and that list gets the policy.
func (e *customEdit) putInForce(ctx context.Context) error {
	var lists, needAllowRest []object.Ref
	var failures []error
	for _, site := range e.Sites {
		inForce, err := e.isInForce(site)
		failures = append(failures, err)
		if inForce || err != nil {
			continue
		}
		list := site.Ref
		if site.Spec.InheritsPolicies() {
			list = waap.ActiveListOf(site.Namespace)
		}
		if !slices.Contains(lists, list) {
			lists = append(lists, list)
		}
	}
	if err := fault.Join(failures...); err != nil {
		return err
	}
	if err := e.start(ctx, lists); err != nil {
		return err
	}

	for _, list := range lists {
		wasEmpty, err := e.draftOf(list).listOwnPolicy(e.TenantID)
		failures = append(failures, err)
		allowRest := allowRestPolicy(list.Namespace)
		if wasEmpty && !slices.Contains(needAllowRest, allowRest) {
			needAllowRest = append(needAllowRest, allowRest)
		}
	}
	failures = append(failures, e.start(ctx, needAllowRest))
	if err := fault.Join(failures...); err != nil {
		return err
	}
	for _, ref := range needAllowRest {
		d := e.draftOf(ref)
		if d.spec()["allow_all_requests"] == nil || object.At[bool](d.After, "metadata", "disable") {
			return fault.New(fault.Conflict, "%s does not allow every request, so XC would deny what the rule does not match", ref).Then("restore it in the XC console")
		}
	}
	return e.checkSharedDomains(ctx)
}

func allowRestPolicy(namespace string) object.Ref {
	return object.Ref{Kind: catalog.ServicePolicy, Namespace: namespace, Name: rules.AllowRestPolicyName}
}

// isInForce reports whether a site has the own policy. It fails if the rule would do nothing
// there, or if adding the policy could change what other requests get.
func (e *customEdit) isInForce(site *waap.Site) (bool, error) {
	policies, err := site.Policies(e.now)
	if err != nil {
		return false, fault.From(err).Then("the service policies of %s must be readable", site.Ref)
	}
	own := e.policies[site.Namespace]
	at := slices.IndexFunc(policies, func(p waap.PolicyInForce) bool { return p.To == own.Base.Ref })
	const moveIt = "plan_attach_service_policy with name " + rules.OwnPolicyName + " and position first moves it"
	switch {
	case at > 0 && policies[at].Behind != (object.Ref{}):
		return true, fault.New(fault.Conflict, "on %s no request reaches %s, because %s decides them all first", site.ID(), rules.OwnPolicyName, policies[at].Behind.ID()).
			Then("%s", moveIt)
	case at > 0:
		own.Warn("On some sites %s comes before %s, and decides the requests that it matches; %s.", policies[0].To.ID(), rules.OwnPolicyName, moveIt)
	case at < 0 && len(policies) > 0 && !slices.ContainsFunc(policies, mayDecide):
		return false, fault.New(fault.Conflict, "every service policy of %s is disabled or missing, and F5 does not say what it then does with a request", site.ID()).
			Then("enable or detach them first")
	case at < 0:
		e.warnOfOtherRules(site)
	}
	return at >= 0, nil
}

// mayDecide reports whether a policy exists and is enabled, or may be.
func mayDecide(policy waap.PolicyInForce) bool {
	return !waap.Gone(policy.Err) || waap.IsBuiltInPolicy(policy.To.Name)
}

// warnOfOtherRules names the other rules that start to apply when a site gets the own policy.
func (e *customEdit) warnOfOtherRules(site *waap.Site) {
	own := e.policies[site.Namespace]
	all, _ := own.policyRules() // it has been read before
	others := filter(all, func(r rules.Rule) bool {
		isOther := r.Name() != handOnName && rules.CustomName(r.Name()) != e.rule.Name
		return isOther && r.Live(e.now) && r.Match.MayServe(site.Spec.Domains)
	})
	if len(others) > 0 {
		// The policy itself may not change, and then is not in the plan.
		warning := fmt.Sprintf("The policy %s is not in force on every site yet, so its rule %s starts to apply there too.", rules.OwnPolicyName, quoted(others))
		e.warnings = append(e.warnings, warning)
	}
}

// listOwnPolicy puts the own policy at the front of a site's or a namespace's list. If the list
// was empty, it ends it with the policy that allows the rest, which XC would otherwise deny.
func (d *Draft) listOwnPolicy(tenantID string) (wasEmpty bool, err error) {
	list := rules.NamespacePolicies
	if waap.IsLoadBalancer(d.Base.Kind) {
		list = rules.SitePolicies
		if d.spec()[list[0]] == nil {
			choose(d.Base.Kind.Schema(), d.spec(), list[0], object.Doc{})
		}
	}
	const adviceIfFull = "detach a policy first"
	wasEmpty = len(d.items(list)) == 0
	//guard:custom-default-deny if wasEmpty => if false
	if wasEmpty {
		d.Warn("No service policy was in force, and XC denies what none allows, so %s ends the list. Any policy that is added later must go before it.", rules.AllowRestPolicyName)
		if err := d.insertItem(list, 0, referenceTo(allowRestPolicy(d.Base.Namespace), tenantID), adviceIfFull); err != nil {
			return true, err
		}
	}
	return wasEmpty, d.insertItem(list, 0, referenceTo(ownPolicy(d.Base.Namespace), tenantID), adviceIfFull)
}

// CanUndoCreation reports whether a revert can do anything about an object that a plan created.
func CanUndoCreation(ref object.Ref) bool { return ref == ownPolicy(ref.Namespace) }

// emptyOwnPolicy takes out of the own policy the rules with which a plan created it.
func (d *Draft) emptyOwnPolicy(planID string, step *plan.SentStep) error {
	if !d.Base.Exists() {
		return d.conflict("that object has been deleted since")
	}
	list := rules.PolicyRule.List()
	for _, change := range step.Changes {
		for _, created := range object.At[[]any](change.New, list...) {
			name := object.RuleName(created)
			if name == handOnName {
				continue
			}
			i := d.index(list, name)
			if i < 0 || !object.Equal(rules.WithoutUnset(d.items(list)[i]), rules.WithoutUnset(created)) {
				return d.conflict("the rule " + name + " has changed since")
			}
			d.removeAt(list, i)
		}
	}
	d.Reverts = []string{planID}
	return nil
}

// KeepCustomRulesInForce returns the drafts of a revert without those that would take the own
// policy out of force while it still has rules, such as those of later plans.
func KeepCustomRulesInForce(ctx context.Context, t Tenant, drafts []*Draft) []*Draft {
	reverted := planned(t, drafts)
	hasRules := func(namespace string) bool {
		var policy waap.ServicePolicy
		o, err := reverted.Get(ctx, ownPolicy(namespace))
		if fault.Is(err, fault.NotFound) {
			return false
		}
		return err != nil || o.Decode(&policy) != nil || len(policy.RuleList.Rules) > 1 // the last is always handOnRule
	}

	var remaining []*Draft
	var staysInForce []object.Ref
	for _, d := range drafts {
		if listsOwnPolicy(d.Base.Doc) && !listsOwnPolicy(d.After) && hasRules(d.Base.Namespace) {
			staysInForce = append(staysInForce, d.Base.Ref)
		} else {
			remaining = append(remaining, d)
		}
	}
	for _, d := range remaining {
		isOwnPolicy := d.Base.Ref == ownPolicy(d.Base.Namespace)
		if isOwnPolicy && hasRules(d.Base.Namespace) && len(reverted.SitesUsing(ctx, d.Base.Ref).Sites) == 0 {
			d.Warn("No load balancer is known to have the policy %s, so its rules do nothing. plan_add_rule puts it in force.", rules.OwnPolicyName)
		}
	}
	if len(staysInForce) > 0 {
		WarnAll(remaining, "The policy %s has other rules, so it stays in force in %s.", rules.OwnPolicyName, plan.Names(staysInForce))
	}
	return remaining
}

func listsOwnPolicy(doc object.Doc) bool {
	references := slices.Concat(object.At[[]any](doc["spec"], rules.SitePolicies...), object.At[[]any](doc["spec"], rules.NamespacePolicies...))
	return slices.ContainsFunc(references, func(reference any) bool { return object.At[string](reference, "name") == rules.OwnPolicyName })
}
