package terraform

// This file holds all that the catalog cannot say about the provider. It describes
// volterra 0.11.49.

// resourcePrefix starts the type of every resource of the provider. The rest is XC's kind.
const resourcePrefix = "volterra_"

// metadataArguments are the arguments of a resource that go into the object's metadata.
var metadataArguments = []string{"name", "namespace", "labels", "annotations", "description", "disable"}

// unsentArguments are arguments of a resource that the provider never sends.
var unsentArguments = []string{"id", "cname"}

// A renaming is a member that the provider spells differently from XC.
type renaming struct {
	// parent is XC's name for the object that holds the member, or the resource's type for a member of the spec.
	parent   string
	argument string
	member   string
}

var renamings = []renaming{
	{parent: "app_firewall_detection_control", argument: "exclude_bot_names", member: "exclude_bot_name_contexts"},
	{parent: "volterra_active_service_policies", argument: "policies", member: "service_policies"},
	{parent: "mum_action", argument: "none", member: "default"},
	{parent: "property_validation_settings_custom", argument: "query_parameters", member: "queryParameters"},
}

// markerBlocks are the markers that HCL spells as an empty block, and not as "= true".
// Each is the marker's name, or its parent's name and its own.
var markerBlocks = []string{"token_bucket", "leaky_bucket", "use_system_defaults", "disable_ocsp_stapling", "domain.any_domain"}

// membersWithoutHCL are members of XC's objects that the provider lacks, spelt as in markerBlocks.
var membersWithoutHCL = []string{
	"uid", "encoded_path_matcher", "segment_policy.dst_any", "segment_policy.dst_segments", "segment_policy.intra_segment",
	"additional_api_group_matchers", "l4_dest_matcher", "malicious_user_mitigation_bypass", "spec.origin_server_subsets_action",
}

// hiddenBlocks are blocks whose members F5 does not publish, so the catalog lacks them.
var hiddenBlocks = []string{"volterra_http_loadbalancer.api_definition", "api_definitions", "api_rate_limit_legacy"}

// freeTextEnums are the members whose values are listed in the catalog, but which the
// provider sends as they are typed. It replaces any other enum's unknown value with
// the enum's first one.
var freeTextEnums = []string{"proto_redirect", "retry_condition", "cipher_suites", "challenge_action", "transformers"}

// requiredArguments are those that the provider requires though XC does not, spelt as in markerBlocks.
var requiredArguments = []string{
	"algo", "javascript_mode", "rate_limiter.unit", "inline_rate_limiter.unit", "signature_id", "exclude_attack_type", "exclude_violation",
	"exclude_signature_contexts.context", "exclude_violation_contexts.context", "exclude_attack_type_contexts.context",
	"prefix_list.prefixes", "prefix_list.ipv6_prefixes",
}
