package waap

import (
	"slices"
	"time"
)

// A Stage is one of the controls that can stop a request.
type Stage string

// The stages. F5 publishes no order for them, so each is decided on its own: any one
// of them can block, and the order only says which is named first.
const (
	DDoSRules       Stage = "ddos_rules"
	BlockedClients  Stage = "blocked_clients"
	IPReputation    Stage = "ip_reputation"
	ThreatMesh      Stage = "threat_mesh"
	ServicePolicies Stage = "service_policies"
	APIRules        Stage = "api_protection"
	APIValidation   Stage = "api_validation"
	JWTValidation   Stage = "jwt_validation"
	RateLimits      Stage = "rate_limit"
	MaliciousUsers  Stage = "malicious_users"
	Challenges      Stage = "challenge"
	BotDefense      Stage = "bot_defense"
	Malware         Stage = "malware_protection"
	AppFirewall     Stage = "waf"
)

// A Result is what a stage does with a request.
type Result string

// The results.
const (
	Passes Result = "pass"
	Denies Result = "deny"
	// Skipped means that a trusted client, a policy's rule or a route turns the stage off.
	Skipped Result = "skipped"
	// MayBlock means that no rule denies the request, but XC may still stop it: by data that
	// only F5 has, or because the client sends too many.
	MayBlock Result = "may_block"
	// Undecided means that the result depends on a fact that is missing.
	Undecided Result = "unknown"
)

// A Step is what one stage does with a request.
type Step struct {
	Stage  Stage
	Result Result
	// At is the rule or setting that gives the result, or that is in doubt. It is zero
	// where no rule matches.
	At Place
	// Needs is the facts that would settle an undecided result. Beside any other result, it
	// means that the result is certain, but an earlier rule than At may be what gives it.
	Needs Facts
}

// A Verdict is what the configuration does with a request.
type Verdict string

// The verdicts.
const (
	Blocked Verdict = "blocked"
	// Allowed means that no rule denies it. Some steps may still be [MayBlock].
	Allowed Verdict = "allowed"
	Unknown Verdict = "unknown"
)

// A Decision is what XC does with one request.
type Decision struct {
	Verdict Verdict
	// Steps has one for each stage that the site has turned on, in the stages' order.
	// The service policies and the firewall are always there.
	Steps []Step
	Route RouteTaken
	WAF   WAF
	// Limits are the rate limits that certainly count the request. If others may, the
	// step for [RateLimits] has Needs.
	Limits []*Limit
}

// Step returns the step for a stage. One that the site has not turned on passes.
func (d Decision) Step(stage Stage) Step {
	if i := slices.IndexFunc(d.Steps, func(s Step) bool { return s.Stage == stage }); i >= 0 {
		return d.Steps[i]
	}
	return Step{Stage: stage, Result: Passes}
}

// DecidedBy returns the first step that denies the request, if one does.
func (d Decision) DecidedBy() (Step, bool) {
	if i := slices.IndexFunc(d.Steps, func(s Step) bool { return s.Result == Denies }); i >= 0 {
		return d.Steps[i], true
	}
	return Step{}, false
}

// Needs returns what it takes to settle the steps that are undecided.
func (d Decision) Needs() (missing Facts) {
	for _, s := range d.Steps {
		if s.Result == Undecided {
			missing |= s.Needs
		}
	}
	return missing
}

// Decide says what XC does with a request that reaches the site at a given time. It
// never guesses: what depends on a missing fact is unknown, and names the fact. A rule
// that is in doubt leaves a result known if it cannot change it.
func (s *Site) Decide(r Request, at time.Time) Decision {
	if s.Err != nil {
		return s.unknownDecision()
	}
	q := s.newQuery(r, at)
	// The route, the trusted clients and the service policies come first, because each may
	// relax the other stages.
	routes := firstMatch(s.routes, q)
	policyStep, byPolicies := s.policies.decide(q, routes)
	relaxing := append(s.matchingTrustedClients(q), byPolicies...)

	d := Decision{Route: routeTaken(routes)}
	d.Steps = append(s.decideLists(q, routes, relaxing), policyStep)
	for _, check := range s.own.remoteChecks {
		off, by := relaxing.skip(check.stage)
		d.Steps = append(d.Steps, check.decide(q).unless(off, by))
	}
	if len(s.own.challenges) > 0 {
		d.Steps = append(d.Steps, s.challenge(q))
	}
	if len(s.limits) > 0 {
		var limitStep Step
		limitStep, d.Limits = s.decideRateLimits(q)
		d.Steps = append(d.Steps, limitStep)
	}
	var wafStep Step
	d.WAF, wafStep = s.inspect(q, routes, relaxing)
	d.Steps = append(d.Steps, wafStep)

	slices.SortFunc(d.Steps, func(a, b Step) int { return slices.Index(stages, a.Stage) - slices.Index(stages, b.Stage) })
	d.Verdict = verdict(d)
	return d
}

