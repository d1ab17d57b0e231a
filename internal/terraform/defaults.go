package terraform

import (
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// defaultChoices are the markers that XC fills in for a oneof group of which no member is
// set. They come from probes and captures of real tenants. Where a group has two of
// them, the earlier one counts: a route inherits the firewall, and a load balancer has none.
var defaultChoices = []string{
	// A route.
	"inherited_waf", "inherited_waf_exclusion", "inherited_bot_defense_javascript_injection", "route_state_enabled",
	"auto_host_rewrite", "caching_inherit", "common_buffering", "common_hash_policy", "default_retry_policy", "disable_mirroring",
	"disable_prefix_rewrite", "disable_spdy", "disable_web_socket_config", "retract_cluster", "no_port_match", "retain_all_params",
	// A load balancer.
	"advertise_on_public_default_vip", "default_sensitive_data_policy", "disable_api_definition", "disable_api_discovery",
	"disable_api_testing", "disable_bot_defense", "disable_caching", "disable_client_side_defense", "disable_ip_reputation",
	"disable_malicious_user_detection", "disable_malware_protection", "disable_rate_limit", "disable_threat_mesh",
	"disable_trust_client_ip_headers", "disable_waf", "l7_ddos_action_default", "multi_lb_app", "no_challenge", "round_robin",
	"service_policies_from_namespace", "system_default_timeouts", "user_id_client_ip",
	// Its listener and its protections.
	"default_coalescing", "default_header", "default_security", "enable_path_normalize", "http_protocol_enable_v1_v2",
	"legacy_header_transformation", "no_mtls", "non_default_loadbalancer", "use_default_port",
	"clientside_action_none", "ddos_policy_none", "default_rps_threshold", "mitigation_block", "no_ip_allowed_list", "no_policies",
	"default_captcha_challenge_parameters", "default_js_challenge_parameters", "default_mitigation_settings",
	"default_temporary_blocking_parameters", "default_api_auth_discovery", "disable_learn_from_redirect_traffic",
	// A firewall.
	"monitoring", "allow_all_response_codes", "default_anonymization", "default_bot_setting", "default_detection_settings",
	"disable_ai_enhancements", "use_default_blocking_page", "default_attack_type_settings", "default_violation_settings", "disable_staging",
	// Rules and policies.
	"any_domain", "any_path", "any_asn", "any_client", "any_ip", "any_server",
}

// hiddenDefaults are the values, as JSON, that real tenants fill in for members
// that F5 does not publish.
var hiddenDefaults = map[string][]string{
	"disable_ddos_detection":         {`{}`},
	"disable_threat_intelligence":    {`{}`},
	"header_transformation_type":     {`{"legacy_header_transformation":{}}`, `{"default_header_transformation":{}}`},
	"origin_server_subsets_action":   {`{}`},
	"secret_encoding_type":           {`"EncodingNone"`},
	"sensitive_data_detection_rules": {`{}`},
}

// secretContents are the members that hold a secret's content. XC leaves them out when
// an object is read, so they cannot be compared.
var secretContents = []string{"clear_secret_info", "blindfold_secret_info"}

// normalize returns a value in the one spelling that all its equivalents share, so that
// what XC gives can be compared with what the provider sends. Zero values and secrets are dropped, defaults are
// filled in, and a reference keeps only its name and namespace. It returns nil for a value
// that is not set. namespace is that of the object.
func normalize(schema *catalog.Schema, value any, namespace string) any {
	switch value := value.(type) {
	case object.Doc:
		if schema.IsObject() {
			return normalizeObject(schema, value, namespace)
		}
		if len(value) == 0 && schema.IsMap() {
			return nil
		}
	case []any:
		if len(value) > 0 {
			return normalizeItems(schema.Item(), value, namespace)
		}
	}
	if object.Unset(value) {
		return nil
	}
	return value
}

func normalizeItems(schema *catalog.Schema, items []any, namespace string) []any {
	normal := slices.Clone(items)
	for i, item := range items {
		members, ok := item.(object.Doc)
		if ok && schema.IsObject() {
			normal[i] = normalizeObject(schema, members, namespace)
		}
	}
	return normal
}

func normalizeObject(schema *catalog.Schema, members object.Doc, namespace string) object.Doc {
	normal := object.Doc{}
	for name, member := range members {
		if slices.Contains(secretContents, name) {
			continue
		}
		value := normalize(schema.Member(name), member, namespace)
		if value != nil && !holdsOnlyDefaults(schema, name, value) {
			normal[name] = value
		}
	}
	for _, name := range schema.Members() {
		zero := zeroOfEnum(name, schema.Member(name))
		if zero != "" && normal[name] == nil && len(schema.Siblings(name)) == 0 {
			normal[name] = zero
		}
	}
	for _, group := range schema.OneOfGroups() {
		choice := defaultChoice(schema, group, normal)
		if choice != "" {
			normal[choice] = object.Doc{}
		}
	}
	if schema.IsReference() && normal["name"] != nil {
		reference := object.Doc{"name": normal["name"], "namespace": namespace}
		if normal["namespace"] != nil {
			reference["namespace"] = normal["namespace"]
		}
		return reference
	}
	return normal
}

// holdsOnlyDefaults reports whether a member holds only defaults, which is the same as no
// member. A marker, or a choice within a oneof group, says something by being there.
func holdsOnlyDefaults(parent *catalog.Schema, name string, value any) bool {
	defaults := hiddenDefaults[name]
	if defaults != nil && slices.Contains(defaults, string(object.Encode(value))) {
		return true
	}
	schema := parent.Member(name)
	if !schema.IsObject() || schema.IsMarker() || len(parent.Siblings(name)) > 0 {
		return false
	}
	return object.Equal(value, normalizeObject(schema, nil, ""))
}

// defaultChoice returns the marker that XC adds for a group, or "" if it adds none.
func defaultChoice(schema *catalog.Schema, group []string, members object.Doc) string {
	isSet := func(member string) bool { return members[member] != nil }
	if slices.ContainsFunc(group, isSet) {
		return ""
	}
	for _, choice := range defaultChoices {
		if slices.Contains(group, choice) && schema.Member(choice).IsMarker() {
			return choice
		}
	}
	return ""
}
