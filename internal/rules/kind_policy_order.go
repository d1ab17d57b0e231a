package rules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Where a site, and a namespace, list their service policies.
var (
	SitePolicies      = Path{"active_service_policies", "policies"}
	NamespacePolicies = Path{"service_policies"}
)

// policyOrder is which service policies are in force, on a site or in a namespace, and in which order.
var policyOrder = &Kind{
	holders:                 append(slices.Clone(siteKinds), waap.ActivePolicies),
	stages:                  policyStages,
	members:                 []string{SitePolicies[0], "no_service_policies", "service_policies_from_namespace", NamespacePolicies[0]},
	compare:                 comparePolicyOrder,
	directionDependsOnSites: true,
}

// A policyChoice is what a site or a namespace says about its policies.
type policyChoice struct {
	inherits bool
	policies []object.Ref
}

func (p policyChoice) phrase() string {
	if p.inherits {
		return "those of its namespace"
	}
	return cmp.Or(strings.Join(prose.Each(p.policies, object.Ref.ID), ", then "), "none")
}

// inForce returns the policies, reading the namespace's if it must.
func (p policyChoice) inForce(ctx context.Context, view *tenant.View, namespace string) ([]object.Ref, error) {
	if p.inherits {
		return view.ActivePolicies(ctx, namespace)
	}
	return p.policies, nil
}

func comparePolicyOrder(c *comparison) {
	type spec struct {
		waap.PolicyChoice
		Active []waap.Reference `json:"service_policies"`
	}
	read := func(s spec) policyChoice {
		listed := waap.ResolveAll(slices.Concat(s.Own(), s.Active), catalog.ServicePolicy, c.object.Namespace)
		return policyChoice{inherits: isSite(c.object.Kind) && s.InheritsPolicies(), policies: listed}
	}
	specBefore, specAfter, ok := decode[spec](c)
	if !ok {
		return
	}
	c.markExplained(c.kind.members...)
	before := read(specBefore)
	after := read(specAfter)
	if before.phrase() == after.phrase() {
		return
	}

	change := c.addChange(EitherWay)
	change.say(clause{verb: "Sets the service policies", link: "of", rest: " to " + after.phrase(), term: permanently + "; now they are " + before.phrase()})
	change.addCheck(checkPoliciesInForce)
	change.extendReach = func(ctx context.Context, t Tenant, reach *Reach) {
		listBefore, errBefore := before.inForce(ctx, t.Before, change.Object.Namespace)
		listAfter, errAfter := after.inForce(ctx, t.After, change.Object.Namespace)
		if errBefore != nil || errAfter != nil {
			reach.everyRequest()
			return
		}
		reach.addPolicies(ctx, t, listBefore, listAfter)
	}
}

// checkPoliciesInForce compares the policies of every site that a change touches.
func checkPoliciesInForce(ctx context.Context, t Tenant, c *Change) {
	if c.creates && isSite(c.Object.Kind) {
		return
	}
	users := t.Before.SitesUsing(ctx, c.Object)
	if !users.Complete() {
		c.addRisk(Unreadable, "The service policies in force cannot be read on every load balancer.")
	}
	for _, before := range users.Sites {
		after, err := t.After.Site(ctx, before.Ref)
		if err == nil {
			err = c.comparePoliciesOf(before, after)
		}
		if err != nil {
			c.addRisk(Unreadable, "The service policies in force cannot be read (%s).", codeOf(err))
		}
	}
}

func (c *Change) comparePoliciesOf(siteBefore, siteAfter *waap.Site) error {
	before, errBefore := siteBefore.Policies(c.now)
	after, errAfter := siteAfter.Policies(c.now)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err
	}
	// These risks do not depend on the replay, whose logs show nothing for a site with little traffic.
	if siteAfter.MayDenyByDefault(c.now) && !siteBefore.MayDenyByDefault(c.now) {
		c.addRisk(DeniesByDefault, "From then on, XC's default deny refuses every request that no service policy allows. Attaching ves-io-allow-all last would allow those.")
	}
	for _, p := range before {
		losesEffect := isReached(before, p.To) && !isReached(after, p.To)
		if losesEffect && !waap.Gone(p.Err) && hasRules(p, siteBefore, c.now) {
			c.addRisk(DetachesPolicy, "Service policy %s will no longer decide any request.", p.To.ID())
		}
	}
	for _, bypass := range siteAfter.NewBypasses(siteBefore, c.now) {
		switch {
		case bypass.Past == object.Ref{}:
			c.addRisk(AllowsRequests, "Service policy %s may let through requests that XC's default deny refuses today.", bypass.Policy.ID())
		case isReached(after, bypass.Past): // otherwise the loop above has reported that the policy is detached
			c.addRisk(AllowsRequests, "Service policy %s may let through requests that %s refuses today.", bypass.Policy.ID(), bypass.Past.ID())
		}
	}
	for _, p := range after {
		if !isReached(before, p.To) {
			c.checkNewPolicy(p, siteAfter)
		}
	}
	return nil
}

