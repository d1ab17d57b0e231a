package waap

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A PolicyRule is one entry of a policy's rule list, of which only the first that matches applies.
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

	// unreadNeeds is the facts needed to judge the matchers that the model does not read. It is zero if there are none.
	unreadNeeds Facts
}

// understoodMembers are the members of a rule that the model reads, or that neither match nor
// decide. Any other with content is taken to narrow the rule, in a way that is unknown.
var understoodMembers = strings.Fields(`action goto_policy expiration_timestamp log_rule_evaluation waf_action bot_action mum_action
	challenge_action origin_server_subsets_action http_method path domain_matcher port_matcher body_matcher headers query_params
	cookie_matchers arg_matchers jwt_claims ip_prefix_list ip_matcher asn_list asn_matcher client_selector ip_threat_category_list
	tls_fingerprint_matcher ja4_tls_fingerprint user_identity_matcher`)

// UnmarshalJSON also sets the default action, and records whether the rule has matchers that the model does not read.
func (s *PolicyRuleSpec) UnmarshalJSON(data []byte) error {
	var members object.Doc
	if err := object.Decode(data, &members); err != nil {
		return err
	}
	*s = PolicyRuleSpec{}
	for name, member := range members {
		switch {
		case slices.Contains(understoodMembers, name), saysNothing(member):
		case strings.Contains(name, "api_group_matcher"):
			s.unreadNeeds |= FactAPIGroup
		default:
			s.unreadNeeds |= FactUndocumented
		}
	}
	type plain PolicyRuleSpec
	err := object.Decode(data, (*plain)(s))
	s.Action = cmp.Or(s.Action, Deny)
	return err
}

// saysNothing reports whether a member is unset, or holds only markers such as any_client that
// leave a rule as wide as it was.
func saysNothing(v any) bool {
	doc, isObject := v.(object.Doc)
	if !isObject {
		return object.Unset(v)
	}
	for name, member := range doc {
		// Of the markers in a matcher, only this one narrows a rule.
		if !saysNothing(member) || (name == "intra_segment" && member != nil) {
			return false
		}
	}
	return true
}

func (s *PolicyRuleSpec) compile(c *compiler) any { return s.rule(c, c.place("", c.Name), "") }

func (s *PolicyRuleSpec) rule(c *compiler, at Place, path string) *rule[action] {
	r := &rule[action]{
		when: s.conditions(c, path), expires: s.Expires.Time, at: at,
		then: action{verb: cmp.Or(s.Action, Deny), logOnly: s.LogOnly, waf: s.WAF},
	}
	if s.unreadNeeds != 0 {
		r.when = append(r.when, needing(s.unreadNeeds))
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
