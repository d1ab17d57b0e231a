package edit

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// The lists of exclusions. A load balancer's older list has the name of a policy's.
var (
	InlineExclusions = List{"waf_exclusion", "waf_exclusion_inline_rules", "rules"}
	PlainExclusions  = List{"waf_exclusion_rules"}
	ExclusionLists   = []List{InlineExclusions, PlainExclusions}
)

// ListAt returns the list that a place names.
func ListAt(place waap.Place) List { return strings.Split(place.Path, ".") }

// ListsFor returns the lists that must have a rule, for all its requests to a site to get it.
func ListsFor(site *waap.Site, r Rule, now time.Time) ([]waap.Place, error) {
	lists, err := site.ListsFor(r.Scope, now)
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

// ListsWith returns a site's lists that have the named rule. There are several only if
// each has the same one, as when it was added for several routes.
func ListsWith(site *waap.Site, name string) ([]waap.Place, error) {
	for _, link := range site.Links() {
		if link.InDoubt() && (link.To.Kind == catalog.WAFExclusionPolicy || link.To.Kind == catalog.Route) {
			return nil, fault.From(link.Err).Then("%s may lead to a rule of this name, and could not be read", link.To)
		}
	}
	var places []waap.Place
	var found []waap.Exclusion
	var names []string
	for _, list := range site.ExclusionLists() {
		names = append(names, prose.Each(list.Rules, waap.Exclusion.Name)...)
		if i := position(list.Rules, name); i >= 0 {
			places, found = append(places, list.At), append(found, list.Rules[i])
		}
	}
	switch {
	case len(found) == 0:
		return nil, NoSuchRule(site.Ref, name, names)
	case slices.ContainsFunc(found[1:], func(e waap.Exclusion) bool { return !e.Adds() || !reflect.DeepEqual(e, found[0]) }):
		where := prose.Each(places, func(p waap.Place) string { return p.Path + " of " + p.String() })
		return nil, fault.New(fault.Conflict, "there is a rule named %q in %s", name, prose.List(where)).Then("remove the right one in the XC console")
	}
	return places, nil
}

// Confine returns rules that do for a site what r does, and nothing for the others
// that use the same policy. It returns none if r is such a rule.
func Confine(r Rule, site *waap.Site, policy object.Ref, others []*waap.Site, now time.Time) ([]Rule, error) {
	reached := func(r Rule) *waap.Site {
		i := slices.IndexFunc(others, func(other *waap.Site) bool {
			lists, err := other.ListsFor(r.Scope, now)
			looksThere := err != nil || slices.ContainsFunc(lists, func(list waap.Place) bool { return list.Ref == policy })
			return looksThere && competes(other, site, r.Scope)
		})
		if i < 0 {
			return nil
		}
		return others[i]
	}
	other := reached(r)
	//guard:shared-policy other == nil => true
	if other == nil {
		return nil, nil
	}
	refusal := func(other *waap.Site) error {
		return fault.New(fault.Conflict, "%s also uses %s, and would get this exclusion too", other.Ref, policy).
			Then("give an exact_value that only %s serves, or give it a policy of its own in the XC console", site.Name)
	}
	var rules []Rule
	for _, domain := range domainsIn(site, r.Scope) {
		if strings.Contains(domain, "*") {
			return nil, refusal(other)
		}
		one := r.on(domain)
		if other := reached(one); other != nil {
			return nil, refusal(other)
		}
		rules = append(rules, one)
	}
	if len(rules) == 0 {
		return nil, refusal(other)
	}
	return rules, nil
}

// competes reports whether requests in a scope may go to other rather than site. XC gives
// a domain to the load balancer that names it most closely.
func competes(other, site *waap.Site, scope waap.Scope) bool {
	if scope.Domain != "" {
		return waap.Fit(other.Spec.Domains, scope.Domain) >= max(1, waap.Fit(site.Spec.Domains, scope.Domain))
	}
	return len(other.Spec.Domains) == 0 || len(domainsIn(other, scope)) > 0
}

// domainsIn returns those of a site's domains that may be in a scope.
func domainsIn(site *waap.Site, scope waap.Scope) (domains []string) {
	for _, domain := range site.Spec.Domains {
		domain = waap.Hostname(domain)
		if scope.Overlaps(waap.Scope{Domain: domain}) && !slices.Contains(domains, domain) {
			domains = append(domains, domain)
		}
	}
	return domains
}

// KeepsPolicy refuses to edit the inline rules of a load balancer that has gained
// a policy since its list was chosen: writing them would detach it.
func (d *Draft) KeepsPolicy(l List) error {
	if slices.Equal(l, InlineExclusions) && object.At[any](d.spec(), "waf_exclusion", "waf_exclusion_policy") != nil {
		return fault.New(fault.Conflict, "%s changed while it was being read", d.Base.Ref).Then("plan again")
	}
	return nil
}
