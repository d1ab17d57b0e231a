package sim

import "slices"

// APIFit says whether a request conforms to its load balancer's API definition.
type APIFit int

// The values of APIFit.
const (
	FitsAPI     APIFit = iota
	BadRequest         // to an endpoint of the definition, which it breaks
	BadResponse        // the request is good, and the origin's answer breaks the definition
	OutsideAPI         // to an endpoint that the definition lacks
)

// apiValidation validates a request to an endpoint of the definition: with the settings for all
// endpoints, or else by the first rule that matches. Any other request goes to the fall-through rules.
func (x *exchange) apiValidation() Hit {
	if x.skips["OAS_VALIDATION"] {
		return Hit{}
	}
	settings := at[Doc](x.lb.spec, "api_specification", "validation_all_spec_endpoints")
	var validating any // the settings or the rule that holds the request's validation_mode
	if settings != nil {
		validating = settings
	} else {
		settings = at[Doc](x.lb.spec, "api_specification", "validation_custom_list")
		validating = x.firstValidationRule(settings)
	}

	var blocked bool
	switch {
	case x.API == OutsideAPI || validating == nil:
		rule := x.firstValidationRule(at[Doc](settings, "fall_through_mode", "fall_through_mode_custom"))
		blocked = has(rule, "action_block")
	case x.API == BadRequest:
		blocked = has(validating, "validation_mode", "validation_mode_active", "enforcement_block")
	case x.API == BadResponse:
		blocked = has(validating, "validation_mode", "response_validation_mode_active", "enforcement_block")
	}
	if !blocked {
		return Hit{}
	}
	return x.denial(APIValidation, "oas-validation")
}

// firstValidationRule returns the first of a list's open_api_validation_rules that matches, or nil.
func (x *exchange) firstValidationRule(list Doc) any {
	rules := at[[]any](list, "open_api_validation_rules")
	i := slices.IndexFunc(rules, func(rule any) bool {
		template := at[string](rule, "api_endpoint", "path")
		fitsEndpoint := (template == "" || fitsTemplate(template, x.decodedPath)) && x.hasMethod(values(rule, "api_endpoint.methods"))
		return x.inForce(rule) && fitsEndpoint && x.fitsAPIRule(rule)
	})
	if i < 0 {
		return nil
	}
	return rules[i]
}
