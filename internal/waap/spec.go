package waap

import (
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Spec is all that is read of an HTTP or CDN load balancer's spec. A CDN one lacks some members.
type Spec struct {
	LoadBalancer
	Listener
	Protections
	PolicyChoice

	DDoSRules []DDoSRule    `json:"ddos_mitigation_rules"`
	APIRules  APIProtection `json:"api_protection_rules"`

	Pools    []WeightedPool `json:"default_route_pools"`
	PoolList struct {
		Pools []WeightedPool `json:"pools"`
	} `json:"default_pool_list"`
	UserIdentification *Reference `json:"user_identification"`
	SensitiveData      struct {
		Policy *Reference `json:"sensitive_data_policy_ref"`
	} `json:"sensitive_data_policy"`
}

// ownRules are the rules in a load balancer's own spec, compiled.
type ownRules struct {
	spec *Spec
	// routes end with the default route.
	routes []*rule[destination]
	// inherited is the WAF of the routes that do not choose their own.
	inherited destination
	// inline and older are the exclusions in waf_exclusion and in waf_exclusion_rules.
	inline, older          *ExclusionList
	ddos, blocked, trusted []*rule[action]
	api                    []*rule[action]
	remoteChecks           []remoteCheck
	challenges             []*rule[bool]
	limits                 rateLimits
	ownPolicies            []link
}

func (spec *Spec) compile(c *compiler) any {
	own := &ownRules{spec: spec}
	own.inherited = destination{
		firewallAt: c.place("app_firewall", ""),
		firewall:   c.referIfSet("app_firewall", catalog.AppFirewall, spec.Firewall),
		exclusions: c.referIfSet("waf_exclusion.waf_exclusion_policy", catalog.WAFExclusionPolicy, spec.Exclusion.Policy),
	}
	own.inline = c.exclusions("waf_exclusion.waf_exclusion_inline_rules.rules", spec.Exclusion.Inline.Rules)
	own.older = c.exclusions("waf_exclusion_rules", spec.OlderExclusions)
	own.routes = c.routes(spec.Routes)
	for i, ref := range spec.Own() {
		path := item("active_service_policies.policies", i)
		own.ownPolicies = append(own.ownPolicies, link{c.place(path, ""), c.refer(path, catalog.ServicePolicy, ref)})
	}
	if spec.InheritsPolicies() {
		c.refer(inheritedPolicies, ActivePolicies, Reference{})
	}
	own.ddos = c.ddosRules(spec.DDoSRules)
	own.blocked = c.clients("blocked_clients", spec.BlockedClients, ClientRule.block)
	own.trusted = c.clients("trusted_clients", spec.TrustedClients, ClientRule.trust)
	own.api = spec.APIRules.rules(c)
	own.remoteChecks = spec.remoteChecks(c)
	own.challenges = spec.PolicyChallenge.rules(c)
	own.limits = spec.rateLimits(c)
	spec.referToOthers(c)
	return own
}

// referToOthers records the references to objects that do not affect how a request is decided,
// such as certificates and origin pools.
func (spec *Spec) referToOthers(c *compiler) {
	for _, served := range spec.Certificates() {
		if served.Source == Uploaded {
			c.refer(served.Path, catalog.Certificate, served.Ref)
		}
	}
	c.pools("default_route_pools", spec.Pools)
	c.pools("default_pool_list.pools", spec.PoolList.Pools)
	c.referIfSet("user_identification", "user_identification", spec.UserIdentification)
	c.referIfSet("sensitive_data_policy", "sensitive_data_policy", spec.SensitiveData.Policy)
	if spec.API != nil {
		c.referIfSet("api_specification.api_definition", "api_definition", spec.API.Definition)
	}
	if spec.Challenge != nil {
		c.referIfSet("enable_challenge", "malicious_user_mitigation", spec.Challenge.Mitigation)
	}
	if spec.PolicyChallenge != nil {
		c.referIfSet("policy_based_challenge", "malicious_user_mitigation", spec.PolicyChallenge.Mitigation)
	}
}
