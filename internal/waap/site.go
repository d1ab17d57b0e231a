package waap

import (
	"errors"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Site is an HTTP or CDN load balancer with all that it refers to. It never changes, and
// any number of goroutines may use it.
type Site struct {
	// Part is the load balancer. If its Err is set, Spec is empty and all is unknown.
	*Part
	Spec *Spec

	own *ownRules
	// parts has nil for an object that is not read yet.
	parts map[partKey]*Part
	// reached is every reference that was followed, from the load balancer and from its parts.
	reached  []link
	routes   []*rule[destination]
	policies chain
	limits   [][]*rule[appliedLimits]
}

// A Lookup returns the part for an object, or nil if it has not been read yet.
type Lookup func(object.Ref) *Part

// NewSite follows a load balancer's references as far as the lookup can. It compiles
// nothing, so it is cheap to call again once the lookup has the objects from [Site.Needs].
func NewSite(loadBalancer *Part, lookup Lookup) *Site {
	s := &Site{Part: loadBalancer, parts: map[partKey]*Part{}}
	s.own, _ = loadBalancer.content.(*ownRules)
	if s.own == nil {
		s.own = &ownRules{spec: &Spec{}, inline: &ExclusionList{}, older: &ExclusionList{}}
	}
	s.Spec = s.own.spec
	s.follow(loadBalancer.links, lookup)
	s.routes = s.linkRoutes()
	s.policies = s.linkPolicies()
	s.limits = s.linkLimits()
	return s
}

// follow adds the parts that links lead to, and those that they refer to.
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
		s.parts[l.to] = part
		if part != nil {
			s.follow(part.links, lookup)
		}
	}
}

// With returns the site as it would be with some objects replaced or added, its load
// balancer among them. If they refer to further objects, [Site.Needs] lists those.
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

// InDoubt reports whether a decision may be unknown because the link's object is unavailable. A
// route, an exclusion policy or a rate limiter policy that is gone simply has no rules,
// and a policy or a firewall that is disabled does nothing.
func (l Link) InDoubt() bool {
	switch l.To.Kind {
	case catalog.Route, catalog.WAFExclusionPolicy, catalog.RateLimiterPolicy:
		return l.Err != nil && !Gone(l.Err)
	case catalog.AppFirewall, catalog.ServicePolicy, catalog.ServicePolicyRule:
		return l.Err != nil && !errors.Is(l.Err, ErrDisabled)
	default:
		return l.Err != nil && AffectsDecisions(l.To.Kind)
	}
}

// HidesLinks reports whether the link's object could not be read, and may refer to further objects.
func (l Link) HidesLinks() bool {
	if l.Err == nil || Gone(l.Err) || isBuiltIn(l.To) {
		return false
	}
	referringKinds := []catalog.Kind{ActivePolicies, catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.RateLimiterPolicy, catalog.Route}
	return slices.Contains(referringKinds, l.To.Kind)
}

// Links returns every reference that the site follows. Those of a route that is switched off are not followed.
func (s *Site) Links() []Link {
	links := make([]Link, len(s.reached))
	for i, l := range s.reached {
		links[i] = Link{From: l.from, To: l.to.Value(), Err: s.err(l.to)}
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
		if part != nil && AffectsDecisions(part.Kind) && part.Changed.After(last) {
			last = part.Changed
		}
	}
	return last
}

func (s *Site) err(k partKey) error {
	if part := s.parts[k]; part != nil {
		return part.Err
	}
	return ErrNotRead
}

// compiled returns the content of a part, or the zero T and why there is none.
func compiled[T any](s *Site, k partKey) (content T, err error) {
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
