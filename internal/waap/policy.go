package waap

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// What a service policy does with a request.
const (
	Allow      = "ALLOW"
	Deny       = "DENY"
	NextPolicy = "NEXT_POLICY"
)

// PolicyChoice is the part of a load balancer's spec that picks its service
// policies: its own, none, or else those of its namespace.
type PolicyChoice struct {
	OwnPolicies *struct {
		Policies []Reference `json:"policies"`
	} `json:"active_service_policies"`
	NoPolicies *Marker `json:"no_service_policies"`
}

// InheritsPolicies reports whether the namespace's active policies apply.
func (c PolicyChoice) InheritsPolicies() bool { return c.OwnPolicies == nil && c.NoPolicies == nil }

// Own returns the policies that the load balancer lists itself.
func (c PolicyChoice) Own() []Reference {
	if c.OwnPolicies == nil {
		return nil
	}
	return c.OwnPolicies.Policies
}

// ServicePolicy is the spec of a service_policy. It sets one of its first six members.
type ServicePolicy struct {
	AllowAll  *Marker     `json:"allow_all_requests"`
	DenyAll   *Marker     `json:"deny_all_requests"`
	AllowList *SourceList `json:"allow_list"`
	DenyList  *SourceList `json:"deny_list"`
	RuleList  struct {
		Rules []PolicyRule `json:"rules"`
	} `json:"rule_list"`
	// Legacy refers to objects of kind service_policy_rule.
	Legacy struct {
		Rules []Reference `json:"rules"`
	} `json:"legacy_rule_list"`

	// Algorithm sets the order in which rules are tried, such as DENY_OVERRIDES. It is missing from F5's documents.
	Algorithm string `json:"algo"`
	Servers
}

// Servers says which load balancers and ports a policy applies to.
type Servers struct {
	Name     string   `json:"server_name"`
	Names    Texts    `json:"server_name_matcher"`
	Selector Selector `json:"server_selector"`
	Port     Ports    `json:"port_matcher"`
}

// conditions tries a name against both the request's host and XC's name for the site.
func (s Servers) conditions() conditions {
	names := s.Names
	if s.Name != "" {
		names = Texts{Exact: []string{s.Name}}
	}
	var named condition
	if !names.empty() {
		named = conditions{names.of((*query).domain), names.ofVirtualHost()}.any
	}
	return nonEmpty(named, s.Selector.server(), s.Port.condition())
}

// ofVirtualHost matches XC's own name for the site. F5 does not publish that of a CDN load
// balancer, so only a list of hostnames is known not to match it.
func (t Texts) ofVirtualHost() condition {
	fits := t.compile()
	isGenerated := func(name string) bool { return strings.HasPrefix(name, "ves-io-") }
	mayNameCDN := len(t.Regexes) > 0 || slices.ContainsFunc(t.Exact, isGenerated)
	return func(q *query) truth {
		switch {
		case q.site.Kind != catalog.CDNLoadBalancer:
			return fits(VirtualHostPrefix + q.site.Name)
		case mayNameCDN:
			return unknown(FactUndocumented)
		}
		return no
	}
}

// A SourceList names the clients that a policy allows or denies: those that match any
// of its members.
type SourceList struct {
	Prefixes   Prefixes    `json:"prefix_list"`
	PrefixSets []Reference `json:"ip_prefix_set"`
	ASNs       ASNumbers   `json:"asn_list"`
	ASNSets    []Reference `json:"asn_set"`
	Countries  []string    `json:"country_list"`
	JA3        []string    `json:"tls_fingerprint_values"`
	JA3Classes []string    `json:"tls_fingerprint_classes"`
	ThenAllow  *Marker     `json:"default_action_allow"`
	ThenDeny   *Marker     `json:"default_action_deny"`
}

