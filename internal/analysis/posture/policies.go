package posture

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A policy is a service policy that is in force.
type policy struct {
	// from is where it was chosen.
	from Evidence
	ref  object.Ref
	spec waap.ServicePolicy
	// relaxing are its live rules that let requests on with less of the WAF.
	relaxing []policyRule
}

type policyRule struct {
	// at is the rule's waf_action.
	at   Evidence
	name string
	spec waap.PolicyRuleSpec
}

func (s *subject) resolvePolicies() {
	for i, ref := range s.spec.Own() {
		s.addPolicy(s.at(item("active_service_policies.policies", i)), ref.Resolve(catalog.ServicePolicy, s.Namespace))
	}
	if s.spec.InheritsPolicies() {
		from, active := s.at("service_policies_from_namespace"), s.activePolicies()
		if active.err != nil {
			s.unread = append(s.unread, spotf(from, "the namespace's active service policies could not be read (%s)", fault.From(active.err).Brief()))
		}
		for _, o := range active.objects {
			s.addPolicy(from, o.Ref)
		}
	}
}

func (s *subject) activePolicies() list {
	return s.list(Need{Kind: ActivePolicies, Namespace: s.Namespace})
}

func (s *subject) addPolicy(from Evidence, ref object.Ref) {
	spec, err := followPolicy[waap.ServicePolicy](s, from, ref)
	if err != nil {
		return
	}
	p := policy{from: from, ref: ref, spec: spec}
	for i, rule := range spec.RuleList.Rules {
		if rule.Live(s.now) && relaxes(rule.Spec) {
			p.relaxing = append(p.relaxing, policyRule{Evidence{ref, item("rule_list.rules", i) + ".spec.waf_action"}, rule.Name(), rule.Spec})
		}
	}
	for i, link := range spec.Legacy.Rules {
		to := link.Resolve(catalog.ServicePolicyRule, ref.Namespace)
		rule, _ := followPolicy[waap.PolicyRuleSpec](s, Evidence{ref, item("legacy_rule_list.rules", i)}, to)
		if (waap.PolicyRule{Spec: rule}).Live(s.now) && relaxes(rule) {
			p.relaxing = append(p.relaxing, policyRule{Evidence{to, "waf_action"}, to.Name, rule})
		}
	}
	for _, use := range spec.PrefixSets() {
		s.exists(Evidence{ref, use.Path}, catalog.IPPrefixSet, &use.Set)
	}
	s.policies = append(s.policies, p)
}

// followPolicy is follow for a policy or rule in force, which may skip the WAF. One
// in a namespace that is not allowed leaves the mode unknown, as a firewall there
// does, unless it is one of F5's own, such as ves-io-allow-all.
func followPolicy[T any](s *subject, from Evidence, to object.Ref) (T, error) {
	spec, err := view[T](s.Snapshot, to)
	unread := &s.unread
	if fault.Is(err, fault.NamespaceForbidden) && to.Namespace != "ves-io-shared" {
		unread = &s.wafUnread
	}
	s.note(from, to, err, unread)
	return spec, err
}

func matchesAll(rule waap.PolicyRuleSpec) bool {
	return rule.MatchesAll || rule.PathOnly && !rule.Path.Inverted && slices.ContainsFunc(rule.Path.Regexes, everyPath)
}

func relaxes(rule waap.PolicyRuleSpec) bool {
	return rule.Action != waap.Deny && (rule.WAF.Skip != nil || len(rule.WAF.Control.All()) > 0)
}

// skippingPolicyRules returns the rules that skip the WAF for every request, or else
// those that skip it, or a part of it, for less.
func (s *subject) skippingPolicyRules(catchAll bool) (found []spot) {
	for _, p := range s.policies {
		for _, rule := range p.relaxing {
			effect := "skips the WAF"
			if rule.spec.WAF.Skip == nil {
				effect = "turns some WAF detections off"
			}
			if (rule.spec.WAF.Skip != nil && matchesAll(rule.spec)) == catchAll {
				found = append(found, spotf(rule.at, "rule %q of %s %s", rule.name, p.ref, effect))
			}
		}
	}
	return found
}

func unreachablePolicies(s *subject) (found []spot) {
	for i, p := range s.policies {
		if action := p.spec.Otherwise(s.now); p.spec.AnyServer() && !passesOn(p.spec) && (action == waap.Allow || action == waap.Deny) {
			for _, later := range s.policies[i+1:] {
				found = append(found, spotf(later.from, "%s is never consulted, because %s decides every request first", later.ref, p.ref.ID()))
			}
			break
		}
	}
	return found
}

// passesOn reports whether any rule hands requests to the next policy.
func passesOn(spec waap.ServicePolicy) bool {
	for _, rule := range spec.RuleList.Rules {
		if rule.Spec.Action == waap.NextPolicy {
			return true
		}
	}
	return false
}

func noPolicies(s *subject) []spot {
	if !s.spec.InheritsPolicies() {
		return s.when(s.spec.NoPolicies != nil, "no_service_policies", "service policies are off")
	}
	active := s.activePolicies()
	return s.when(active.err == nil && len(active.objects) == 0, "service_policies_from_namespace", "the namespace has no active service policy")
}
