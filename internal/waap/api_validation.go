package waap

import "slices"

// APISpecification checks requests and responses against an API definition. It sets at most
// one of All and Custom.
type APISpecification struct {
	Definition *Reference `json:"api_definition"`
	// All treats every endpoint of the definition alike.
	All struct {
		Mode        ValidationMode `json:"validation_mode"`
		FallThrough FallThrough    `json:"fall_through_mode"`
	} `json:"validation_all_spec_endpoints"`
	// Custom has a mode for each of its rules.
	Custom struct {
		Rules       []ValidationRule `json:"open_api_validation_rules"`
		FallThrough FallThrough      `json:"fall_through_mode"`
	} `json:"validation_custom_list"`
}

// A ValidationMode says what happens to a request or a response that breaks the definition.
type ValidationMode struct {
	Requests  Enforcement `json:"validation_mode_active"`
	Responses Enforcement `json:"response_validation_mode_active"`
}

// An Enforcement says what happens to a violation. It is only reported, unless Block is set.
type Enforcement struct {
	Block  *Marker `json:"enforcement_block"`
	Report *Marker `json:"enforcement_report"`
}

func (m ValidationMode) blocks() bool { return m.Requests.Block != nil || m.Responses.Block != nil }

// FallThrough has the rules for the requests that no validation covers, such as those to
// an endpoint that is not in the definition.
type FallThrough struct {
	Custom struct {
		Rules []ValidationRule `json:"open_api_validation_rules"`
	} `json:"fall_through_mode_custom"`
}

// A ValidationRule is a rule of a custom list, which has a Mode, or a fall-through rule,
// which may have Block.
type ValidationRule struct {
	Rule
	APIScope
	Only  APIEndpoint    `json:"api_endpoint"`
	Mode  ValidationMode `json:"validation_mode"`
	Block *Marker        `json:"action_block"`
}

// BlocksRequests reports whether any request that breaks the definition is blocked.
func (a APISpecification) BlocksRequests() bool {
	blocksRequests := func(r ValidationRule) bool { return r.Mode.Requests.Block != nil && !r.Metadata.Disable }
	return a.All.Mode.Requests.Block != nil || slices.ContainsFunc(a.Custom.Rules, blocksRequests)
}

// mayBlock matches the requests that validation may block, or is nil if it blocks none.
// Whether it does depends on the definition and on the whole exchange, which only XC has.
func (a APISpecification) mayBlock(c *compiler) condition {
	if a.All.Mode.blocks() {
		return everyRequest
	}
	var scopes conditions
	for _, r := range slices.Concat(a.Custom.Rules, a.All.FallThrough.Custom.Rules, a.Custom.FallThrough.Custom.Rules) {
		if !r.Metadata.Disable && (r.Block != nil || r.Mode.blocks()) {
			scope := r.narrowedTo(r.Only)
			scopes = append(scopes, scope.conditions(c, "api_specification").all)
		}
	}
	if len(scopes) == 0 {
		return nil
	}
	return scopes.any
}