// rules returns a rule for the clients in the list and, if the list has a default action, one for all others.
func (l *SourceList) rules(c *compiler, path, verb string) []*rule[action] {
	members := nonEmpty(
		l.Prefixes.condition(),
		l.ASNs.condition(),
		fromCountries(l.Countries),
		Fingerprints{Exact: l.JA3, Classes: l.JA3Classes}.ja3(),
		c.inSets(path+".ip_prefix_set", catalog.IPPrefixSet, l.PrefixSets),
		c.inSets(path+".asn_set", ASNSet, l.ASNSets),
	)
	rules := []*rule[action]{{when: conditions{members.any}, at: c.place(path, ""), then: action{verb: verb}}}
	switch {
	case l.ThenAllow != nil:
		return append(rules, c.always(path+".default_action_allow", Allow))
	case l.ThenDeny != nil:
		return append(rules, c.always(path+".default_action_deny", Deny))
	}
	return rules
}

// always returns a rule that matches every request.
func (c *compiler) always(path, verb string) *rule[action] {
	return &rule[action]{at: c.place(path, ""), then: action{verb: verb}}
}

// A policy is a service policy, compiled. Every form of one is a list of rules.
type policy struct {
	spec   *ServicePolicy
	serves conditions
	rules  []*rule[action]
	// legacy names the objects that hold its rules, if it has none of its own.
	legacy []partKey
}

func (p *ServicePolicy) compile(c *compiler) any {
	compiled := &policy{spec: p, serves: p.conditions()}
	switch {
	case p.AllowAll != nil:
		compiled.rules = []*rule[action]{c.always("allow_all_requests", Allow)}
	case p.DenyAll != nil:
		compiled.rules = []*rule[action]{c.always("deny_all_requests", Deny)}
	case p.AllowList != nil:
		compiled.rules = p.AllowList.rules(c, "allow_list", Allow)
	case p.DenyList != nil:
		compiled.rules = p.DenyList.rules(c, "deny_list", Deny)
	default:
		for i, link := range p.Legacy.Rules {
			compiled.legacy = append(compiled.legacy, c.refer(item("legacy_rule_list.rules", i), catalog.ServicePolicyRule, link))
		}
		for i := range p.RuleList.Rules {
			r := &p.RuleList.Rules[i]
			path := item("rule_list.rules", i)
			if !r.Metadata.Disable {
				compiled.rules = append(compiled.rules, r.Spec.rule(c, c.place(path, r.Name()), path+".spec"))
			}
		}
		compiled.rules = p.ordered(compiled.rules)
	}
	return compiled
}

// goesFirst returns the action whose rules are tried before all others, if any.
func (p *ServicePolicy) goesFirst() string {
	if verb, overrides := strings.CutSuffix(p.Algorithm, "_OVERRIDES"); overrides {
		return verb
	}
	return ""
}

// ordered puts rules in the order in which XC tries them.
func (p *ServicePolicy) ordered(rules []*rule[action]) []*rule[action] {
	var first, rest []*rule[action]
	for _, r := range rules {
		if r.then.verb == p.goesFirst() {
			first = append(first, r)
		} else {
			rest = append(rest, r)
		}
	}
	return append(first, rest...)
}

// Form names the member that holds the policy's rules, such as deny_list.
func (p ServicePolicy) Form() string {
	switch {
	case p.AllowAll != nil:
		return "allow_all_requests"
	case p.DenyAll != nil:
		return "deny_all_requests"
	case p.AllowList != nil:
		return "allow_list"
	case p.DenyList != nil:
		return "deny_list"
	case len(p.Legacy.Rules) > 0:
		return "legacy_rule_list"
	}
	return "rule_list"
}

// Otherwise returns what the policy does with a request that none of its specific rules
// matches, or "" if that depends on other objects.
func (p ServicePolicy) Otherwise(now time.Time) string {
	compiled, _ := p.compile(&compiler{}).(*policy)
	if len(compiled.legacy) > 0 {
		return ""
	}
	anyRequest := queryWithoutSite(Request{}, now)
	for _, r := range compiled.rules {
		if !r.then.logOnly && r.matches(anyRequest) == yes {
			return r.then.verb
		}
	}
	return NextPolicy
}
