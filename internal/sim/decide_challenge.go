package sim

// challenged reports whether the visit must answer a challenge before it is served.
func (x *exchange) challenged() bool {
	policy := at[Doc](x.lb.spec, "policy_based_challenge")
	for _, rule := range at[[]any](policy, "rule_list", "rules") {
		spec := at[Doc](rule, "spec")
		if x.inForce(rule) && x.allHold(x.lb, spec) {
			return has(spec, "enable_javascript_challenge") || has(spec, "enable_captcha_challenge")
		}
	}
	always := has(policy, "always_enable_js_challenge") || has(policy, "always_enable_captcha_challenge")
	return always || has(x.lb.spec, "js_challenge") || has(x.lb.spec, "captcha_challenge")
}
