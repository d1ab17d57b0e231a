package waap

import (
	"fmt"
	"slices"
	"time"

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

	Server         string  `json:"server_name"`
	ServerMatcher  *Marker `json:"server_name_matcher"`
	ServerSelector *Marker `json:"server_selector"`
}

// A SourceList names the clients that a policy allows or denies.
type SourceList struct {
	PrefixSets []Reference `json:"ip_prefix_set"`
	ThenAllow  *Marker     `json:"default_action_allow"`
	ThenDeny   *Marker     `json:"default_action_deny"`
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
	// Action is [Deny] where XC omits it.
	Action    string `json:"action"`
	WAF       Effect `json:"waf_action"`
	Expires   Time   `json:"expiration_timestamp"`
	Addresses struct {
		PrefixSets []Reference `json:"prefix_sets"`
	} `json:"ip_matcher"`
	Path struct {
		Regexes  []string `json:"regex_values"`
		Inverted bool     `json:"invert_matcher"`
	} `json:"path"`
	// MatchesAll reports that no matcher narrows the rule, and PathOnly that none
	// but its path does.
	MatchesAll, PathOnly bool `json:"-"`
}

// notMatchers say what a rule does. Any other member with content, known or not,
// is taken to say which requests it matches.
var notMatchers = []string{
	"action", "waf_action", "bot_action", "mum_action", "challenge_action", "log_rule_evaluation", "expiration_timestamp",
}

// UnmarshalJSON also fills what the spec says by omission.
func (s *PolicyRuleSpec) UnmarshalJSON(data []byte) error {
	var members object.Doc
	if err := object.Decode(data, &members); err != nil {
		return err
	}
	for _, name := range notMatchers {
		delete(members, name)
	}
	if slices.Contains(object.At[[]any](members, "path", "prefix_values"), "/") && !object.At[bool](members, "path", "invert_matcher") {
		delete(members, "path")
	}
	type plain PolicyRuleSpec
	*s = PolicyRuleSpec{Action: Deny, MatchesAll: hollow(members)}
	delete(members, "path")
	s.PathOnly = hollow(members)
	return object.Decode(data, (*plain)(s))
}

func hollow(v any) bool {
	doc, ok := v.(object.Doc)
	for _, member := range doc {
		if !hollow(member) {
			return false
		}
	}
	return ok || object.Unset(v)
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

// AnyServer reports whether the policy applies whatever the server's name.
func (p ServicePolicy) AnyServer() bool {
	return p.Server == "" && p.ServerMatcher == nil && p.ServerSelector == nil
}

// Otherwise returns what the policy does with a request that it does not single
// out, or "" if that depends on other objects.
func (p ServicePolicy) Otherwise(now time.Time) string {
	list := p.AllowList
	if list == nil {
		list = p.DenyList
	}
	switch {
	case p.AllowAll != nil, list != nil && list.ThenAllow != nil:
		return Allow
	case p.DenyAll != nil, list != nil && list.ThenDeny != nil:
		return Deny
	case len(p.Legacy.Rules) > 0:
		return ""
	}
	for _, rule := range p.RuleList.Rules {
		if rule.Live(now) && rule.Spec.MatchesAll {
			return rule.Spec.Action
		}
	}
	return NextPolicy
}

// A PrefixSetUse is one place where a policy refers to an ip_prefix_set.
type PrefixSetUse struct {
	Set  Reference
	Path string
}

// PrefixSets returns every such place.
func (p ServicePolicy) PrefixSets() []PrefixSetUse {
	var uses []PrefixSetUse
	add := func(sets []Reference, path string) {
		for i, set := range sets {
			uses = append(uses, PrefixSetUse{set, fmt.Sprintf("%s[%d]", path, i)})
		}
	}
	if p.AllowList != nil {
		add(p.AllowList.PrefixSets, "allow_list.ip_prefix_set")
	}
	if p.DenyList != nil {
		add(p.DenyList.PrefixSets, "deny_list.ip_prefix_set")
	}
	for i, rule := range p.RuleList.Rules {
		add(rule.Spec.Addresses.PrefixSets, fmt.Sprintf("rule_list.rules[%d].spec.ip_matcher.prefix_sets", i))
	}
	return uses
}
