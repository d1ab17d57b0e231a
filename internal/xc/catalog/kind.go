package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/data"
)

// Kind is a type of XC configuration object, spelt as XC spells it.
type Kind string

// The kinds that code refers to by name.
const (
	HTTPLoadBalancer   Kind = "http_loadbalancer"
	TCPLoadBalancer    Kind = "tcp_loadbalancer"
	CDNLoadBalancer    Kind = "cdn_loadbalancer"
	OriginPool         Kind = "origin_pool"
	Healthcheck        Kind = "healthcheck"
	Route              Kind = "route"
	Certificate        Kind = "certificate"
	AppFirewall        Kind = "app_firewall"
	WAFExclusionPolicy Kind = "waf_exclusion_policy"
	ServicePolicy      Kind = "service_policy"
	ServicePolicyRule  Kind = "service_policy_rule"
	RateLimiter        Kind = "rate_limiter"
	RateLimiterPolicy  Kind = "rate_limiter_policy"
	IPPrefixSet        Kind = "ip_prefix_set"
)

// ActivePolicies stands for a namespace's list of active service policies. It is no object of
// XC's, so it is not among [Kinds] and has no name. A plan can replace it.
const ActivePolicies Kind = "active_service_policies"

// traits are the special things about a kind, as a set of flags.
type traits uint8

const (
	creatable   traits = 1 << iota // a plan may create one
	replaceable                    // a plan may change one
	sensitive                      // its spec is built around credentials
	systemOnly                     // it lives in the namespace system and nowhere else
)

// readOnly is a kind with none of the traits, so no plan may write it.
const readOnly traits = 0

type kindInfo struct {
	kind   Kind
	topic  Topic
	traits traits
}

var kinds = []kindInfo{
	{HTTPLoadBalancer, LoadBalancing, replaceable},
	{TCPLoadBalancer, LoadBalancing, readOnly},
	{"udp_loadbalancer", LoadBalancing, readOnly},
	{CDNLoadBalancer, LoadBalancing, replaceable},
	{"cdn_cache_rule", LoadBalancing, readOnly},
	{OriginPool, LoadBalancing, readOnly},
	{Healthcheck, LoadBalancing, creatable},
	{Route, LoadBalancing, readOnly},
	{Certificate, LoadBalancing, sensitive},
	{"certificate_chain", LoadBalancing, readOnly},
	{"trusted_ca_list", LoadBalancing, readOnly},
	{"bigip_virtual_server", LoadBalancing, readOnly},
	{"public_ip", LoadBalancing, readOnly},

	{AppFirewall, WAF, creatable | replaceable},
	{WAFExclusionPolicy, WAF, creatable | replaceable},

	{ServicePolicy, Policies, creatable | replaceable},
	{ServicePolicyRule, Policies, readOnly},
	{"service_policy_set", Policies, readOnly},
	{RateLimiter, Policies, creatable},
	{RateLimiterPolicy, Policies, creatable},
	{IPPrefixSet, Policies, creatable | replaceable},
	{"forward_proxy_policy", Policies, readOnly},
	{"policer", Policies, readOnly},
	{"protocol_policer", Policies, readOnly},

	{"bot_defense_app_infrastructure", BotAndUsers, readOnly},
	{"malicious_user_mitigation", BotAndUsers, readOnly},
	{"user_identification", BotAndUsers, readOnly},
	{"app_setting", BotAndUsers, readOnly},
	{"app_type", BotAndUsers, readOnly},

	{"api_definition", APISecurity, readOnly},
	{"app_api_group", APISecurity, readOnly},
	{"api_discovery", APISecurity, readOnly},
	{"api_crawler", APISecurity, sensitive},
	{"api_testing", APISecurity, sensitive},
	{"sensitive_data_policy", APISecurity, readOnly},
	{"data_type", APISecurity, readOnly},

	{"network_firewall", NetworkSecurity, systemOnly},
	{"enhanced_firewall_policy", NetworkSecurity, readOnly},
	{"fast_acl", NetworkSecurity, readOnly},

	{"dns_zone", DNS, systemOnly},
	{"dns_load_balancer", DNS, systemOnly},
	{"dns_lb_pool", DNS, systemOnly},
	{"dns_lb_health_check", DNS, systemOnly},
	{"geo_location_set", DNS, readOnly},

	{"alert_policy", Observability, readOnly},
	{"alert_receiver", Observability, sensitive},
	{"global_log_receiver", Observability, sensitive},
}

// Kinds returns every supported kind, grouped by topic.
func Kinds() []Kind {
	all := make([]Kind, len(kinds))
	for i, info := range kinds {
		all[i] = info.kind
	}
	return all
}

