package posture

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func noBotDefense(s *subject) []flaw {
	return s.flawIf(s.Spec.BotDefense == nil && s.Spec.BotDefenseAdvanced == nil, "bot_defense", "Bot Defense is off")
}

func noIPReputation(s *subject) []flaw {
	return s.flawIf(s.Spec.IPReputation == nil, "enable_ip_reputation", "IP reputation is off")
}

// turnOnIPReputation takes the categories of addresses that attack. It leaves out those that
// many ordinary visitors share, such as proxies, Tor, mobile networks and senders of spam.
func turnOnIPReputation(d *edit.Draft, _ *subject, _ flaw) {
	d.Set("enable_ip_reputation.ip_threat_categories", []any{"BOTNETS", "DENIAL_OF_SERVICE", "PHISHING", "SCANNERS", "WEB_ATTACKS", "WINDOWS_EXPLOITS"})
}

func noRateLimit(s *subject) []flaw {
	return s.flawIf(!s.Spec.LimitsRate(), "rate_limit", "no rate limit is set")
}

func noUserDetection(s *subject) []flaw {
	flaws := s.flawIf(!s.Spec.DetectsUsers() && s.Spec.MultiApp == nil, "enable_malicious_user_detection", "malicious user detection is off")
	return withObstacleIf(flaws, s.challengesEveryone(), challengeInTheWay)
}

// detectUsers also mitigates, since detection alone only gives scores.
func detectUsers(d *edit.Draft, s *subject, f flaw) {
	turnOnFeature(d, "enable_malicious_user_detection", "disable_malicious_user_detection", "single_lb_app.enable_malicious_user_detection")
	mitigateUsers(d, s, f)
}

// turnOnFeature sets the marker at the path on. An older load balancer keeps its features in
// single_lb_app, so it gets the marker at legacyOn instead, unless it has the marker off.
func turnOnFeature(d *edit.Draft, on, off, legacyOn string) {
	if d.Has("single_lb_app") && !d.Has(off) {
		d.Set(legacyOn, marker())
		return
	}
	d.Set(on, marker())
}

func noUserMitigation(s *subject) []flaw {
	flaws := s.flawIf(s.Spec.DetectsUsers() && !s.mitigatesUsers(), "enable_challenge", "malicious users are scored, and nothing acts on the score")
	return withObstacleIf(flaws, s.challengesEveryone(), challengeInTheWay)
}

func (s *subject) mitigatesUsers() bool {
	return s.Spec.Challenge != nil || s.Spec.PolicyChallenge != nil
}

func (s *subject) challengesEveryone() bool {
	return s.Spec.JSChallenge != nil || s.Spec.Captcha != nil
}

var challengeInTheWay = obstacle{
	why:    "it challenges every client, and mitigating malicious users would replace that",
	wayOut: "choose a policy-based challenge in the XC console, which can do both",
}

func mitigateUsers(d *edit.Draft, s *subject, _ flaw) {
	if !s.mitigatesUsers() {
		d.Set("enable_challenge.default_mitigation_settings", marker())
	}
	d.Warn("Each WAF detection raises a user's score, so false positives can get a customer challenged or blocked. Exclude them first.")
}

func noAPIDiscovery(s *subject) []flaw {
	return s.flawIf(!s.Spec.DiscoversAPIs() && s.Spec.MultiApp == nil, "enable_api_discovery", "API discovery is off")
}

func discoverAPIs(d *edit.Draft, _ *subject, _ flaw) {
	turnOnFeature(d, "enable_api_discovery", "disable_api_discovery", "single_lb_app.enable_discovery")
}

// noAPIValidation leaves alone a load balancer with no API definition, which may serve no API.
func noAPIValidation(s *subject) []flaw {
	api := s.Spec.API
	if api == nil || api.BlocksRequests() {
		return nil
	}
	flaws := s.oneFlaw("api_specification", "requests that break the API definition are not blocked")
	// To validate all endpoints instead would drop the custom list's fall-through rules.
	hasCustomList := len(api.Custom.Rules)+len(api.Custom.FallThrough.Custom.Rules) > 0
	skipsAll := hasCustomList && !slices.ContainsFunc(api.Custom.Rules, reportsRequests)
	return withObstacleIf(flaws, skipsAll, obstacle{
		why:    "each rule of its custom list skips the validation of requests",
		wayOut: "choose the endpoints to validate in the XC console",
	})
}

func reportsRequests(rule waap.ValidationRule) bool {
	return rule.Mode.Requests.Report != nil && !rule.Metadata.Disable
}

// enforceAPIDefinition blocks what is reported today. Where nothing is, it validates what a
// request carries, but not its headers and cookies, which browsers and proxies add to.
func enforceAPIDefinition(d *edit.Draft, s *subject, _ flaw) {
	const allEndpoints = "api_specification.validation_all_spec_endpoints"
	const active = ".validation_mode.validation_mode_active"
	api := s.Spec.API
	for i, rule := range api.Custom.Rules {
		if reportsRequests(rule) {
			d.Set(item("api_specification.validation_custom_list.open_api_validation_rules", i)+active+".enforcement_block", marker())
		}
	}
	if len(api.Custom.Rules) > 0 {
		return
	}
	if api.All.Mode.Requests.Report == nil {
		d.SetIfAbsent(allEndpoints, object.Doc{
			"validation_mode":   object.Doc{"skip_response_validation": marker()},
			"fall_through_mode": object.Doc{"fall_through_mode_allow": marker()},
		})
		d.SetIfAbsent(allEndpoints+active+".request_validation_properties",
			[]any{"PROPERTY_PATH_PARAMETERS", "PROPERTY_QUERY_PARAMETERS", "PROPERTY_CONTENT_TYPE", "PROPERTY_HTTP_BODY"})
	}
	d.Set(allEndpoints+active+".enforcement_block", marker())
}

func noClientSideDefense(s *subject) []flaw {
	return s.flawIf(s.Spec.ClientSideDefense == nil, "client_side_defense", "Client-Side Defense is off")
}

func noDDoSMitigation(s *subject) []flaw {
	const what = "detected layer 7 DDoS attacks are not mitigated"
	return slices.Concat(
		s.flawIf(s.Spec.DDoSActionNone != nil, "l7_ddos_action_none", what),
		s.flawIf(s.Spec.DDoS.None != nil, "l7_ddos_protection", what),
	)
}

func mitigateDDoS(d *edit.Draft, _ *subject, f flaw) {
	if f.at.Path == "l7_ddos_action_none" {
		d.Set("l7_ddos_action_default", marker())
		return
	}
	d.Set("l7_ddos_protection.mitigation_block", marker())
}

func noRequestTimeout(s *subject) []flaw {
	return s.flawIf(s.Spec.SlowDDoS.NoTimeout != nil, "slow_ddos_mitigation", "a request may stay open for ever")
}

func setRequestTimeout(d *edit.Draft, _ *subject, _ flaw) {
	d.Set("slow_ddos_mitigation.request_timeout", time.Minute.Milliseconds())
}

func notChecked(s *subject) []flaw {
	elsewhere := s.Spec.MultiApp != nil && (!s.Spec.DetectsUsers() || !s.Spec.DiscoversAPIs())
	return append(s.flawIf(elsewhere, "multi_lb_app", "malicious user detection and API discovery are set in an app_type and an app_setting"), s.unread...)
}
