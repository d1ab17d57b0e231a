package waap

import (
	"slices"
)

// Protections is the part of a load balancer's spec about its protections other than the WAF.
// A nil member is off.
type Protections struct {
	BotDefense         *Marker  `json:"bot_defense"`
	BotDefenseAdvanced *Marker  `json:"bot_defense_advanced"`
	IPReputation       *Threats `json:"enable_ip_reputation"`
	ClientSideDefense  *Marker  `json:"client_side_defense"`
	ClientIPHeaders    *struct {
		Names []string `json:"client_ip_headers"`
	} `json:"enable_trust_client_ip_headers"`

	RateLimit    RateLimit    `json:"rate_limit"`
	APIRateLimit APIRateLimit `json:"api_rate_limit"`

	ThreatMesh  *Marker `json:"enable_threat_mesh"`
	Malware     *Marker `json:"malware_protection_settings"`
	JSChallenge *Marker `json:"js_challenge"`
	Captcha     *Marker `json:"captcha_challenge"`
	JWT         struct {
		Action struct {
			Block *Marker `json:"block"`
		} `json:"action"`
	} `json:"jwt_validation"`

	UserDetection   *Marker    `json:"enable_malicious_user_detection"`
	Challenge       *Challenge `json:"enable_challenge"`
	PolicyChallenge *Challenge `json:"policy_based_challenge"`
	APIDiscovery    *Marker    `json:"enable_api_discovery"`
	// SingleApp is where older objects turn detection and discovery on.
	SingleApp struct {
		UserDetection *Marker `json:"enable_malicious_user_detection"`
		APIDiscovery  *Marker `json:"enable_discovery"`
	} `json:"single_lb_app"`
	// MultiApp leaves both to an app_type and an app_setting.
	MultiApp *Marker           `json:"multi_lb_app"`
	API      *APISpecification `json:"api_specification"`

	DDoSActionNone *Marker `json:"l7_ddos_action_none"`
	DDoS           struct {
		None *Marker `json:"mitigation_none"`
	} `json:"l7_ddos_protection"`
	SlowDDoS struct {
		NoTimeout *Marker `json:"disable_request_timeout"`
	} `json:"slow_ddos_mitigation"`
}

// LimitsRate reports whether any rate limit is set.
func (p Protections) LimitsRate() bool {
	return p.RateLimit.Limiter != nil || len(p.RateLimit.Own.Policies)+len(p.APIRateLimit.Endpoints)+len(p.APIRateLimit.Servers) > 0
}

// DetectsUsers reports whether the load balancer itself turns malicious user detection on.
func (p Protections) DetectsUsers() bool {
	return p.UserDetection != nil || p.SingleApp.UserDetection != nil
}

// DiscoversAPIs reports whether the load balancer itself turns API discovery on.
func (p Protections) DiscoversAPIs() bool {
	return p.APIDiscovery != nil || p.SingleApp.APIDiscovery != nil
}

// A remoteCheck is a stage whose outcome depends on data that only XC has, such as a bot score.
type remoteCheck struct {
	stage Stage
	at    Place
	// applies matches the requests that it looks at.
	applies condition
	// denies matches the requests that it stops, if the logged facts can tell. Otherwise it is nil.
	denies condition
}

// remoteChecks returns a [remoteCheck] for each such stage that is turned on.
func (p Protections) remoteChecks(c *compiler) []remoteCheck {
	var list []remoteCheck
	if p.IPReputation != nil {
		at := c.place("enable_ip_reputation", "")
		list = append(list, remoteCheck{stage: IPReputation, at: at, applies: everyRequest, denies: p.IPReputation.condition()})
	}
	if p.API != nil {
		if applies := p.API.mayBlock(c); applies != nil {
			list = append(list, remoteCheck{stage: APIValidation, at: c.place("api_specification", ""), applies: applies})
		}
	}
	settings := []struct {
		on    bool
		stage Stage
		path  string
	}{
		{p.ThreatMesh != nil, ThreatMesh, "enable_threat_mesh"},
		{p.JWT.Action.Block != nil, JWTValidation, "jwt_validation"},
		{p.Challenge != nil, MaliciousUsers, "enable_challenge"},
		{p.PolicyChallenge != nil, MaliciousUsers, "policy_based_challenge"},
		{p.JSChallenge != nil, Challenges, "js_challenge"},
		{p.Captcha != nil, Challenges, "captcha_challenge"},
		{p.BotDefense != nil, BotDefense, "bot_defense"},
		{p.BotDefenseAdvanced != nil, BotDefense, "bot_defense_advanced"},
		{p.Malware != nil, Malware, "malware_protection_settings"},
	}
	for _, setting := range settings {
		listed := slices.ContainsFunc(list, func(s remoteCheck) bool { return s.stage == setting.stage })
		if setting.on && !listed {
			list = append(list, remoteCheck{stage: setting.stage, at: c.place(setting.path, ""), applies: everyRequest})
		}
	}
	return list
}

func (s remoteCheck) decide(q *query) Step {
	step := Step{Stage: s.stage, Result: MayBlock, At: s.at}
	switch {
	case s.applies(q) == no:
		return Step{Stage: s.stage, Result: Passes}
	case s.denies != nil && s.denies(q).certain():
		step.Result = resultOf(s.denies(q))
	case slices.Contains(q.FlaggedBy, s.stage):
		step.Result = Denies
	}
	return step
}
