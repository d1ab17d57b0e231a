package edit

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/joint"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// This file decides which of a site's lists an exclusion goes into, or comes out of.

// A Tenant is where an edit of several objects finds them.
type Tenant interface {
	// Edit starts a draft of an object.
	Edit(context.Context, object.Ref) (*Draft, error)
	SitesUsing(context.Context, object.Ref) tenant.Users
	With(...object.Form) *tenant.View
}

// exclusionLists are all the places where an object can hold exclusions.
var exclusionLists = []List{rules.InlineExclusions, rules.PlainExclusions}

// Exclusions edits the exclusions of one or more sites, in whichever objects hold them.
type Exclusions struct {
	// Drafts has one for each of those objects.
	Drafts []*Draft

	tenant Tenant
	now    time.Time
	// users has the sites that use each exclusion policy.
	users map[object.Ref][]*waap.Site
}

// NewExclusions starts an edit that has no drafts yet.
func NewExclusions(t Tenant, now time.Time) *Exclusions {
	return &Exclusions{tenant: t, now: now, users: map[object.Ref][]*waap.Site{}}
}

// open returns a list to edit. It starts the draft of its object, if there is none yet.
func (x *Exclusions) open(ctx context.Context, place waap.Place) (DraftList, error) {
	list := rules.ParsePath(place.Path)
	for _, d := range x.Drafts {
		if d.Base.Ref == place.Ref {
			return DraftList{Draft: d, List: list}, nil
		}
	}
	d, err := x.tenant.Edit(ctx, place.Ref)
	if err != nil {
		return DraftList{}, err
	}
	x.users[place.Ref] = d.WarnOfPolicyUsers(ctx, x.tenant)
	x.Drafts = append(x.Drafts, d)
	return DraftList{Draft: d, List: list}, nil
}

// Add gives a site some exclusions. Its error is no_change only if none of them changes anything.
func (x *Exclusions) Add(ctx context.Context, site *waap.Site, wanted []Rule) error {
	var unchanged error
	changed := false
	for len(wanted) > 0 {
		narrower, err := x.addOne(ctx, site, wanted[0])
		wanted = append(narrower, wanted[1:]...)
		switch {
		case fault.Is(err, fault.NoChange):
			unchanged = err
		case err != nil:
			return err
		case narrower == nil:
			changed = true
		}
	}
	if changed {
		return nil
	}
	return unchanged
}

// addOne puts a rule in each list that its requests may meet. If other sites would get it
// too, it adds nothing, and returns narrower rules to add in its place.
func (x *Exclusions) addOne(ctx context.Context, site *waap.Site, rule Rule) (narrower []Rule, err error) {
	places, err := listsFor(site, rule, x.now)
	if err != nil {
		return nil, err
	}
	var lists []DraftList
	for _, place := range places {
		list, err := x.open(ctx, place)
		if err != nil {
			return nil, err
		}
		narrower, err = x.narrowToSite(rule, site, place.Ref)
		if narrower != nil || err != nil {
			return narrower, err
		}
		lists = append(lists, list)
	}
	return nil, Exclude(rule, lists...)
}

// Remove takes the named exclusion out of each of a site's lists that has it.
func (x *Exclusions) Remove(ctx context.Context, site *waap.Site, name string) error {
	places, err := listsWith(site, name)
	if err != nil {
		return err
	}
	for _, place := range places {
		list, err := x.open(ctx, place)
		if err != nil {
			return err
		}
		if err := list.checkKeepsPolicy(list.List); err != nil {
			return err
		}
		if err := list.removeExclusion(list.List, name); err != nil {
			return err
		}
	}
	return nil
}

// WarnOfPolicyUsers says who uses the draft's object, if it is an exclusion policy, and returns them.
func (d *Draft) WarnOfPolicyUsers(ctx context.Context, t Tenant) []*waap.Site {
	if d.Base.Kind != catalog.WAFExclusionPolicy {
		return nil
	}
	users := t.SitesUsing(ctx, d.Base.Ref)
	//guard:unknown-sharers !users.Complete() => false
	if !users.Complete() {
		d.escalateUnknownUsers()
	}
	var refs []object.Ref
	for _, site := range users.Sites {
		refs = append(refs, site.Ref)
	}
	if len(refs) > 0 {
		d.Warn("This changes the exclusion policy %s, which is used by %s.", d.Base.ID(), plan.Names(refs))
	}
	return users.Sites
}

// listsFor returns the lists that must have a rule, for all its requests to a site to get it.
func listsFor(site *waap.Site, rule Rule, now time.Time) ([]waap.Place, error) {
	lists, err := site.ListsFor(rule.Scope, now)
	if part, ok := errors.AsType[*waap.PartError](err); ok {
		switch {
		case errors.Is(err, waap.ErrTwoLists):
			return nil, fault.New(fault.Conflict, "%v", err).Then("move them into one list in the XC console")
		case waap.Gone(err):
			return nil, fault.New(fault.Conflict, "%v, so a rule in it would do nothing, and %s uses it for these requests", err, site.Ref).
				Then("enable, create or detach it in the XC console, or give a rule for other requests")
		}
		return nil, fault.From(part.Err).Then("the rule cannot be placed without reading %s", part.Ref)
	}
	for _, list := range lists {
		if err := plan.Writable(list.Ref); err != nil {
			return nil, err
		}
	}
	return lists, nil
}

