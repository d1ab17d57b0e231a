package waap

import (
	"errors"
	"strconv"
	"time"
	"unique"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Kinds that only a [Site] refers to.
const (
	// ActivePolicies stands for a namespace's active service policies, in their order.
	ActivePolicies              = catalog.ActivePolicies
	ASNSet         catalog.Kind = "bgp_asn_set"
)

// Why a part has no content, besides any error in reading it.
var (
	ErrMissing  = errors.New("does not exist")
	ErrDisabled = errors.New("is disabled")
	ErrNotRead  = errors.New("was not read")
)

// Gone reports whether a part's error says that XC has nothing there to apply, rather
// than that it could not be read.
func Gone(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, ErrDisabled) }

// An Object is a configuration object as it was read.
type Object struct {
	object.Ref
	Labels   map[string]string
	Disabled bool
	// Changed is when it was last written, if XC says.
	Changed time.Time
	// Decode fills a typed view from the spec. It may be nil unless [NeedsSpec].
	Decode func(view any) error
}

// A Part is one object, compiled. It keeps no JSON and never changes, so any number
// of sites and goroutines can share it.
type Part struct {
	object.Ref
	Labels   map[string]string
	Disabled bool
	Changed  time.Time
	// Err says why the part has no content.
	Err error

	content any
	links   []link
}

// A partKey names a part, and is quicker to look up than its Ref.
type partKey = unique.Handle[object.Ref]

func keyOf(ref object.Ref) partKey { return unique.Make(ref) }

// A link is a reference from a place in one part to another part.
type link struct {
	from Place
	to   partKey
}

// A view is the typed spec of a kind, which compiles to a part's content.
type view interface{ compile(*compiler) any }

var views = map[catalog.Kind]func() view{
	catalog.HTTPLoadBalancer:   func() view { return new(Spec) },
	catalog.CDNLoadBalancer:    func() view { return new(Spec) },
	catalog.Route:              func() view { return new(RouteObject) },
	catalog.AppFirewall:        func() view { return new(Firewall) },
	catalog.WAFExclusionPolicy: func() view { return new(ExclusionPolicy) },
	catalog.ServicePolicy:      func() view { return new(ServicePolicy) },
	catalog.ServicePolicyRule:  func() view { return new(PolicyRuleSpec) },
	catalog.IPPrefixSet:        func() view { return new(prefixSet) },
	ASNSet:                     func() view { return new(ASNumbers) },
	catalog.RateLimiter:        func() view { return new(rateLimiter) },
	catalog.RateLimiterPolicy:  func() view { return new(rateLimiterPolicy) },
	catalog.Certificate:        func() view { return new(Certificate) },
}

// IsLoadBalancer reports whether an object of a kind is a site's load balancer.
func IsLoadBalancer(kind catalog.Kind) bool {
	return kind == catalog.HTTPLoadBalancer || kind == catalog.CDNLoadBalancer
}

// NeedsSpec reports whether a site reads objects of a kind. For other kinds, such as
// origin pools, it only matters whether the object exists.
func NeedsSpec(kind catalog.Kind) bool { return views[kind] != nil }

// AffectsDecisions reports whether objects of a kind can change the result of [Site.Decide].
func AffectsDecisions(kind catalog.Kind) bool {
	return kind == ActivePolicies || (NeedsSpec(kind) && kind != catalog.Certificate)
}

// Compile makes a part of an object of any kind. A load balancer that is disabled
// keeps its content, so that it can still be judged.
func Compile(o Object) *Part {
	p := &Part{Ref: o.Ref, Labels: o.Labels, Disabled: o.Disabled, Changed: o.Changed}
	switch {
	case o.Disabled && !IsLoadBalancer(o.Kind):
		p.Err = ErrDisabled
	case NeedsSpec(o.Kind) && o.Decode == nil:
		p.Err = ErrNotRead
	case NeedsSpec(o.Kind):
		spec := views[o.Kind]()
		p.Err = o.Decode(spec)
		if p.Err == nil {
			c := &compiler{Ref: o.Ref}
			p.content = spec.compile(c)
			p.links = c.links
		}
	}
	return p
}

// Absent is the part for an object that is missing ([ErrMissing]) or unreadable.
func Absent(ref object.Ref, err error) *Part { return &Part{Ref: ref, Err: err} }

// ActiveListOf names the part that [ActiveList] makes.
func ActiveListOf(namespace string) object.Ref {
	return object.Ref{Kind: ActivePolicies, Namespace: namespace}
}

// ActiveList is the part for a namespace's active service policies.
func ActiveList(namespace string, policies []object.Ref) *Part {
	p := &Part{Ref: ActiveListOf(namespace)}
	for _, ref := range policies {
		ref.Kind = catalog.ServicePolicy
		p.links = append(p.links, link{Place{Ref: p.Ref}, keyOf(ref)})
	}
	return p
}

// A Place is a member of an object's spec, named as get_object takes it.
type Place struct {
	object.Ref
	Path string `json:"path,omitempty"`
	// Rule is the name of the rule there, if it has one.
	Rule string `json:"rule,omitempty"`
}

// A compiler compiles one object, and records what it refers to.
type compiler struct {
	object.Ref
	links []link
}

func (c *compiler) place(path, rule string) Place { return Place{c.Ref, path, rule} }

// refer records that the member at path refers to another object, and returns that object's key.
func (c *compiler) refer(path string, kind catalog.Kind, to Reference) partKey {
	k := keyOf(to.Resolve(kind, c.Namespace))
	c.links = append(c.links, link{c.place(path, ""), k})
	return k
}

// referIfSet returns the zero partKey for a reference that is not set.
func (c *compiler) referIfSet(path string, kind catalog.Kind, to *Reference) partKey {
	if to == nil || to.Name == "" {
		return partKey{}
	}
	return c.refer(path, kind, *to)
}

// item returns the path of a list's entry.
func item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// below returns the path of a member of the object at path.
func below(path, member string) string {
	if path == "" {
		return member
	}
	return path + "." + member
}