// isReached reports whether any request gets to one of the policies in force.
func isReached(inForce []waap.PolicyInForce, policy object.Ref) bool {
	return slices.ContainsFunc(inForce, func(p waap.PolicyInForce) bool { return p.To == policy && p.Behind == (object.Ref{}) })
}

// checkNewPolicy adds the risks of a policy that no request to a site reaches today.
func (c *Change) checkNewPolicy(policy waap.PolicyInForce, site *waap.Site) {
	if policy.Err != nil && !isBuiltIn(policy.To) && !errors.Is(policy.Err, waap.ErrDisabled) {
		c.addRisk(Unreadable, "Service policy %s cannot be read, so what it does is unknown.", policy.To.ID())
	}
	if policy.Spec != nil && policy.Behind == (object.Ref{}) {
		for _, rule := range liveOnly(OfPolicy(*policy.Spec), c.now) {
			if rule.Action == (Block{}) && rule.Match.MayServe(site.Spec.Domains) {
				addWideBlockRisks(rule.Match.Clients, c.addRisk)
			}
		}
	}
	for _, rule := range policy.Relaxing {
		c.addRisk(PolicyRelaxesWAF, "Rule %q of service policy %s relaxes the WAF or turns it off.", rule.At.Rule, policy.To.ID())
	}
}

// hasRules reports whether a policy may do anything on a site but allow or hand on every request.
func hasRules(policy waap.PolicyInForce, site *waap.Site, now time.Time) bool {
	if policy.Spec == nil {
		return !isBuiltInAllowAll(policy.To)
	}
	if !IsOwnPolicy(policy.To) {
		return true
	}
	decides := func(rule Rule) bool {
		isTrial := rule.Action == Trial{}
		_, allows := rule.Action.(Allow)
		passesAll := handsEverythingOn(rule) || (allows && rule.Match.MatchesAll())
		return !isTrial && !passesAll && rule.Match.MayServe(site.Spec.Domains)
	}
	return slices.ContainsFunc(liveOnly(OfPolicy(*policy.Spec), now), decides)
}

func isBuiltIn(policy object.Ref) bool {
	return policy.Protected() && waap.IsBuiltInPolicy(policy.Name)
}

func isBuiltInAllowAll(policy object.Ref) bool {
	return isBuiltIn(policy) && policy.Name == "ves-io-allow-all"
}

// addPolicies adds the requests that two lists of policies may decide differently. A policy that
// is added or removed affects only the requests that its rules name, provided that it hands all
// others to the next policy, or allows them where there is no other policy.
func (r *Reach) addPolicies(ctx context.Context, t Tenant, before, after []object.Ref) {
	gone := without(before, after)
	added := without(after, before)
	if !slices.Equal(without(before, gone), without(after, added)) {
		r.everyRequest() // the order changes
		return
	}
	changed := slices.Concat(gone, added)
	for i, policy := range changed {
		expected := waap.NextPolicy
		if (len(before) == 0 || len(after) == 0) && i == len(changed)-1 {
			expected = waap.Allow
		}
		isRemoved := i < len(gone)
		otherwise := r.addPolicy(ctx, t, policy, isRemoved)
		if otherwise != expected {
			r.everyRequest()
		}
	}
}

// addPolicy adds the requests that the rules of an added or removed policy name,
// and returns what it does with all other requests: [waap.Allow], [waap.NextPolicy], or "" if
// that is anything else or is not known.
func (r *Reach) addPolicy(ctx context.Context, t Tenant, ref object.Ref, isRemoved bool) (otherwise string) {
	if isBuiltInAllowAll(ref) {
		return waap.Allow
	}
	view := t.After
	if isRemoved {
		view = t.Before
	}
	var policy waap.ServicePolicy
	o, err := view.Get(ctx, ref)
	if err != nil || o.Decode(&policy) != nil || len(policy.Legacy.Rules) > 0 {
		return ""
	}

	all := OfPolicy(policy)
	for i, rule := range all {
		direction := rule.Action.direction()
		if isRemoved {
			direction = direction.opposite()
		}
		_, allows := rule.Action.(Allow)
		isCatchAll := i == len(all)-1 && rule.Match.MatchesAll() && rule.Live(waap.Never)
		switch {
		case direction == Neutral, !rule.Live(view.Now): // it decides nothing
		case !isCatchAll:
			r.Requests.addMatchWithPrefixSets(ctx, t, ref.Namespace, rule.Match)
			r.mayGo(direction)
		case allows && !rule.RelaxesWAF():
			return waap.Allow
		case !handsEverythingOn(rule):
			return ""
		}
	}
	return waap.NextPolicy
}
