package rules

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// servedDomains is the hostnames that a site answers for.
var servedDomains = &Kind{holders: siteKinds, members: []string{"domains"}, compare: compareDomains}

func compareDomains(c *comparison) {
	before, after, ok := decode[[]string](c, "domains")
	if !ok || len(before) == 0 {
		return
	}
	c.markExplained("domains")
	for _, domain := range without(before, after) {
		change := c.addChange(Stricter)
		change.say(clause{verb: "Removes the domain", what: diff.Quote(domain), link: "from", term: permanently})
		if waap.DomainFit(after, waap.Hostname(domain)) == 0 { // no wildcard takes its place
			change.addRisk(MayStopClients, "The load balancer will no longer serve %s.", diff.Quote(domain))
		}
	}
	for _, domain := range without(after, before) {
		change := c.addChange(Looser)
		change.say(clause{verb: "Adds the domain", what: diff.Quote(domain), link: "to", term: permanently})
		c.checkOwnFirewall(change, "The new domain will have no WAF.")
		change.addCheck(checkRulesCover(domain, before))
		for _, member := range settingsByDomain {
			setting := string(object.Encode(c.wholeAfter[member]))
			isNamed := func(domain string) bool { return strings.Contains(setting, strconv.Quote(domain)) }
			if slices.ContainsFunc(before, isNamed) && !isNamed(domain) {
				change.addRisk(ProtectionOff, "spec.%s names its domains, and may not apply to %s.", member, diff.Quote(domain))
			}
		}
	}
}

// settingsByDomain are the members that can stop requests to some domains only, and whose
// rules no kind reads.
var settingsByDomain = []string{"api_specification", "bot_defense", "graphql_rules", "routes"}

// checkRulesCover returns the check that a new domain is no way round the rules that stop
// requests to a site's present domains.
func checkRulesCover(domain string, present []string) func(context.Context, Tenant, *Change) {
	leavesOut := func(m Match) bool {
		if len(m.Domains)+len(m.otherDomains) == 0 || !m.MayServe(present) {
			return false
		}
		return waap.DomainFit(m.Domains, waap.Hostname(domain)) == 0
	}
	return func(ctx context.Context, t Tenant, change *Change) {
		site, err := t.After.Site(ctx, change.Object)
		var policies []waap.PolicyInForce
		if err == nil {
			policies, err = site.Policies(change.now)
		}
		if err != nil {
			change.addRisk(Unreadable, "Its rules cannot be read (%s), so they may not cover %s.", codeOf(err), diff.Quote(domain))
			return
		}
		for _, policy := range policies {
			if policy.Spec == nil && waap.MayRelaxWAF(policy.Link) { // it is not one of F5's own
				change.addRisk(Unreadable, "Service policy %s cannot be read, so it may not cover %s.", policy.To.ID(), diff.Quote(domain))
			}
			if policy.Spec != nil && leavesOut(matchOfServers(policy.Spec.Servers)) {
				change.addRisk(ProtectionOff, "Service policy %s names its domains, and may not apply to %s.", policy.To.ID(), diff.Quote(domain))
			}
		}
		var stopping []Rule
		for _, kind := range []*Kind{RateLimit, PolicyRule, Challenge, apiProtection} {
			stopping = append(stopping, kind.of(site, change.now)...)
		}
		for _, rule := range liveOnly(stopping, change.now) {
			if rule.Action.direction().Has(Stricter) && leavesOut(rule.Match) {
				change.addRisk(ProtectionOff, "Rule %s names its domains, and may not apply to %s.", diff.Quote(rule.Name()), diff.Quote(domain))
			}
		}
	}
}

// matchOfServers returns the domains that a policy is limited to.
func matchOfServers(servers waap.Servers) Match {
	m := Match{Domains: slices.Clone(servers.Names.Exact), otherDomains: servers.Names.Regexes}
	if servers.Name != "" {
		m.Domains = append(m.Domains, servers.Name)
	}
	return m
}