// everydayNames are what people call some kinds, by their stems.
var everydayNames = map[string]Kind{
	"httpslb": HTTPLoadBalancer, "cert": Certificate,
	"waf": AppFirewall, "wafpolicy": AppFirewall, "applicationfirewall": AppFirewall, "webapplicationfirewall": AppFirewall,
	"exclusionpolicy": WAFExclusionPolicy, "prefixset": IPPrefixSet,
}

// ParseKind finds the kind that s spells. It forgives letter case, separators,
// plurals, "lb" for "load balancer", and everyday names such as "waf".
func ParseKind(s string) (Kind, bool) {
	if k := Kind(s); k.Topic() != "" {
		return k, true
	}
	want := stem(s)
	for _, info := range kinds {
		if stem(string(info.kind)) == want {
			return info.kind, true
		}
	}
	kind, ok := everydayNames[want]
	return kind, ok
}

// Resembling returns the kinds whose names contain s. For "load balancer" there are several.
func Resembling(s string) []Kind {
	return slices.DeleteFunc(Kinds(), func(k Kind) bool { return stem(s) == "" || !strings.Contains(stem(string(k)), stem(s)) })
}

// stem reduces all the spellings of a kind to one.
func stem(s string) string {
	s = strings.Join(strings.Fields(strings.ToLower(s)), "")
	s = strings.ReplaceAll(strings.ReplaceAll(s, "_", ""), "-", "")
	s = strings.ReplaceAll(s, "loadbalancer", "lb")
	if singular, ok := strings.CutSuffix(s, "ies"); ok {
		return singular + "y"
	}
	return strings.TrimSuffix(s, "s")
}

func (k Kind) info() kindInfo {
	for _, info := range kinds {
		if info.kind == k {
			return info
		}
	}
	return kindInfo{}
}

func (k Kind) is(t traits) bool { return k.info().traits&t != 0 }

// Topic returns the kind's topic, or "" for a kind that is not supported.
func (k Kind) Topic() Topic { return k.info().topic }

// Creatable reports whether a plan may create an object of this kind.
func (k Kind) Creatable() bool { return k.is(creatable) }

// Writable reports whether a plan may create or change an object of this kind.
func (k Kind) Writable() bool { return k.is(creatable|replaceable) || k == ActivePolicies }

// Sensitive reports whether the kind's spec must never be shown.
func (k Kind) Sensitive() bool { return k.is(sensitive) }

// Home returns the only namespace in which the kind can live, or "" if any will do.
func (k Kind) Home() string {
	if k.is(systemOnly) {
		return "system"
	}
	return ""
}

// List returns the operation that lists the kind in one namespace.
func (k Kind) List() Op { return Op(k + ".API.List") }

// Get returns the operation that reads one object.
func (k Kind) Get() Op { return Op(k + ".API.Get") }

// Create returns the operation that creates an object, or "" if no plan may.
func (k Kind) Create() Op {
	if !k.is(creatable) {
		return ""
	}
	return Op(k + ".API.Create")
}

// Replace returns the operation that overwrites an object, or "" if no plan may.
func (k Kind) Replace() Op {
	if k == ActivePolicies {
		return SetActiveServicePolicies
	}
	if !k.is(replaceable) {
		return ""
	}
	return Op(k + ".API.Replace")
}

// SecretPaths returns the member names that lead from the spec to each secret.
// A path passes through lists without naming them: it covers every item. The result is shared, so do not change it.
func (k Kind) SecretPaths() [][]string { return secretPaths()[k] }

var secretPaths = sync.OnceValue(func() map[Kind][][]string {
	paths := map[Kind][][]string{}
	for kind, all := range api().Secrets {
		for _, dotted := range all {
			paths[Kind(kind)] = append(paths[Kind(kind)], strings.Split(dotted, "."))
		}
	}
	return paths
})

// Schema describes the spec of a writable kind. It is nil for any other.
func (k Kind) Schema() *Schema {
	if k == ActivePolicies {
		return activePoliciesSchema()
	}
	if !k.Writable() {
		return nil
	}
	return schemaOf(specs().Schemas[specs().Roots[string(k)]])
}

// activePoliciesSchema describes {"service_policies": [reference]}. The references are like
// those in a load balancer's own list, but a namespace may have more of them.
func activePoliciesSchema() *Schema {
	const maxPolicies = 32
	reference := HTTPLoadBalancer.Schema().Member("active_service_policies").Member("policies").Item()
	list := &data.Node{Type: data.List, Item: reference.node, Rules: data.Rules{Max: new(int64(maxPolicies))}}
	return &Schema{&data.Node{Type: data.Object, Members: map[string]*data.Node{"service_policies": list}}}
}
