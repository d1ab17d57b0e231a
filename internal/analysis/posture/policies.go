package posture

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// skippingPolicyRules returns the rules that take a whole domain past the WAF, or else
// those that skip it, or a part of it, for less.
func (s *subject) skippingPolicyRules(catchAll bool) (found []flaw) {
	for _, p := range s.policies {
		for _, rule := range p.Relaxing {
			effect := "skips the WAF"
			if rule.Skip == nil {
				effect = "turns some WAF detections off"
			}
			if (s.blindsALane(rule.At) || (rule.Blinds() && rule.CatchAll)) != catchAll {
				continue
			}
			at := evidence(rule.At)
			if at.Kind == catalog.ServicePolicy {
				at.Path += ".spec"
			}
			at.Path = strings.TrimPrefix(at.Path+".waf_action", ".")
			found = append(found, flawAt(at, "rule %q of %s %s", rule.At.Rule, p.To, effect))
		}
	}
	return found
}

// blindsALane reports whether a rule, alone or with others, leaves all the requests for
// some domain and route uninspected.
func (s *subject) blindsALane(rule waap.Place) bool {
	return slices.ContainsFunc(s.lanes, func(l waap.Lane) bool { return slices.Contains(l.SkippedBy, rule) })
}

func unreachablePolicies(s *subject) (found []flaw) {
	for _, p := range s.policies {
		if p.Behind.Name != "" && p.Err == nil {
			found = append(found, flawAt(evidence(p.From), "%s is never consulted, because %s decides every request first", p.To, p.Behind.ID()))
		}
	}
	return found
}

func noPolicies(s *subject) []flaw {
	if !s.Spec.InheritsPolicies() {
		return s.when(s.Spec.NoPolicies != nil, "no_service_policies", "service policies are off")
	}
	active := s.Find(waap.ActiveListOf(s.Namespace))
	empty := active != nil && active.Err == nil && len(s.policies) == 0
	return s.when(empty, "service_policies_from_namespace", "the namespace has no active service policy")
}
