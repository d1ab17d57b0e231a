package edit

import (
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A custom rule that challenges goes into each site. Any other goes into this server's own
// service policy, of which each namespace has one, and names the domains of its sites. So
// a rule for many sites is one write for each namespace, once that policy is in force.

// A Placement is the sites that a custom rule is for.
type Placement struct {
	Sites []*waap.Site
	// WholeNamespaces says that it is for every site of their namespaces, now and later.
	WholeNamespaces bool
	// TenantID is what references name as their tenant.
	TenantID string
}

// A customEdit is the drafts of one custom rule.
type customEdit struct {
	Placement
	tenant Tenant
	now    time.Time
	rule   Custom
	// policies has a draft of each namespace's own policy, even if that does not exist yet.
	policies map[string]*Draft
	// drafts has all that were started, in order.
	drafts []*Draft
	// warnings are about the whole plan.
	warnings []string
}

// AddCustom adds a custom rule to some sites, or changes the one that has its name. It changes
// nothing for a request that the rule does not match.
func AddCustom(ctx context.Context, t Tenant, rule Custom, where Placement, now time.Time) ([]*Draft, error) {
	e := &customEdit{Placement: where, tenant: t, now: now, rule: rule, policies: map[string]*Draft{}}
	if err := e.startDrafts(ctx); err != nil {
		return nil, err
	}
	if err := e.completeRule(); err != nil {
		return nil, err
	}

	var failures []error
	for _, namespace := range e.namespaces() {
		failures = append(failures, e.editPolicy(ctx, namespace))
	}
	for _, site := range e.Sites {
		failures = append(failures, e.editChallenges(site))
	}
	if err := fault.Join(failures...); err != nil {
		return nil, err
	}
	if rule.Action != Challenge {
		if err := e.putInForce(ctx); err != nil {
			return nil, err
		}
	}

	// A policy that was only looked at is not created.
	drafts := filter(e.drafts, func(d *Draft) bool { return d.Base.Exists() || rule.Action != Challenge })
	for _, warning := range distinct(e.warnings) {
		WarnAll(drafts, "%s", warning)
	}
	if rule.Name == "" {
		WarnAll(drafts, "The rule is named %q. Give that name to change or remove it.", e.rule.Name)
	}
	return drafts, nil
}

func ownPolicy(namespace string) object.Ref {
	return object.Ref{Kind: catalog.ServicePolicy, Namespace: namespace, Name: rules.OwnPolicyName}
}

func (e *customEdit) namespaces() []string {
	return distinct(prose.Each(e.Sites, func(site *waap.Site) string { return site.Namespace }))
}

func (e *customEdit) sitesIn(namespace string) []*waap.Site {
	return filter(e.Sites, func(site *waap.Site) bool { return site.Namespace == namespace })
}

// draftOf returns the draft of an object, if one was started.
func (e *customEdit) draftOf(ref object.Ref) *Draft {
	i := slices.IndexFunc(e.drafts, func(d *Draft) bool { return d.Base.Ref == ref })
	if i < 0 {
		return nil
	}
	return e.drafts[i]
}

// start starts a draft of each object that has none yet. A policy that does not exist gets a spec to be created with.
func (e *customEdit) start(ctx context.Context, refs []object.Ref) error {
	refs = filter(refs, func(ref object.Ref) bool { return e.draftOf(ref) == nil })
	if err := plan.CheckCount(len(refs)); err != nil {
		return err
	}
	var failures []error
	results := fanout.Map(refs, func(ref object.Ref) (*Draft, error) { return e.tenant.Edit(ctx, ref) })
	for _, started := range results {
		d := started.Value
		switch {
		case started.Err == nil:
		case fault.Is(started.Err, fault.NotFound) && rules.IsOwnPolicy(started.Item):
			d.After = newOwnPolicy(started.Item)
		default:
			failures = append(failures, started.Err)
		}
		e.drafts = append(e.drafts, d)
	}
	return fault.Join(failures...)
}

func newOwnPolicy(ref object.Ref) object.Doc {
	spec := object.Doc{"any_server": object.Doc{}, "allow_all_requests": object.Doc{}}
	if ref.Name == rules.OwnPolicyName {
		spec = object.Doc{"any_server": object.Doc{}, "rule_list": object.Doc{"rules": []any{handOnRule()}}}
	}
	return object.Doc{"metadata": object.Doc{"name": ref.Name, "namespace": ref.Namespace}, "spec": spec}
}

// startDrafts starts a draft of each object that has the rule, or may get it.
func (e *customEdit) startDrafts(ctx context.Context) error {
	var refs []object.Ref
	for _, namespace := range e.namespaces() {
		refs = append(refs, ownPolicy(namespace))
	}
	hasName := func(r rules.Rule) bool { return rules.CustomName(r.Name()) == e.rule.Name }
	for _, site := range e.Sites {
		if site.Err != nil {
			return site.Err
		}
		if err := e.rule.path.checkHost(site.Ref, site.Spec.Domains); err != nil {
			return err
		}
		if e.rule.Action == Challenge || slices.ContainsFunc(rules.InSpec(site.Ref, site.Spec, rules.Challenge), hasName) {
			refs = append(refs, site.Ref)
		}
	}
	if err := e.start(ctx, refs); err != nil {
		return err
	}
	for _, namespace := range e.namespaces() {
		e.policies[namespace] = e.draftOf(ownPolicy(namespace))
	}
	return nil
}

// matchersNamed returns the matchers of the rule with a name, in each object that has one.
func (e *customEdit) matchersNamed(name string) [][]object.Doc {
	var found [][]object.Doc
	for _, d := range e.drafts {
		entries := slices.Concat(d.entriesNamed(rules.PolicyRule.List(), name), d.entriesNamed(rules.Challenge.List(), name))
		if len(entries) > 0 {
			found = append(found, matchersOf(entries))
		}
	}
	return found
}

// completeRule gives a rule the name or the matchers that the person left out.
func (e *customEdit) completeRule() error {
	rule := &e.rule
	differs := func(present []object.Doc) bool { return !slices.EqualFunc(present, rule.matchers, sameMatchers) }
	if rule.Name == "" {
		// The same matchers get the same name, so asking twice makes one rule.
		rule.Name = unusedName(rule.stem, func(name string) bool {
			return slices.ContainsFunc(e.matchersNamed(name), differs)
		})
	}

	present := e.matchersNamed(rule.Name)
	switch {
	case len(rule.matchers) == 0 && len(present) == 0:
		return fault.New(fault.NotFound, "there is no custom rule named %q on these load balancers", rule.Name).Then("%s", errNothingToMatch.Next)
	case len(rule.matchers) == 0:
		rule.matchers = present[0]
		if slices.ContainsFunc(present, differs) {
			return fault.New(fault.Conflict, "the rules named %q match different requests on different sites", rule.Name).Then("give what to match, or fewer load balancers")
		}
	case len(present) > 0 && !differs(present[0]):
		rule.matchers = present[0] // with XC's defaults, which keeps the diff small
	}
	hasJA4 := func(matchers object.Doc) bool { return narrows("ja4_tls_fingerprint", matchers["ja4_tls_fingerprint"]) }
	if rule.Action == Challenge && slices.ContainsFunc(rule.matchers, hasJA4) {
		return errChallengeByJA4
	}
	return nil
}

// editChallenges writes the rule into a site if it challenges, and otherwise takes it out.
func (e *customEdit) editChallenges(site *waap.Site) error {
	d := e.draftOf(site.Ref)
	if d == nil {
		return nil
	}
	present, err := d.rulesOf(rules.Challenge)
	if err != nil {
		return err
	}
	for _, rule := range present {
		namesDomains := len(rule.Match.Domains) > 0 || rule.Match.HasOtherDomains()
		if namesDomains && rules.CustomName(rule.Name()) == e.rule.Name {
			return errOwnDomains(d, rule)
		}
	}

	list := rules.Challenge.List()
	if e.rule.Action == Challenge {
		if err := d.enableChallengeRules(); err != nil {
			return err
		}
		d.Warn("Only a browser can pass a challenge. Apps, API clients and crawlers that the rule matches are stopped.")
		return d.putCustom(list, e.rule, nil)
	}
	d.removeCustom(list, e.rule.Name)
	if len(d.items(list)) > 0 {
		return nil
	}
	return d.dropEmptyChallenges()
}

// errOwnDomains refuses to rewrite a rule whose domains were chosen elsewhere, which would widen it.
func errOwnDomains(d *Draft, rule rules.Rule) error {
	return fault.New(fault.Conflict, "the rule %q of %s chooses its domains in a way that this tool would not keep", rule.Name(), d.Base.Ref).
		Then("change it in the XC console, or give this rule another name")
}

// editPolicy writes the rule into a namespace's own policy, or takes it out if it challenges.
func (e *customEdit) editPolicy(ctx context.Context, namespace string) error {
	d := e.policies[namespace]
	list := rules.PolicyRule.List()
	before, err := d.policyRules()
	if err != nil {
		return err
	}
	present := filter(before, func(r rules.Rule) bool { return rules.CustomName(r.Name()) == e.rule.Name })
	for _, rule := range present {
		if rule.Match.HasOtherDomains() {
			return errOwnDomains(d, rule)
		}
	}
	if e.rule.Action == Challenge {
		d.removeCustom(list, e.rule.Name)
		return e.checkChangedRules(ctx, d, present)
	}
	if object.At[bool](d.After, "metadata", "disable") || len(d.items(list)) == 0 {
		return fault.New(fault.Conflict, "%s is disabled, or is not a list of rules", d.Base.Ref).Then("enable it or rename it in the XC console")
	}

	domains, err := e.domainsFor(namespace, present)
	if err != nil {
		return err
	}
	if err := d.putCustom(list, e.rule, domains); err != nil {
		return err
	}
	if len(domains) == 0 && len(present) == 0 {
		d.Warn("The rule names no domain, so it also applies to any other load balancer of the namespace that has or gets the policy %s.", rules.OwnPolicyName)
	}
	onSameDomains := filter(before, func(r rules.Rule) bool { return len(domains) == 0 || r.Match.MayServe(domains) })
	isNew := len(present) == 0
	d.warnOfOrder(e.rule, onSameDomains, isNew)
	return e.checkChangedRules(ctx, d, present)
}

// policyRules returns the rules of a draft of a service policy, as edited so far.
func (d *Draft) policyRules() ([]rules.Rule, error) {
	policy, err := view[waap.ServicePolicy](d)
	return rules.OfPolicy(policy), err
}

// domainsFor returns the domains that the rule is to name in a namespace, or none for any.
// It keeps those that the rule has.
func (e *customEdit) domainsFor(namespace string, present []rules.Rule) ([]string, error) {
	var domains []string
	for _, rule := range present {
		if len(rule.Match.Domains) == 0 {
			return nil, nil
		}
		domains = append(domains, rule.Match.Domains...)
	}
	if e.WholeNamespaces {
		return nil, nil
	}
	for _, site := range e.sitesIn(namespace) {
		if len(site.Spec.Domains) == 0 {
			return nil, fault.New(fault.Conflict, "%s has no domain that a rule could name", site.Ref).Then("leave it out of load_balancer")
		}
	}
	return distinct(append(domains, domainsOf(e.sitesIn(namespace))...)), nil
}

// warnOfOrder says which other custom rules decide otherwise, and which of the two comes first.
func (d *Draft) warnOfOrder(rule Custom, before []rules.Rule, isNew bool) {
	var opposed []rules.Rule
	for _, other := range before {
		if !isNew && rules.CustomName(other.Name()) == rule.Name {
			break
		}
		_, allows := other.Action.(rules.Allow)
		blocks := other.Action == rules.Block{}
		isPart := rules.CustomName(other.Name()) != other.Name()
		doesTheOpposite := (rule.Action == Allow && blocks) || (rule.Action == Deny && allows)
		if !isPart && other.Live(d.now) && doesTheOpposite {
			opposed = append(opposed, other)
		}
	}
	switch {
	case len(opposed) == 0:
	case isNew:
		d.Warn("The newest custom rule comes first, so this one decides any request that %s also matches.", quoted(opposed))
	default:
		d.Warn("The newer %s comes first, and decides any request that it matches.", quoted(opposed))
	}
}

// Enforced returns the results of some drafts as they would be if each trial rule (one that
// only logs) denied its requests.
func Enforced(drafts []*Draft) []plan.Draft {
	var all []plan.Draft
	for _, d := range drafts {
		enforced := plan.Draft{Base: d.Base, After: object.Clone(d.After)}
		entries := object.At[[]any](enforced.After["spec"], rules.PolicyRule.List()...)
		for _, change := range rules.Diff(d.Draft, d.now) {
			if change.New != nil && change.New.Action == (rules.Trial{}) {
				delete(object.At[object.Doc](entries[change.New.Index], "spec"), "log_rule_evaluation")
			}
		}
		all = append(all, enforced)
	}
	return all
}