// unknownDecision is the decision of a site whose load balancer could not be decoded.
func (s *Site) unknownDecision() Decision {
	return Decision{
		Verdict: Unknown,
		Steps:   []Step{{Stage: ServicePolicies, Result: Undecided, At: Place{Ref: s.Ref}, Needs: FactObject}},
		Route:   RouteTaken{Needs: FactObject},
		WAF:     WAF{Mode: WAFUnknown, WouldBlock: Undecided, Needs: FactObject},
	}
}

// decideLists returns a step for each of the load balancer's own lists of rules that allow or deny.
func (s *Site) decideLists(q *query, routes choice[destination], relaxing relaxations) []Step {
	lists := []struct {
		stage Stage
		rules []*rule[action]
	}{
		{DDoSRules, s.own.ddos},
		{BlockedClients, s.own.blocked},
		{APIRules, s.own.api},
	}
	var steps []Step
	for _, list := range lists {
		if len(list.rules) == 0 {
			continue
		}
		decide := func(q *query) Step { return allowOrDeny(list.stage, firstMatch(list.rules, q)) }
		step := softenIfReputable(decide(q), q, decide)
		off, by := relaxing.skip(list.stage)
		relaxed := step.unless(off, by)
		steps = append(steps, relaxed.unless(mayTurnOffGeneratedPolicies(routes), step.At))
	}
	return steps
}

// stages has them in the order in which a decision lists them.
var stages = []Stage{
	DDoSRules, BlockedClients, IPReputation, ThreatMesh, ServicePolicies, APIRules, APIValidation, JWTValidation,
	RateLimits, MaliciousUsers, Challenges, BotDefense, Malware, AppFirewall,
}

func verdict(d Decision) Verdict {
	if _, denied := d.DecidedBy(); denied {
		return Blocked
	}
	if d.Needs() != 0 {
		return Unknown
	}
	return Allowed
}

// resultOf turns whether a stage denies into its result.
func resultOf(denies truth) Result {
	switch denies {
	case yes:
		return Denies
	case no:
		return Passes
	}
	return Undecided
}

// allowOrDeny returns the step of a stage in which one rule, or none, allows or denies.
func allowOrDeny(stage Stage, c choice[action]) Step {
	denies, at := c.holds((*action).denies)
	first := c.options[0]
	last := c.options[len(c.options)-1]
	switch {
	case denies == no && last != nil:
		at = last.at // the rule that allows it
	case !denies.certain() && first != nil:
		at = first.at // the first rule in doubt
	}
	return Step{Stage: stage, Result: resultOf(denies), At: at, Needs: c.needs}
}

// softenIfReputable turns an undecided step into one that may block, if the stage would pass
// a client that is on none of F5's lists. Nearly every client is, so "unknown" would be of no
// use. decide must give the stage's step for a query.
func softenIfReputable(step Step, q *query, decide func(*query) Step) Step {
	if step.Result != Undecided || step.Needs&FactReputation == 0 {
		return step
	}
	reputable := *q
	reputable.reputable = true
	if decide(&reputable).Result == Passes {
		step.Result = MayBlock
	}
	return step
}

// unless returns the step as it is once a rule that may turn its stage off is taken into account.
// off says whether the rule does so, and by is where the rule is.
func (s Step) unless(off truth, by Place) Step {
	switch {
	case off == yes:
		return Step{Stage: s.Stage, Result: Skipped, At: by}
	case off != no && (s.Result == Denies || s.Result == Undecided):
		s.Result = Undecided
		s.Needs |= off.needs()
	}
	return s
}
