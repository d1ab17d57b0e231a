package gen

import (
	"errors"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// amendment corrects one protobuf message where the OpenAPI files say less
// than XC does.
type amendment struct {
	message string
	apply   func(*data.Node) error
}

// amendments is everything in the catalog that does not come from the OpenAPI
// files. The hidden members are in the protobuf types that F5 publishes with
// its Terraform provider, or in responses of real tenants.
func amendments() []amendment {
	const (
		balancer   = "views.http_loadbalancer.ReplaceSpecType"
		prefixSet  = "ip_prefix_set.ReplaceSpecType"
		policy     = "service_policy.ReplaceSpecType"
		client     = "views.common_waf.SimpleClientSrcRule"
		policyRule = "service_policy_rule.GlobalSpecType"
		signature  = "policy.AppFirewallSignatureContext"
	)
	var (
		marker     = &data.Node{Ref: "Empty"}
		opaque     = &data.Node{Type: data.Map}
		emptyList  = list(opaque, data.Rules{Max: new(int64(0))})
		exclusions = list(&data.Node{Ref: "policy.SimpleWafExclusionRule"}, data.Rules{Max: new(int64(256)), UniqueNames: true})
		prefixes   = data.Rules{Max: new(int64(1024)), Unique: true}
		ipv6Few    = data.Rules{Max: new(int64(128)), Unique: true}
		ipv6Entry  = &data.Node{Type: data.Object, Required: []string{"ipv6_prefix"}, Members: map[string]*data.Node{
			"ipv6_prefix": text("ipv6_prefix"),
			"description": {Type: data.String, Rules: data.Rules{MaxBytes: 64}},
		}}
	)
	return []amendment{
		// Members that the files hide, but that XC accepts and returns.
		{balancer, hidden("waf_exclusion_rules", exclusions)},
		{prefixSet, hidden("ipv6_prefixes", list(ipv6Entry, prefixes))},
		{prefixSet, hidden("prefix", list(text("ipv4_prefix"), prefixes))},
		{prefixSet, hidden("ipv6_prefix", list(text("ipv6_prefix"), prefixes))},
		{"policy.PrefixMatchList", hidden("ipv6_prefixes", list(text("ipv6_prefix"), ipv6Few))},
		{"views.PrefixStringListType", hidden("ipv6_prefixes", list(text("ipv6_prefix"), ipv6Few))},
		{policy, hidden("algo", &data.Node{Type: data.String, Enum: []string{"FIRST_MATCH", "DENY_OVERRIDES", "ALLOW_OVERRIDES"}})},
		{"MessageMetaType", hidden("disable", &data.Node{Type: data.Boolean})},

		// Hidden members that real exports carry. Only their unset value is
		// known to be harmless, so only that is accepted.
		{policy, hiddenAll(emptyList, "rules", "simple_rules")},
		{policy, hidden("port_matcher", marker)},
		{policyRule, hidden("challenge_action", &data.Node{Type: data.String, Enum: []string{"DEFAULT_CHALLENGE"}})},
		{policyRule, hiddenAll(emptyList, "additional_api_group_matchers", "forwarding_class", "goto_policy", "rate_limiter", "scheme")},
		{policyRule, hiddenAll(marker, "client_role", "l4_dest_matcher", "malicious_user_mitigation_bypass",
			"origin_server_subsets_action", "server_selector", "url_matcher", "virtual_host_matcher")},
		{"healthcheck.CreateSpecType", hidden("jitter", &data.Node{Type: data.Integer, Rules: data.Rules{Max: new(int64(0))}})},

		// Hidden members of a oneof group, which must go when a sibling is set.
		{balancer, hiddenBeside("disable_rate_limit", "api_rate_limit_legacy", opaque)},
		{balancer, hiddenBeside("disable_api_definition", "api_definition", opaque)},
		{balancer, hiddenBeside("disable_api_definition", "api_definitions", opaque)},
		{balancer, hiddenBeside("l7_ddos_action_default", "l7_ddos_action_none", marker)},
		{"views.http_loadbalancer.L7DDoSProtectionSettings", hiddenBeside("mitigation_block", "mitigation_none", marker)},
		{"app_firewall.ReplaceSpecType", hiddenBeside("blocking", "use_loadbalancer_setting", marker)},

		// The files cannot mark a $ref or a group as required.
		{"policy.SimpleWafExclusionRule", required("metadata")},
		{client, required("metadata", "ip_prefix")},
		{"service_policy.Rule", required("metadata", "spec")},
		{"views.rate_limiter_policy.RateLimiterRule", required("metadata", "spec")},
		{policyRule, required("waf_action")},
		{policy, required("rule_list")},

		// Marked as required, though XC does without them.
		{"app_firewall.DetectionSetting", optional("violations_view")}, // XC then uses its defaults
		{client, optional("actions")},                                  // a blocked client has none
		{signature, optional("signature_id")},                          // absent means 0

		// Only the prose gives the real range; 0 stands for every signature.
		{signature, limited("signature_id", data.Rules{Ranges: [][2]int64{{0, 0}, {200000001, 299999999}}})},
	}
}

func text(format string) *data.Node {
	return &data.Node{Type: data.String, Rules: data.Rules{Format: format}}
}

func list(item *data.Node, rules data.Rules) *data.Node {
	return &data.Node{Type: data.List, Item: item, Rules: rules}
}

func hidden(name string, member *data.Node) func(*data.Node) error {
	return func(n *data.Node) error {
		if n.Members[name] != nil {
			return fmt.Errorf("%s is no longer hidden; drop its amendment", name)
		}
		n.Members[name] = member
		return nil
	}
}

func hiddenAll(member *data.Node, names ...string) func(*data.Node) error {
	return func(n *data.Node) (err error) {
		for _, name := range names {
			err = errors.Join(err, hidden(name, member)(n))
		}
		return err
	}
}

func hiddenBeside(sibling, name string, member *data.Node) func(*data.Node) error {
	return func(n *data.Node) error {
		group := groupOf(n, sibling)
		if group == "" {
			return fmt.Errorf("the group of %s is gone", sibling)
		}
		n.OneOf[group] = append(n.OneOf[group], name)
		return hidden(name, member)(n)
	}
}

// required demands each member or, for one in a oneof group, any of its group.
func required(names ...string) func(*data.Node) error {
	return edit(names, func(n *data.Node, name string) {
		if group := groupOf(n, name); group != "" {
			name = group
		}
		n.Required = append(n.Required, name)
	})
}

func optional(names ...string) func(*data.Node) error {
	return edit(names, func(n *data.Node, name string) {
		n.Required = slices.DeleteFunc(n.Required, func(r string) bool { return r == name })
	})
}

func limited(name string, rules data.Rules) func(*data.Node) error {
	return edit([]string{name}, func(n *data.Node, name string) { n.Members[name].Rules = rules })
}

// edit changes published members, and fails if one of them is gone.
func edit(names []string, change func(n *data.Node, name string)) func(*data.Node) error {
	return func(n *data.Node) error {
		for _, name := range names {
			if n.Members[name] == nil {
				return fmt.Errorf("%s is gone", name)
			}
			change(n, name)
		}
		return nil
	}
}
