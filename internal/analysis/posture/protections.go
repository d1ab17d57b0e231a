package posture

import "slices"

func noBotDefense(s *subject) []flaw {
	return s.when(s.Spec.BotDefense == nil && s.Spec.BotDefenseAdvanced == nil, "bot_defense", "Bot Defense is off")
}

func noIPReputation(s *subject) []flaw {
	return s.when(s.Spec.IPReputation == nil, "enable_ip_reputation", "IP reputation is off")
}

func noRateLimit(s *subject) []flaw {
	return s.when(!s.Spec.LimitsRate(), "rate_limit", "no rate limit is set")
}

func noUserDetection(s *subject) []flaw {
	return s.when(!s.Spec.DetectsUsers() && s.Spec.MultiApp == nil, "enable_malicious_user_detection", "malicious user detection is off")
}

func noUserMitigation(s *subject) []flaw {
	unmitigated := s.Spec.DetectsUsers() && s.Spec.Challenge == nil && s.Spec.PolicyChallenge == nil
	return s.when(unmitigated, "enable_challenge", "malicious users are scored, and nothing acts on the score")
}

func noAPIDiscovery(s *subject) []flaw {
	return s.when(!s.Spec.DiscoversAPIs() && s.Spec.MultiApp == nil, "enable_api_discovery", "API discovery is off")
}

// noAPIValidation leaves alone a load balancer that shows no sign of serving an API.
func noAPIValidation(s *subject) []flaw {
	if s.Spec.API == nil {
		return s.when(s.Spec.DiscoversAPIs(), "api_specification", "no API definition is attached")
	}
	return s.when(!s.Spec.API.BlocksRequests(), "api_specification", "requests that break the API definition are not blocked")
}

func noClientSideDefense(s *subject) []flaw {
	return s.when(s.Spec.ClientSideDefense == nil, "client_side_defense", "Client-Side Defense is off")
}

func noDDoSMitigation(s *subject) []flaw {
	const what = "detected layer 7 DDoS attacks are not mitigated"
	return slices.Concat(
		s.when(s.Spec.DDoSActionNone != nil, "l7_ddos_action_none", what),
		s.when(s.Spec.DDoS.None != nil, "l7_ddos_protection", what),
	)
}

func noRequestTimeout(s *subject) []flaw {
	return s.when(s.Spec.SlowDDoS.NoTimeout != nil, "slow_ddos_mitigation", "a request may stay open for ever")
}

func notChecked(s *subject) []flaw {
	elsewhere := s.Spec.MultiApp != nil && (!s.Spec.DetectsUsers() || !s.Spec.DiscoversAPIs())
	return append(s.when(elsewhere, "multi_lb_app", "malicious user detection and API discovery are set in an app_type and an app_setting"), s.unread...)
}
