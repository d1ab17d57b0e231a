package waap

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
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

	// Algorithm is hidden from F5's documents.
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
	return present(named, s.Selector.server(), s.Port.condition())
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

// rules returns one for the clients in the list, and one for all others.
func (l *SourceList) rules(c *compiler, path, verb string) []*rule[action] {
	members := present(
		l.Prefixes.condition(), l.ASNs.condition(), fromCountries(l.Countries), Fingerprints{Exact: l.JA3, Classes: l.JA3Classes}.ja3(),
		c.inSets(path+".ip_prefix_set", catalog.IPPrefixSet, l.PrefixSets), c.inSets(path+".asn_set", ASNSet, l.ASNSets),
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

func (c *compiler) always(path, verb string) *rule[action] {
	return &rule[action]{at: c.place(path, ""), then: action{verb: verb}}
}

// A policy is a service policy, compiled. Every form of one is a list of rules.
type policy struct {
	spec   *ServicePolicy
	serves conditions
	rules  []*rule[action]
	// legacy names the objects that hold its rules, if it has none of its own.
	legacy []key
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
			if r, path := &p.RuleList.Rules[i], item("rule_list.rules", i); !r.Metadata.Disable {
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

// A PolicyRule is one entry of a policy's rule list, which applies first match only.
type PolicyRule struct {
	Rule
	Spec PolicyRuleSpec `json:"spec"`
}

// Live reports whether the rule applies to requests. Its expiry is in its spec.
func (r PolicyRule) Live(now time.Time) bool {
	return Rule{Metadata: r.Metadata, Expires: r.Spec.Expires}.Live(now)
}

// PolicyRuleSpec is the spec of a rule, in a list or in a service_policy_rule.
type PolicyRuleSpec struct {
	Matchers
	// Action is [Deny] where XC omits it.
	Action  string      `json:"action"`
	GoTo    []Reference `json:"goto_policy"`
	Expires Time        `json:"expiration_timestamp"`
	// LogOnly rules note a match, and XC goes on to the next rule.
	LogOnly bool   `json:"log_rule_evaluation"`
	WAF     Effect `json:"waf_action"`
	Bots    struct {
		Skip *Marker `json:"bot_skip_processing"`
	} `json:"bot_action"`
	Users struct {
		Skip *Marker `json:"skip_processing"`
	} `json:"mum_action"`

	// opaque is what it takes to judge the members that the model does not read.
	opaque Facts
}

// understood are the members of a rule that the model reads, or that neither match nor
// decide. Any other with content is taken to narrow the rule, in a way that is unknown.
var understood = strings.Fields(`action goto_policy expiration_timestamp log_rule_evaluation waf_action bot_action mum_action
	challenge_action origin_server_subsets_action http_method path domain_matcher port_matcher body_matcher headers query_params
	cookie_matchers arg_matchers jwt_claims ip_prefix_list ip_matcher asn_list asn_matcher client_selector ip_threat_category_list
	tls_fingerprint_matcher ja4_tls_fingerprint user_identity_matcher`)

// UnmarshalJSON also fills what the spec says by omission.
func (s *PolicyRuleSpec) UnmarshalJSON(data []byte) error {
	var members object.Doc
	if err := object.Decode(data, &members); err != nil {
		return err
	}
	*s = PolicyRuleSpec{}
	for name, member := range members {
		switch {
		case slices.Contains(understood, name), hollow(member):
		case strings.Contains(name, "api_group_matcher"):
			s.opaque |= FactAPIGroup
		default:
			s.opaque |= FactUndocumented
		}
	}
	type plain PolicyRuleSpec
	err := object.Decode(data, (*plain)(s))
	s.Action = cmp.Or(s.Action, Deny)
	return err
}

// hollow reports whether a member says nothing, or only "any" and "none".
func hollow(v any) bool {
	doc, ok := v.(object.Doc)
	for name, member := range doc {
		if !hollow(member) || (name == "intra_segment" && member != nil) {
			return false
		}
	}
	return ok || object.Unset(v)
}

func (s *PolicyRuleSpec) compile(c *compiler) any { return s.rule(c, c.place("", c.Name), "") }

func (s *PolicyRuleSpec) rule(c *compiler, at Place, path string) *rule[action] {
	r := &rule[action]{
		when: s.conditions(c, path), expires: s.Expires.Time, at: at,
		then: action{verb: cmp.Or(s.Action, Deny), logOnly: s.LogOnly, waf: s.WAF},
	}
	if s.opaque != 0 {
		r.when = append(r.when, lacking(s.opaque))
	}
	if len(s.GoTo) > 0 {
		r.then.goTo = s.GoTo[0]
	}
	if s.Bots.Skip != nil {
		r.then.skips = append(r.then.skips, BotDefense)
	}
	if s.Users.Skip != nil {
		r.then.skips = append(r.then.skips, MaliciousUsers)
	}
	return r
}

// Form names the member that the policy sets.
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

// Otherwise returns what the policy does with a request that it does not single
// out, or "" if that depends on other objects.
func (p ServicePolicy) Otherwise(now time.Time) string {
	compiled, _ := p.compile(&compiler{}).(*policy)
	if len(compiled.legacy) > 0 {
		return ""
	}
	anyRequest := onNoSite(Request{}, now)
	for _, r := range compiled.rules {
		if !r.then.logOnly && r.matches(anyRequest) == yes {
			return r.then.verb
		}
	}
	return NextPolicy
}
