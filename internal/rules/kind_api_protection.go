package rules

import "github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"

// apiProtection is a site's rules that allow or deny API endpoints, and then groups of them.
var apiProtection = &Kind{
	Name:    "api_protection_rule",
	Label:   "api",
	noun:    "API protection rule",
	holders: siteKinds,
	stages:  []waap.Stage{waap.APIRules},
	lists: []list{
		listOf(Path{"api_protection_rules", "api_endpoint_rules"}, func(spec *waap.Spec) []waap.APIRule { return spec.APIRules.Endpoints }, readAPIRule),
		listOf(Path{"api_protection_rules", "api_groups_rules"}, func(spec *waap.Spec) []waap.APIRule { return spec.APIRules.Groups }, readAPIRule),
	},
	ordered:  true,
	reviewed: everyRule,
}

func readAPIRule(entry waap.APIRule) Rule {
	rule := Rule{Rule: entry.Rule, Match: matchOfAPI(entry.APIScope), Action: Allow{past: "the later API protection rules"}}
	if entry.Action.Deny != nil {
		rule.Action = Block{}
	}
	return rule
}
