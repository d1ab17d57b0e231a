package waap

import (
	"errors"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Spec is all that is read of an http_loadbalancer's spec.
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

// A balancer is a load balancer's own rules, compiled.
type balancer struct {
	spec *Spec
	// routes end with the default route.
	routes []*rule[destination]
	// inherited is the WAF of the routes that do not choose their own.
	inherited              destination
	inline, older          *ExclusionList
	ddos, blocked, trusted []*rule[action]
	api                    []*rule[action]
	screens                []screen
	challenges             []*rule[bool]
	limits                 rateLimits
	ownPolicies            []link
}

func (spec *Spec) compile(c *compiler) any {
	b := &balancer{spec: spec}
	b.inherited = destination{
		firewallAt: c.place("app_firewall", ""), firewall: c.referIfSet("app_firewall", catalog.AppFirewall, spec.Firewall),
		exclusions: c.referIfSet("waf_exclusion.waf_exclusion_policy", catalog.WAFExclusionPolicy, spec.Exclusion.Policy),
	}
	b.inline = c.exclusions("waf_exclusion.waf_exclusion_inline_rules.rules", spec.Exclusion.Inline.Rules)
	b.older = c.exclusions("waf_exclusion_rules", spec.OlderExclusions)
	b.routes = c.routes(spec.Routes)
	for i, ref := range spec.Own() {
		path := item("active_service_policies.policies", i)
		b.ownPolicies = append(b.ownPolicies, link{c.place(path, ""), c.refer(path, catalog.ServicePolicy, ref)})
	}
	if spec.InheritsPolicies() {
		c.refer(inheritedPolicies, ActivePolicies, Reference{})
	}
	b.ddos = c.ddosRules(spec.DDoSRules)
	b.blocked = c.clients("blocked_clients", spec.BlockedClients, ClientRule.block)
	b.trusted = c.clients("trusted_clients", spec.TrustedClients, ClientRule.trust)
	b.api = spec.APIRules.rules(c)
	b.screens = spec.screens(c)
	b.challenges = spec.PolicyChallenge.rules(c)
	b.limits = spec.rateLimits(c)
	spec.referToOthers(c)
	return b
}

// referToOthers notes the objects that decide no request.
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

// A Site is an HTTP load balancer with all that it refers to. It never changes, and
// any number of goroutines may use it.
type Site struct {
	// Part is the load balancer. If its Err is set, Spec is empty and all is unknown.
	*Part
	Spec *Spec

	own *balancer
	// parts has nil for an object that is not read yet.
	parts map[key]*Part
	// reached is every reference of every part.
	reached  []link
	routes   []*rule[destination]
	policies chain
	limits   [][]*rule[limited]
}

// A Lookup returns the part for an object, or nil if it has not been read yet.
type Lookup func(object.Ref) *Part

// NewSite follows a load balancer's references as far as the lookup can. It compiles
// nothing, so it is cheap to call again once the lookup has what the site [Site.Needs].
func NewSite(loadBalancer *Part, lookup Lookup) *Site {
	s := &Site{Part: loadBalancer, parts: map[key]*Part{}}
	if s.own, _ = loadBalancer.content.(*balancer); s.own == nil {
		s.own = &balancer{spec: &Spec{}, inline: &ExclusionList{}, older: &ExclusionList{}}
	}
	s.Spec = s.own.spec
	s.follow(loadBalancer.links, lookup)
	s.routes, s.policies, s.limits = s.linkRoutes(), s.linkPolicies(), s.linkLimits()
	return s
}

func (s *Site) follow(links []link, lookup Lookup) {
	for _, l := range links {
		if l.from.Kind == ActivePolicies {
			l.from = Place{Ref: s.Ref, Path: inheritedPolicies}
		}
		s.reached = append(s.reached, l)
		if _, seen := s.parts[l.to]; seen {
			continue
		}
		part := lookup(l.to.Value())
		if s.parts[l.to] = part; part != nil {
			s.follow(part.links, lookup)
		}
	}
}

// With returns the site as it would be with some objects replaced or added, its load
// balancer among them. They may refer to objects that it then [Site.Needs].
func (s *Site) With(parts ...*Part) *Site {
	find := func(ref object.Ref, otherwise *Part) *Part {
		if i := slices.IndexFunc(parts, func(p *Part) bool { return p.Ref == ref }); i >= 0 {
			return parts[i]
		}
		return otherwise
	}
	return NewSite(find(s.Ref, s.Part), func(ref object.Ref) *Part { return find(ref, s.parts[keyOf(ref)]) })
}

// Needs returns the objects that the lookup did not have. They may refer to more.
func (s *Site) Needs() []object.Ref {
	var refs []object.Ref
	for _, l := range s.reached {
		if s.parts[l.to] == nil && !slices.Contains(refs, l.to.Value()) {
			refs = append(refs, l.to.Value())
		}
	}
	return refs
}

// Uses reports whether the site is the object, or reaches it by any path.
func (s *Site) Uses(ref object.Ref) bool {
	_, reached := s.parts[keyOf(ref)]
	return reached || ref == s.Ref
}

// A Link is a reference that a site follows, from any of its objects.
type Link struct {
	From Place
	To   object.Ref
	// Err says why the object has no content, if it has none.
	Err error
}

// InDoubt reports whether a decision may be unknown for want of the link's object. A
// route, an exclusion policy or a rate limiter policy that is gone simply has no rules,
// and a policy or a firewall that is disabled does nothing.
func (l Link) InDoubt() bool {
	switch l.To.Kind {
	case catalog.Route, catalog.WAFExclusionPolicy, catalog.RateLimiterPolicy:
		return l.Err != nil && !Gone(l.Err)
	case catalog.AppFirewall, catalog.ServicePolicy, catalog.ServicePolicyRule:
		return l.Err != nil && !errors.Is(l.Err, ErrDisabled)
	default:
		return l.Err != nil && Decides(l.To.Kind)
	}
}

// Links returns them all. Those of a route that is switched off are not followed.
func (s *Site) Links() []Link {
	links := make([]Link, len(s.reached))
	for i, l := range s.reached {
		links[i] = Link{l.from, l.to.Value(), s.err(l.to)}
	}
	return links
}

// Find returns the part for the site itself or for an object that it uses, or nil.
func (s *Site) Find(ref object.Ref) *Part {
	if ref == s.Ref {
		return s.Part
	}
	return s.parts[keyOf(ref)]
}

// LastChange returns when any object that decides the site's requests was last
// written. XC does not say when a namespace's active policies were.
func (s *Site) LastChange() time.Time {
	last := s.Changed
	for _, part := range s.parts {
		if part != nil && Decides(part.Kind) && part.Changed.After(last) {
			last = part.Changed
		}
	}
	return last
}

func (s *Site) err(k key) error {
	if part := s.parts[k]; part != nil {
		return part.Err
	}
	return ErrNotRead
}

// compiled returns the content of a part, or the zero T and why there is none.
func compiled[T any](s *Site, k key) (content T, err error) {
	part := s.parts[k]
	if part == nil {
		return content, ErrNotRead
	}
	content, ok := part.content.(T)
	if !ok && part.Err == nil {
		return content, ErrNotRead
	}
	return content, part.Err
}

// Firewall returns the spec of a firewall that the site uses.
func (s *Site) Firewall(ref object.Ref) (*Firewall, error) {
	return compiled[*Firewall](s, keyOf(ref))
}

// Certificate describes an uploaded certificate that the site uses.
func (s *Site) Certificate(ref object.Ref) (Validity, error) {
	return compiled[Validity](s, keyOf(ref))
}
