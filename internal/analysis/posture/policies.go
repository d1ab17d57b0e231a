package posture

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// policyRulesRelaxingWAF returns the policies' rules that take a whole domain past the WAF,
// and those that skip it for less or turn only a part of it off.
func (s *subject) policyRulesRelaxingWAF() (whole, partial []flaw) {
	for _, p := range s.policies {
		for _, rule := range p.Relaxing {
			effect := "skips the WAF"
			if rule.Skip == nil {
				effect = "turns some WAF detections off"
			}
			f := flawAt(wafActionOf(rule.At), "rule %q of %s %s", rule.At.Rule, p.To, effect)
			if s.skipsAWholeRoute(rule.At) || (rule.SkipsInspection() && rule.CatchAll) {
				whole = append(whole, f)
			} else {
				partial = append(partial, f)
			}
		}
	}
	return whole, partial
}

// wafActionOf names the waf_action of a rule, which is in a policy's list or an object of its own.
func wafActionOf(rule waap.Place) Evidence {
	if rule.Kind == catalog.ServicePolicy {
		return Evidence{rule.Ref, rule.Path + ".spec.waf_action"}
	}
	return Evidence{rule.Ref, "waf_action"}
}

func policiesRelaxingTheWAF(s *subject) []flaw {
	_, partial := s.policyRulesRelaxingWAF()
	return partial
}

// skipsAWholeRoute reports whether a rule, alone or with others, leaves all the requests for
// some domain and route uninspected.
func (s *subject) skipsAWholeRoute(rule waap.Place) bool {
	return slices.ContainsFunc(s.lanes, func(l waap.Lane) bool { return slices.Contains(l.SkippedBy, rule) })
}

// policiesDenyingEveryone gives one flaw for each rule that denies every request for some domains.
func policiesDenyingEveryone(s *subject) (found []flaw) {
	var denials []waap.Step
	domains := map[waap.Place][]string{}
	for _, domain := range s.Spec.Domains {
		denial, denied := s.DeniesEveryone(domain, s.now)
		if !denied {
			continue
		}
		if domains[denial.At] == nil {
			denials = append(denials, denial)
		}
		domains[denial.At] = append(domains[denial.At], domain)
	}
	for _, denial := range denials {
		why := "by " + denial.At.String()
		if denial.IsDefault() {
			why = "because no policy allows any, and XC denies what none allows"
		}
		found = append(found, flawAt(evidence(denial.At), "every request for %.400s is denied, %s", prose.Few(domains[denial.At]), why))
	}
	return found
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
		return s.flawIf(s.Spec.NoPolicies != nil, "no_service_policies", "service policies are off")
	}
	active := s.Find(waap.ActiveListOf(s.Namespace))
	empty := active != nil && active.Err == nil && len(s.policies) == 0
	return s.flawIf(empty, "service_policies_from_namespace", "the namespace has no active service policy")
}
