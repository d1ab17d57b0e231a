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
	// MayBlock means that the configuration lets the request through, and the rest is
	// up to F5's data or to how many others the client sends.
	MayBlock Result = "may_block"
	// Undecided means that the result turns on a fact that is missing.
	Undecided Result = "unknown"
)

// A Step is what one stage does with a request.
type Step struct {
	Stage  Stage
	Result Result
	// At is the rule or setting that gives the result, or that is in doubt. It is zero
	// where no rule matches.
	At Place
	// Needs is what it takes to settle an undecided result. Beside any other result, it
	// says that the result is sure and At is not.
	Needs Facts
}

// A Verdict is what the configuration does with a request.
type Verdict string

// The verdicts.
const (
	Blocked Verdict = "blocked"
	// Allowed leaves open the steps that may block.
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

// An action is what a client rule, a policy's rule or an exclusion does.
type action struct {
	// verb is [Allow], [Deny] or a jump, and empty for a rule that only relaxes.
	verb string
	// goTo is the policy that GOTO_POLICY names.
	goTo Reference
	// logOnly rules note a match and decide nothing.
	logOnly bool
	skips   []Stage
	waf     Effect
}

func (a *action) denies() truth { return known(a.verb == Deny) }

// relaxes reports whether the action turns off any part of a later stage.
func (a *action) relaxes() bool { return len(a.skips) > 0 || a.waf.relaxes() }

// reliefs are the rules that may relax later stages for a request. They add up.
type reliefs []choice[action]

// any reports whether one of them passes a test, and where it is.
func (list reliefs) any(test func(*action) truth) (result truth, at Place) {
	result = no
	for _, c := range list {
		t, place := c.holds(test)
		if t == yes {
			return yes, place
		}
		if result == no {
			at = place
		}
		result = result.or(t)
	}
	return result, at
}

func (list reliefs) skip(stage Stage) (truth, Place) {
	return list.any(func(a *action) truth { return known(slices.Contains(a.skips, stage)) })
}

// Decide says what XC does with a request that reaches the site at a given time. It
// never guesses: what turns on a missing fact is unknown, and names the fact. A rule
// that is in doubt leaves a result known if it cannot change it.
func (s *Site) Decide(r Request, at time.Time) Decision {
	if s.Err != nil {
		return Decision{
			Verdict: Unknown, WAF: WAF{Mode: WAFUnknown, WouldBlock: Undecided, Needs: FactObject}, Route: RouteTaken{Needs: FactObject},
			Steps: []Step{{Stage: ServicePolicies, Result: Undecided, At: Place{Ref: s.Ref}, Needs: FactObject}},
		}
	}
	q := s.newQuery(r, at)
	routes := firstMatch(s.routes, q)
	policies, eased := s.policies.decide(q, routes)
	eased = append(s.trust(q), eased...)

	d := Decision{Route: taken(routes), Steps: make([]Step, 0, 6+len(s.own.screens))}
	for _, list := range []struct {
		stage Stage
		rules []*rule[action]
	}{{DDoSRules, s.own.ddos}, {BlockedClients, s.own.blocked}, {APIRules, s.own.api}} {
		if len(list.rules) > 0 {
			step := q.weigh(func(q *query) Step { return denial(list.stage, firstMatch(list.rules, q)) })
			d.Steps = append(d.Steps, step.unless(eased.skip(list.stage)).unless(undocumentedOn(routes), step.At))
		}
	}
	for _, screen := range s.own.screens {
		d.Steps = append(d.Steps, screen.decide(q).unless(eased.skip(screen.stage)))
	}
	if len(s.own.challenges) > 0 {
		d.Steps = append(d.Steps, s.challenge(q))
	}
	if len(s.limits) > 0 {
		step, limits := s.meter(q)
		d.Steps, d.Limits = append(d.Steps, step), limits
	}
	var firewall Step
	d.WAF, firewall = s.inspect(q, routes, eased)
	d.Steps = append(d.Steps, policies, firewall)
	slices.SortFunc(d.Steps, func(a, b Step) int { return slices.Index(stages, a.Stage) - slices.Index(stages, b.Stage) })
	d.Verdict = verdict(d)
	return d
}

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

// denial is the step of a stage in which one rule, or none, allows or denies.
func denial(stage Stage, c choice[action]) Step {
	denies, at := c.holds((*action).denies)
	if last := c.options[len(c.options)-1]; denies == no && last != nil {
		at = last.at
	} else if !denies.certain() && c.options[0] != nil {
		at = c.options[0].at
	}
	return Step{stage, resultOf(denies), at, c.needs}
}

// weigh decides a stage. One that would pass a client with a clean reputation, and is
// in doubt only over that, may block.
func (q *query) weigh(decide func(*query) Step) Step {
	step := decide(q)
	if step.Result == Undecided && step.Needs&FactReputation != 0 {
		reputable := *q
		reputable.reputable = true
		if decide(&reputable).Result == Passes {
			step.Result = MayBlock
		}
	}
	return step
}

// unless applies to a step the rule that turns its stage off, or may.
func (s Step) unless(off truth, by Place) Step {
	switch {
	case off == yes:
		return Step{Stage: s.Stage, Result: Skipped, At: by}
	case off != no && (s.Result == Denies || s.Result == Undecided):
		s.Result, s.Needs = Undecided, s.Needs|off.needs()
	}
	return s
}
