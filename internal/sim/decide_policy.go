package sim

import (
	"cmp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// policyRule is a rule of a service policy, or what stands for one in a policy without rules.
type policyRule struct {
	name string
	spec Doc
}

func (r policyRule) action() string { return cmp.Or(at[string](r.spec, "action"), "DENY") }

func (x *exchange) activePolicies() []*object {
	switch {
	case has(x.lb.spec, "no_service_policies"):
		return nil
	case has(x.lb.spec, "active_service_policies"):
		return x.followAll(x.lb, catalog.ServicePolicy, at[any](x.lb.spec, "active_service_policies", "policies"))
	}
	var refs []any
	for _, ref := range x.tenant.in(x.lb.namespace).activePolicies {
		refs = append(refs, ref)
	}
	return x.followAll(x.lb, catalog.ServicePolicy, refs)
}

// servicePolicies runs the policies in force. If there are none, a request passes.
// Otherwise a request that no policy decides is denied.
func (x *exchange) servicePolicies() (verdict Hit, logOnly []Hit) {
	policies := x.activePolicies()
	if len(policies) == 0 {
		return Hit{Control: ServicePolicies, Result: "default_allow"}, nil
	}
	for i := 0; i < len(policies); i++ {
		policy := policies[i]
		for _, rule := range x.matchingRules(policy) {
			hit := Hit{Control: ServicePolicies, Result: strings.ToLower(rule.action()), Namespace: policy.namespace, Policy: policy.name, Rule: rule.name}
			if at[bool](rule.spec, "log_rule_evaluation") {
				logOnly = append(logOnly, hit)
				continue
			}
			if rule.action() == "ALLOW" || !x.assume.OnlyAllowSkipsStages {
				x.applySkips(rule.spec)
			}
			switch rule.action() {
			case "ALLOW", "DENY":
				return hit, logOnly
			case "NEXT_POLICY_SET":
				hit.Result = "allow"
				return hit, logOnly
			case "LAST_POLICY":
				i = max(i, len(policies)-2) // the loop's i++ then reaches the last
			case "GOTO_POLICY": // only forwards; the loop's i++ then reaches the target
				for _, target := range x.followAll(policy, catalog.ServicePolicy, rule.spec["goto_policy"]) {
					i += max(slices.Index(policies[i+1:], target), 0)
				}
			}
			break // the first rule that acts ends its policy
		}
	}
	return Hit{Control: ServicePolicies, Result: "default_deny"}, logOnly
}

// applySkips records the later stages and the detections that a policy rule turns off.
func (x *exchange) applySkips(spec Doc) {
	if has(spec, "waf_action", "waf_skip_processing") {
		x.skips["WAF"] = true
	}
	if has(spec, "mum_action", "skip_processing") {
		x.skips[maliciousUserStage] = true
	}
	if control := at[Doc](spec, "waf_action", "app_firewall_detection_control"); control != nil {
		x.detectionControls = append(x.detectionControls, control)
	}
}

// matchingRules returns the policy's rules that match, in order. If the policy's algo is
// ALLOW_OVERRIDES or DENY_OVERRIDES, the rules with that action come first.
func (x *exchange) matchingRules(policy *object) []policyRule {
	only := func(name, action string) []policyRule { return []policyRule{{name, Doc{"action": action}}} }
	spec := policy.spec
	switch {
	case !x.appliesToServer(spec):
		return nil
	case has(spec, "allow_all_requests"):
		return only("allow-all", "ALLOW")
	case has(spec, "deny_all_requests"):
		return only("deny-all", "DENY")
	case x.isListed(policy, spec["allow_list"]):
		return only("allow-list", "ALLOW")
	case x.isListed(policy, spec["deny_list"]):
		return only("deny-list", "DENY")
	case has(spec, "allow_list", "default_action_allow"), has(spec, "deny_list", "default_action_allow"):
		return only("default-action", "ALLOW")
	case has(spec, "allow_list", "default_action_deny"), has(spec, "deny_list", "default_action_deny"):
		return only("default-action", "DENY")
	}
	rules := slices.Clone(at[[]any](policy.spec, "rule_list", "rules"))
	owners := slices.Repeat([]*object{policy}, len(rules)) // a rule's references default to its owner's namespace
	for _, o := range x.followAll(policy, "service_policy_rule", at[any](policy.spec, "legacy_rule_list", "rules")) {
		rules = append(rules, Doc{"metadata": o.metadata, "spec": o.spec})
		owners = append(owners, o)
	}
	var overriding, rest []policyRule
	for i, raw := range rules {
		rule := policyRule{name: nameOf(raw), spec: at[Doc](raw, "spec")}
		switch {
		case !x.inForce(raw) || !x.allHold(owners[i], rule.spec):
		case at[string](policy.spec, "algo") == rule.action()+"_OVERRIDES":
			overriding = append(overriding, rule)
		default:
			rest = append(rest, rule)
		}
	}
	return slices.Concat(overriding, rest)
}

// appliesToServer reports whether a policy's choice of servers includes this load balancer.
func (x *exchange) appliesToServer(spec Doc) bool {
	names := []string{x.host, virtualHostPrefix + x.lb.name}
	switch {
	case hasCriteria(spec["server_name"]):
		return slices.Contains(names, at[string](spec, "server_name"))
	case hasCriteria(spec["server_name_matcher"]):
		return x.fitsAny(spec["server_name_matcher"], names)
	case hasCriteria(spec["server_selector"]):
		return selects(spec["server_selector"], at[Doc](x.lb.metadata, "labels"))
	}
	return true
}

// isListed reports whether any member of an allow_list or a deny_list matches.
func (x *exchange) isListed(policy *object, list any) bool {
	return x.clientInPrefixes(values(list, "prefix_list.prefixes")) || x.clientInPrefixes(values(list, "prefix_list.ipv6_prefixes")) ||
		x.inPrefixSets(policy, at[any](list, "ip_prefix_set")) ||
		x.inAS(values(list, "asn_list.as_numbers")) || x.inASSets(policy, at[any](list, "asn_set")) ||
		x.inCountry(values(list, "country_list")) ||
		slices.Contains(values(list, "tls_fingerprint_values"), x.JA3) || overlap(values(list, "tls_fingerprint_classes"), x.TLSClasses)
}