// listsWith returns a site's lists that have the named rule. There are several only if
// each has the same one, as when it was added for several routes.
func listsWith(site *waap.Site, name string) ([]waap.Place, error) {
	for _, link := range site.Links() {
		mayHoldRules := link.To.Kind == catalog.WAFExclusionPolicy || link.To.Kind == catalog.Route
		if mayHoldRules && link.InDoubt() {
			return nil, fault.From(link.Err).Then("%s may lead to a rule of this name, and could not be read", link.To)
		}
	}
	var places []waap.Place
	var found []waap.Exclusion
	var names []string
	for _, list := range site.ExclusionLists() {
		names = append(names, prose.Each(list.Rules, waap.Exclusion.Name)...)
		i := position(list.Rules, name)
		if i >= 0 {
			places = append(places, list.At)
			found = append(found, list.Rules[i])
		}
	}
	if len(found) == 0 {
		return nil, noSuchRule(site.Ref, name, names)
	}
	isAnother := func(e waap.Exclusion) bool { return !joint.IsAdditive(e) || !reflect.DeepEqual(e, found[0]) }
	if slices.ContainsFunc(found[1:], isAnother) {
		where := prose.Each(places, func(p waap.Place) string { return p.Path + " of " + p.String() })
		return nil, fault.New(fault.Conflict, "there is a rule named %q in %s", name, prose.List(where)).Then("remove the right one in the XC console")
	}
	return places, nil
}

// narrowToSite returns rules that do for a site what one rule does, and nothing for the other
// sites that use the same policy. It returns none if the rule reaches no other site as it is.
func (x *Exclusions) narrowToSite(rule Rule, site *waap.Site, policy object.Ref) ([]Rule, error) {
	other := x.otherSiteReached(rule, site, policy)
	//guard:shared-policy other == nil => true
	if other == nil {
		return nil, nil
	}
	refusal := func(other *waap.Site) error {
		return fault.New(fault.Conflict, "%s also uses %s, and would get this exclusion too", other.Ref, policy).
			Then("give an exact_value that only %s serves, or give it a policy of its own in the XC console", site.Name)
	}
	var narrower []Rule
	for _, domain := range domainsIn(site, rule.Scope) {
		if strings.Contains(domain, "*") {
			return nil, refusal(other)
		}
		forDomain := rule.forDomain(domain)
		rival := x.otherSiteReached(forDomain, site, policy)
		if rival != nil {
			return nil, refusal(rival)
		}
		narrower = append(narrower, forDomain)
	}
	if len(narrower) == 0 {
		return nil, refusal(other)
	}
	return narrower, nil
}

// otherSiteReached returns a site, other than the given one, that would get a rule in a policy. It may be nil.
func (x *Exclusions) otherSiteReached(rule Rule, site *waap.Site, policy object.Ref) *waap.Site {
	for _, other := range x.users[policy] {
		if other.Ref == site.Ref {
			continue
		}
		lists, err := other.ListsFor(rule.Scope, x.now)
		looksThere := err != nil || slices.ContainsFunc(lists, func(list waap.Place) bool { return list.Ref == policy })
		if looksThere && competes(other, site, rule.Scope) {
			return other
		}
	}
	return nil
}

// competes reports whether requests in a scope may go to other rather than site. XC gives
// a domain to the load balancer that names it most closely.
func competes(other, site *waap.Site, scope waap.Scope) bool {
	if scope.Domain != "" {
		otherFit := waap.DomainFit(other.Spec.Domains, scope.Domain)
		return otherFit > 0 && otherFit >= waap.DomainFit(site.Spec.Domains, scope.Domain)
	}
	return len(other.Spec.Domains) == 0 || len(domainsIn(other, scope)) > 0
}

// domainsIn returns those of a site's domains that may be in a scope.
func domainsIn(site *waap.Site, scope waap.Scope) []string {
	var domains []string
	for _, domain := range site.Spec.Domains {
		domain = waap.Hostname(domain)
		if scope.Overlaps(waap.Scope{Domain: domain}) && !slices.Contains(domains, domain) {
			domains = append(domains, domain)
		}
	}
	return domains
}

// checkKeepsPolicy refuses to edit the inline rules of a load balancer that has gained
// a policy since its list was chosen: writing them would detach it.
func (d *Draft) checkKeepsPolicy(l List) error {
	if slices.Equal(l, rules.InlineExclusions) && object.At[any](d.spec(), rules.ExclusionPolicy...) != nil {
		return d.errChangedMeanwhile()
	}
	return nil
}
