package waap

import "slices"

// maxDisagreements is how many are stored for each stage.
const maxDisagreements = 3

// An Agreement grades the model against the decisions that XC itself recorded in
// policy_hits. The zero Agreement has compared nothing.
type Agreement struct {
	// Compared is the sum of Agreed, Unknown and the records that disagree.
	Compared int `json:"compared"`
	Agreed   int `json:"agreed"`
	Unknown  int `json:"unknown"`
	// Disagreements has the first few for each stage.
	Disagreements []Disagreement `json:"disagreements,omitempty"`
}

// A Disagreement is a request that XC decided otherwise than the model does.
type Disagreement struct {
	RequestID    string     `json:"request_id,omitempty"`
	LoadBalancer string     `json:"load_balancer"`
	Stage        Stage      `json:"control"`
	Model        Result     `json:"model"`
	ModelAt      Place      `json:"model_at,omitzero"`
	XC           LoggedRule `json:"xc"`
}

// Disagreed counts the records that XC decided otherwise.
func (a Agreement) Disagreed() int { return a.Compared - a.Agreed - a.Unknown }

// DisagreesOn reports whether the model was wrong about any of the stages.
func (a Agreement) DisagreesOn(stages ...Stage) bool {
	return slices.ContainsFunc(a.Disagreements, func(d Disagreement) bool { return slices.Contains(stages, d.Stage) })
}

// AddDisagreement stores one, unless its stage has enough of them.
func (a *Agreement) AddDisagreement(d Disagreement) {
	stored := 0
	for _, earlier := range a.Disagreements {
		if earlier.Stage == d.Stage {
			stored++
		}
	}
	if stored < maxDisagreements {
		a.Disagreements = append(a.Disagreements, d)
	}
}

// A LoggedRule is what one entry of a record's policy_hits says that XC decided.
type LoggedRule struct {
	Result           string `json:"result,omitempty"`
	Namespace        string `json:"namespace,omitempty"`
	Policy           string `json:"policy,omitempty"`
	Rule             string `json:"rule,omitempty"`
	ThreatCategories string `json:"ip_threat_categories,omitempty"`
	RateLimiter      string `json:"rate_limiter_action,omitempty"`
	Mitigation       string `json:"malicious_user_action,omitempty"`
	// Set is the policy_set that holds the policy.
	Set string `json:"-"`
}
