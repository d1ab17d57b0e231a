package rules_test

import "testing"

func TestSettingsAgainstFloodsAndBadAPIRequests(t *testing.T) {
	t.Parallel()
	validating := func(enforcement, properties string) string {
		return `"api_specification":{"validation_all_spec_endpoints":{"validation_mode":{"validation_mode_active":{"enforcement_` + enforcement +
			`":{},"request_validation_properties":["PROPERTY_` + properties + `"]}}}}`
	}
	const (
		disabled = `"api_specification":{"validation_disabled":{}}`
		breaking = " requests that break the API definition on IT, permanently."
	)
	checkRows(t, lb, "load balancer", []row{
		{validating("report", "HTTP_BODY"), validating("block", "HTTP_BODY"), "Blocks" + breaking, ""},
		{disabled, validating("block", "HTTP_BODY"), "Blocks" + breaking, "may_stop_clients"},
		{disabled, validating("report", "HTTP_BODY"), "Reports" + breaking, ""},
		{validating("block", "HTTP_BODY"), validating("report", "HTTP_BODY"), "Stops blocking" + breaking, "protection_off"},
		{validating("block", "HTTP_BODY"), disabled, "Stops blocking" + breaking, "protection_off"},
		{validating("report", "HTTP_BODY"), validating("block", "HTTP_HEADERS"), "Changes spec.api_specification of IT" + unsaid + " Blocks" + breaking, "unjudged_change"},
		{
			`"l7_ddos_action_default":{}`, `"l7_ddos_action_none":{}`,
			"Turns off the automatic mitigation of layer 7 DDoS attacks for IT, permanently.", "protection_off",
		},
		{
			`"slow_ddos_mitigation":{"request_timeout":60000}`, `"slow_ddos_mitigation":{"disable_request_timeout":{}}`,
			"Turns off the request timeout against slow DDoS attacks for IT, permanently.", "protection_off",
		},
		{`"l7_ddos_protection":{"rps_threshold":10}`, `"l7_ddos_protection":{"rps_threshold":9000}`, "Changes spec.l7_ddos_protection of IT" + unsaid, "unjudged_change"},
		{`"single_lb_app":{"enable_discovery":{}}`, `"single_lb_app":{"disable_discovery":{}}`, "Turns off API discovery for IT, permanently.", "protection_off"},
	})
}
