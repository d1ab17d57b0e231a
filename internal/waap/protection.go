package waap

import (
	"cmp"
	"slices"
)

// Protections is the part of a load balancer's spec that protects besides the WAF.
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

// A Challenge acts on the users that detection has scored.
type Challenge struct {
	Mitigation *Reference `json:"malicious_user_mitigation"`
}

// APISpecification checks requests against an API definition.
type APISpecification struct {
	Definition *Reference `json:"api_definition"`
	All        validation `json:"validation_all_spec_endpoints"`
	Custom     struct {
		Rules []validation `json:"open_api_validation_rules"`
	} `json:"validation_custom_list"`
}

type validation struct {
	Mode struct {
		Active struct {
			Block *Marker `json:"enforcement_block"`
		} `json:"validation_mode_active"`
	} `json:"validation_mode"`
}

// Blocks reports whether any request that fails validation is blocked.
func (a APISpecification) Blocks() bool {
	block := a.All.Mode.Active.Block
	for _, rule := range a.Custom.Rules {
		block = cmp.Or(block, rule.Mode.Active.Block)
	}
	return block != nil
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

// A screen is a stage that is turned on or off as a whole, and that judges a request by
// data or checks that only XC has.
type screen struct {
	stage Stage
	at    Place
	// stops is the part of the judgement that can be repeated here, if any.
	stops condition
}

func (p Protections) screens(c *compiler) []screen {
	var list []screen
	add := func(on bool, stage Stage, path string, stops condition) {
		if on && !slices.ContainsFunc(list, func(s screen) bool { return s.stage == stage }) {
			list = append(list, screen{stage, c.place(path, ""), stops})
		}
	}
	if p.IPReputation != nil {
		add(true, IPReputation, "enable_ip_reputation", p.IPReputation.condition())
	}
	add(p.ThreatMesh != nil, ThreatMesh, "enable_threat_mesh", nil)
	add(p.API != nil && p.API.Blocks(), APIValidation, "api_specification", nil)
	add(p.JWT.Action.Block != nil, JWTValidation, "jwt_validation", nil)
	add(p.Challenge != nil, MaliciousUsers, "enable_challenge", nil)
	add(p.PolicyChallenge != nil, MaliciousUsers, "policy_based_challenge", nil)
	add(p.PolicyChallenge != nil, Challenges, "policy_based_challenge", nil)
	add(p.JSChallenge != nil, Challenges, "js_challenge", nil)
	add(p.Captcha != nil, Challenges, "captcha_challenge", nil)
	add(p.BotDefense != nil, BotDefense, "bot_defense", nil)
	add(p.BotDefenseAdvanced != nil, BotDefense, "bot_defense_advanced", nil)
	add(p.Malware != nil, Malware, "malware_protection_settings", nil)
	return list
}

func (s screen) decide(q *query) Step {
	step := Step{Stage: s.stage, Result: MayBlock, At: s.at}
	switch {
	case s.stops != nil && s.stops(q).certain():
		step.Result = resultOf(s.stops(q))
	case slices.Contains(q.FlaggedBy, s.stage):
		step.Result = Denies
	}
	return step
}
