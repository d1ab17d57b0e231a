package posture

// when returns one spot in the load balancer's own spec, if the check fails.
func (s *subject) when(fails bool, path, what string) []spot {
	if !fails {
		return nil
	}
	return []spot{{at: s.at(path), what: what}}
}

func noBotDefense(s *subject) []spot {
	return s.when(s.spec.BotDefense == nil && s.spec.BotDefenseAdvanced == nil, "bot_defense", "Bot Defense is off")
}

func noIPReputation(s *subject) []spot {
	return s.when(s.spec.IPReputation == nil, "enable_ip_reputation", "IP reputation is off")
}

func noRateLimit(s *subject) []spot {
	return s.when(!s.spec.LimitsRate(), "rate_limit", "no rate limit is set")
}

func noUserDetection(s *subject) []spot {
	return s.when(!s.spec.DetectsUsers() && s.spec.MultiApp == nil, "enable_malicious_user_detection", "malicious user detection is off")
}

func noUserMitigation(s *subject) []spot {
	unmitigated := s.spec.DetectsUsers() && s.spec.Challenge == nil && s.spec.PolicyChallenge == nil
	return s.when(unmitigated, "enable_challenge", "malicious users are scored, and nothing acts on the score")
}

func noAPIDiscovery(s *subject) []spot {
	return s.when(!s.spec.DiscoversAPIs() && s.spec.MultiApp == nil, "enable_api_discovery", "API discovery is off")
}

// noAPIValidation leaves alone a load balancer that shows no sign of serving an API.
func noAPIValidation(s *subject) []spot {
	if s.spec.API == nil {
		return s.when(s.spec.DiscoversAPIs(), "api_specification", "no API definition is attached")
	}
	return s.when(!s.spec.API.Blocks(), "api_specification", "requests that break the API definition are not blocked")
}

func noClientSideDefense(s *subject) []spot {
	return s.when(s.spec.ClientSideDefense == nil, "client_side_defense", "Client-Side Defense is off")
}

func noDDoSMitigation(s *subject) []spot {
	const what = "detected layer 7 DDoS attacks are not mitigated"
	return append(s.when(s.spec.DDoSActionNone != nil, "l7_ddos_action_none", what), s.when(s.spec.DDoS.None != nil, "l7_ddos_protection", what)...)
}

func noRequestTimeout(s *subject) []spot {
	return s.when(s.spec.SlowDDoS.NoTimeout != nil, "slow_ddos_mitigation", "a request may stay open for ever")
}

func notChecked(s *subject) []spot {
	elsewhere := s.spec.MultiApp != nil && (!s.spec.DetectsUsers() || !s.spec.DiscoversAPIs())
	return append(s.when(elsewhere, "multi_lb_app", "malicious user detection and API discovery are set in an app_type and an app_setting"), s.unread...)
}
