package trace

import (
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// propagation is how long a change may take to reach all of XC's edge.
const propagation = 5 * time.Minute

// Grade compares the model's decision on a logged request with XC's, and counts the outcome in a.
// It skips a record that holds no decision, or that an earlier configuration decided.
func Grade(a *waap.Agreement, site *waap.Site, record logs.Request) {
	rule, _ := record.Denial()
	if rule.Decision() == logs.Undecided || record.Time.Before(site.LastChange().Add(propagation)) {
		return
	}
	a.Compared++
	step, outcome := compare(site.Decide(FromRecord(record), record.Time), rule)
	switch outcome {
	case agrees:
		a.Agreed++
	case cannotTell:
		a.Unknown++
	case disagrees:
		a.AddDisagreement(waap.Disagreement{RequestID: record.ID, LoadBalancer: site.ID(), Stage: step.Stage, Model: step.Result, ModelAt: step.At, XC: waap.LoggedRule(rule)})
	}
}

type comparison int

const (
	agrees comparison = iota
	cannotTell
	disagrees
)

// loggedStages are the stages whose denials XC puts in policy_hits, and that the model decides.
var loggedStages = []waap.Stage{waap.DDoSRules, waap.BlockedClients, waap.IPReputation, waap.ServicePolicies, waap.APIRules}

// generatedPolicies are words in the names of the policies that XC generates for a stage.
var generatedPolicies = []struct {
	word  string
	stage waap.Stage
}{
	{"ip-reputation", waap.IPReputation},
	{"api-protection", waap.APIRules},
	{"oas-validation", waap.APIValidation},
	{"blocked-clients", waap.BlockedClients},
	{"threat-mesh", waap.ThreatMesh},
}

// compare returns the step that is about the decision that XC logged, and whether the two agree.
func compare(d waap.Decision, rule logs.Rule) (waap.Step, comparison) {
	feature, generated := strings.CutPrefix(rule.Policy, waap.VirtualHostPrefix)
	decision := rule.Decision()
	switch {
	case decision == logs.PolicyAllowed:
		return comparePass(d, rule, generated)
	case decision == logs.UserBlocked:
		return compareDenial(d.Step(waap.MaliciousUsers))
	case decision == logs.RateLimited:
		return compareDenial(d.Step(waap.RateLimits))
	case !generated:
		return comparePolicies(d.Step(waap.ServicePolicies), waap.Denies, rule)
	}
	for _, f := range generatedPolicies {
		if strings.HasPrefix(feature, f.word) {
			return compareDenial(d.Step(f.stage))
		}
	}
	// F5 does not list these names, and some stand for mitigations that XC starts by itself.
	for _, stage := range []waap.Stage{waap.DDoSRules, waap.BlockedClients} {
		if step := d.Step(stage); step.Result == waap.Denies {
			return step, agrees
		}
	}
	return waap.Step{}, cannotTell
}

// compareDenial compares a step with a denial that XC logged for its stage.
func compareDenial(step waap.Step) (waap.Step, comparison) {
	switch step.Result {
	case waap.Denies:
		return step, agrees
	case waap.Undecided, waap.MayBlock:
		return step, cannotTell
	default:
		return step, disagrees
	}
}

// comparePass compares a decision with a request that XC's policies let through.
func comparePass(d waap.Decision, rule logs.Rule, generated bool) (waap.Step, comparison) {
	outcome := agrees
	for _, stage := range loggedStages {
		step := d.Step(stage)
		if step.Result == waap.Denies {
			return step, disagrees
		}
		if step.Result == waap.Undecided {
			outcome = cannotTell
		}
	}
	step := d.Step(waap.ServicePolicies)
	if outcome == agrees && !generated && step.Result == waap.Passes {
		return comparePolicies(step, waap.Passes, rule)
	}
	return waap.Step{}, outcome
}

// comparePolicies also wants the same policy and rule, where both sides name them.
func comparePolicies(step waap.Step, want waap.Result, rule logs.Rule) (waap.Step, comparison) {
	if step.Result == waap.Undecided || step.Result == waap.MayBlock {
		return step, cannotTell
	}
	bothNameARule := step.Needs == 0 && rule.Policy != "" && !strings.HasPrefix(strings.ToLower(rule.Result), "default")
	otherPolicy := step.IsDefault() || (step.At.Kind == catalog.ServicePolicy && step.At.Name != rule.Policy)
	otherRule := rule.Rule != "" && !strings.HasSuffix(rule.Rule, step.At.Rule)
	if step.Result != want || (bothNameARule && (otherPolicy || otherRule)) {
		return step, disagrees
	}
	return step, agrees
}
