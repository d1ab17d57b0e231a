package rules

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// apiValidation is what a site that keeps its API definition does with the requests that
// break it. A change to the definition, to responses or to other endpoints is unclaimed.
var apiValidation = &Kind{holders: siteKinds, members: []string{"api_specification"}, compare: compareAPIValidation}

// An enforcement is what validation does with a request that breaks the definition.
type enforcement int

const (
	notValidated enforcement = iota
	reported
	enforced
)

const (
	allEndpoints   = "validation_all_spec_endpoints"
	activeRequests = "validation_mode_active"
)

// validators returns the parts of an api_specification that each have a validation_mode: the
// rules of a custom list, or else the one part for all endpoints, which is nil if it is absent.
func validators(specification object.Doc) []any {
	if specification["validation_custom_list"] != nil {
		return object.At[[]any](specification, "validation_custom_list", "open_api_validation_rules")
	}
	return []any{specification[allEndpoints]}
}

func enforcementOf(validator object.Doc) enforcement {
	active := object.At[object.Doc](validator, "validation_mode", activeRequests)
	switch {
	case active["enforcement_block"] != nil:
		return enforced
	case active["enforcement_report"] != nil:
		return reported
	}
	return notValidated
}

func compareAPIValidation(c *comparison) {
	before := object.At[object.Doc](c.before, "api_specification")
	after := object.At[object.Doc](c.after, "api_specification")
	formerValidators := validators(before)
	nextValidators := validators(after)
	if before == nil || after == nil || len(formerValidators) != len(nextValidators) {
		return
	}
	for i := range formerValidators {
		c.compareValidator(object.At[object.Doc](formerValidators[i]), object.At[object.Doc](nextValidators[i]))
	}
	// These members only spell out that nothing is done, so a change to them is explained.
	for _, specification := range []object.Doc{before, after} {
		extract(specification, "validation_disabled")
		extract(specification, allEndpoints, "validation_mode", "skip_response_validation")
		extract(specification, allEndpoints, "fall_through_mode", "fall_through_mode_allow")
	}
}

func (c *comparison) compareValidator(before, after object.Doc) {
	former := enforcementOf(before)
	next := enforcementOf(after)
	if former == next {
		return
	}
	for _, validator := range []object.Doc{before, after} {
		extract(validator, "validation_mode", activeRequests, "enforcement_block")
		extract(validator, "validation_mode", activeRequests, "enforcement_report")
		if former == notValidated || next == notValidated {
			extract(validator, "validation_mode", activeRequests)
			extract(validator, "validation_mode", "skip_validation")
		}
	}

	sentence := clause{what: "requests that break the API definition", link: "on", term: permanently}
	var change *Change
	switch {
	case next == enforced && former == reported:
		sentence.verb = "Blocks"
		change = c.addChange(Stricter)
		change.refuses(reportedAPIViolations)
	case next == enforced:
		sentence.verb = "Blocks"
		change = c.addChange(Stricter)
		change.stopsUnloggedClients("API validation", "It has not been tried in report mode")
	case former == enforced:
		sentence.verb = "Stops blocking"
		change = c.addChange(Looser)
		change.addRisk(ProtectionOff, "It stops blocking requests that break the API definition.")
		change.affects(reachEveryRequestAndStage)
	case next == reported:
		sentence.verb = "Reports"
		change = c.addChange(Neutral)
	default:
		sentence.verb = "Stops reporting"
		change = c.addChange(Neutral)
	}
	change.say(sentence)
}

// siteAndAPIDefinition returns the objects that decide what a site's validation reports.
func siteAndAPIDefinition(site *waap.Site) []object.Ref {
	refs := []object.Ref{site.Ref}
	for _, link := range site.Links() {
		if link.To.Kind == "api_definition" {
			refs = append(refs, link.To)
		}
	}
	return refs
}
