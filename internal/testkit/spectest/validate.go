package spectest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

type problem struct{ path, text string }

// validator collects every way in which a value departs from a schema.
type validator struct {
	doc      *document
	problems []problem
}

func (v *validator) report(path, format string, args ...any) {
	v.problems = append(v.problems, problem{path, fmt.Sprintf(format, args...)})
}

func (v *validator) value(path string, s *schema, value any) {
	s = v.doc.resolve(s)
	if value == nil {
		return
	}
	if got := typeOf(value); got != s.Type && (got != "integer" || s.Type != "number") {
		v.report(path, "is of type %s, want %s", got, s.Type)
		return
	}
	switch value := value.(type) {
	case map[string]any:
		if s.Message != "" || s.Properties != nil { // anything else is a free-form map
			v.object(path, s, value)
		}
	case []any:
		for i, item := range value {
			v.value(fmt.Sprintf("%s[%d]", path, i), s.Items, item)
		}
	case string:
		if s.Enum != nil && !slices.Contains(s.Enum, value) {
			v.report(path, "%q is not in the enum", value)
		}
		if _, err := time.Parse(time.RFC3339, value); s.Format == "date-time" && err != nil {
			v.report(path, "%q is not an RFC 3339 time", value)
		}
	}
}

func typeOf(value any) string {
	switch value := value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return "integer"
		}
		return "number"
	}
	return "boolean"
}

func (v *validator) object(path string, s *schema, members map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := s.Properties[name]
		if member == nil {
			member = hiddenIn(s, name).schema
		}
		if member == nil {
			v.report(path+"."+name, "unknown member")
			continue
		}
		v.value(path+"."+name, member, members[name])
	}
	for _, group := range s.oneOf {
		var set []string
		for name, value := range members {
			if value != nil && (slices.Contains(group, name) || slices.Contains(group, hiddenIn(s, name).beside)) {
				set = append(set, name)
			}
		}
		if len(set) > 1 {
			slices.Sort(set)
			v.report(path, "%s are in one oneof group", strings.Join(set, " and "))
		}
	}
}

// hiddenMember is a member that XC accepts although the files leave it out.
type hiddenMember struct {
	owner  string // the end of the protobuf message's name
	name   string
	schema *schema
	beside string // a published member of its oneof group
}

var (
	text      = &schema{Type: "string"}
	anyObject = &schema{Type: "object"}
	ipv6Entry = &schema{Type: "object", Properties: map[string]*schema{"ipv6_prefix": text, "description": text}}
)

func listOf(item *schema) *schema { return &schema{Type: "array", Items: item} }

const policyRule = ".service_policy_rule.GlobalSpecType"

var hiddenMembers = []hiddenMember{
	{".ReplaceRequest", "resource_version", text, ""},
	{".MessageMetaType", "disable", &schema{Type: "boolean"}, ""},
	{".views.ObjectRefType", "kind", text, ""},
	{".http_loadbalancer.SpecType", "waf_exclusion_rules", listOf(&schema{Ref: "policySimpleWafExclusionRule"}), ""},
	{".http_loadbalancer.SpecType", "api_rate_limit_legacy", anyObject, "disable_rate_limit"},
	{".http_loadbalancer.SpecType", "api_definition", anyObject, "disable_api_definition"},
	{".http_loadbalancer.SpecType", "api_definitions", anyObject, "disable_api_definition"},
	{".http_loadbalancer.SpecType", "l7_ddos_action_none", anyObject, "l7_ddos_action_default"},
	{".L7DDoSProtectionSettings", "mitigation_none", anyObject, "mitigation_block"},
	{".app_firewall.SpecType", "use_loadbalancer_setting", anyObject, "blocking"},
	{".ip_prefix_set.SpecType", "ipv6_prefixes", listOf(ipv6Entry), ""},
	{".views.PrefixStringListType", "ipv6_prefixes", listOf(text), ""},
	{".policy.PrefixMatchList", "ipv6_prefixes", listOf(text), ""},
	{".ip_prefix_set.SpecType", "prefix", listOf(text), ""},
	{".ip_prefix_set.SpecType", "ipv6_prefix", listOf(text), ""},
	{".service_policy.SpecType", "algo", text, ""},
	{".service_policy.SpecType", "port_matcher", anyObject, ""},
	{".service_policy.SpecType", "rules", listOf(anyObject), ""},
	{".service_policy.SpecType", "simple_rules", listOf(anyObject), ""},
	{policyRule, "challenge_action", text, ""},
	{policyRule, "origin_server_subsets_action", anyObject, ""},
	{policyRule, "additional_api_group_matchers", listOf(anyObject), ""},
	{policyRule, "forwarding_class", listOf(anyObject), ""},
	{policyRule, "goto_policy", listOf(anyObject), ""},
	{policyRule, "rate_limiter", listOf(anyObject), ""},
	{policyRule, "scheme", listOf(text), ""},
	{policyRule, "client_role", anyObject, ""},
	{policyRule, "l4_dest_matcher", anyObject, ""},
	{policyRule, "malicious_user_mitigation_bypass", anyObject, ""},
	{policyRule, "server_selector", anyObject, ""},
	{policyRule, "url_matcher", anyObject, ""},
	{policyRule, "virtual_host_matcher", anyObject, ""},
	{".healthcheck.SpecType", "jitter", &schema{Type: "integer"}, ""},
}

var eitherWrite = strings.NewReplacer(".CreateSpecType", ".SpecType", ".ReplaceSpecType", ".SpecType")

func hiddenIn(s *schema, name string) hiddenMember {
	for _, h := range hiddenMembers {
		if h.name == name && strings.HasSuffix(eitherWrite.Replace(s.Message), h.owner) {
			return h
		}
	}
	return hiddenMember{}
}
