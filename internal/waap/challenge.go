package waap

import (
	"slices"
	"time"
)

// A Challenge makes some clients prove that they are a browser, or a person. It acts on the
// users that malicious user detection has flagged and, as a policy_based_challenge, on what its rules match.
type Challenge struct {
	Mitigation *Reference `json:"malicious_user_mitigation"`
	RuleList   struct {
		Rules []ChallengeRule `json:"rules"`
	} `json:"rule_list"`
	// These challenge every request that no rule matches.
	AlwaysJS      *Marker `json:"always_enable_js_challenge"`
	AlwaysCaptcha *Marker `json:"always_enable_captcha_challenge"`
}

// A ChallengeRule challenges some requests, or spares them. The first match applies.
type ChallengeRule struct {
	Rule
	Spec struct {
		Matchers
		Expires Time    `json:"expiration_timestamp"`
		JS      *Marker `json:"enable_javascript_challenge"`
		Captcha *Marker `json:"enable_captcha_challenge"`
	} `json:"spec"`
}

// Challenges reports whether the rule challenges its requests, and does not spare them.
func (r ChallengeRule) Challenges() bool { return r.Spec.JS != nil || r.Spec.Captcha != nil }

// rules compiles a policy_based_challenge. Each rule says whether its requests are challenged,
// and the last one matches all.
func (p *Challenge) rules(c *compiler) []*rule[bool] {
	if p == nil {
		return nil
	}
	var rules []*rule[bool]
	for i, r := range p.RuleList.Rules {
		if r.Metadata.Disable {
			continue
		}
		path := item("policy_based_challenge.rule_list.rules", i)
		when := r.Spec.conditions(c, path+".spec")
		rules = append(rules, &rule[bool]{when: when, expires: r.Spec.Expires.Time, at: c.place(path, r.Name()), then: r.Challenges()})
	}
	return append(rules, &rule[bool]{at: c.place("policy_based_challenge", ""), then: p.AlwaysJS != nil || p.AlwaysCaptcha != nil})
}

// challenge returns the step for a site's challenge rules. A challenged request gets [MayBlock],
// since the outcome depends on whether the client solves the challenge.
func (s *Site) challenge(q *query) Step {
	challenged, at := firstMatch(s.own.challenges, q).holds(func(challenges *bool) truth { return known(*challenges) })
	step := Step{Stage: Challenges, Result: MayBlock, At: at, Needs: challenged.needs()}
	switch {
	case slices.Contains(q.FlaggedBy, Challenges) && challenged != no:
		step.Result = Denies
	case challenged == no:
		step = Step{Stage: Challenges, Result: Passes}
	}
	return step
}

// Challenged reports whether the request may get a challenge, and whether it certainly does.
func (d Decision) Challenged() (may, certain bool) {
	step := d.Step(Challenges)
	may = step.Result == MayBlock || step.Result == Denies
	return may, may && step.Needs == 0
}

// A Trial is a rule of a service policy that only logs the requests that it matches.
type Trial struct {
	At Place
	// Needs is the facts that are missing to tell whether the request matches. It is zero if it certainly does.
	Needs Facts
}

// Trials returns the rules that only log, and that a request may meet and match.
func (s *Site) Trials(r Request, at time.Time) []Trial {
	return s.policies.walk(s.newQuery(r, at)).trials
}
