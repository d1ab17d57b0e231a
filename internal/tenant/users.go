package tenant

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// maxUsers is how many Sites one call may hold. With more than fewUsers, it counts
	// as a survey until it ends.
	maxUsers, fewUsers = 2000, 100
	// maxBetween is how many routes and policies are asked for their referrers, one request each.
	maxBetween = 64
)

// Users are the load balancers that reach an object, by any path.
type Users struct {
	// Sites are in the order of their namespaces and names.
	Sites []*waap.Site
	// Gaps say why there may be more.
	Gaps []Gap
}

// Complete reports whether nothing but Sites uses the object.
func (u Users) Complete() bool { return len(u.Gaps) == 0 }

// SitesUsing returns the Sites that a change of an object would touch: through their own
// members, custom routes, policies or their namespace's active policies. The object may
// be a load balancer, or not exist yet. Its gaps are also the View's. A View searches
// once for each object, so do not change the lists.
func (v *View) SitesUsing(ctx context.Context, ref object.Ref) Users {
	users, _ := v.users.get(ref, func() (Users, error) { return v.searchUsers(ctx, ref), nil })
	return users
}

func (v *View) searchUsers(ctx context.Context, ref object.Ref) Users {
	s := &userSearch{view: v, target: ref, between: map[object.Ref]bool{ref: true}, namespaces: map[string]bool{ref.Namespace: true}}
	var sites []*waap.Site
	if ref.Kind == catalog.HTTPLoadBalancer {
		site, err := v.Site(ctx, ref)
		if s.miss(ref.Namespace, ref.String(), err); err == nil {
			sites = append(sites, site)
		}
	} else {
		s.followReferrers(ctx)
		s.followActivePolicies(ctx)
		s.miss("", "what uses "+ref.String(), v.XC.Survey(ctx, func() error {
			if sites = s.walk(ctx); len(sites) > fewUsers {
				v.XC.Linger(ctx)
			}
			return nil
		}))
	}
	v.note(s.all()...)
	return Users{sites, s.all()}
}

// A userSearch asks XC what refers to an object only to learn where to look, and
// what is out of sight. Whether a load balancer uses it is for its Site to say.
type userSearch struct {
	gapList
	view   *View
	target object.Ref
	// between holds the target, and every object through which it can be reached.
	between    map[object.Ref]bool
	namespaces map[string]bool
}

func (s *userSearch) lookEverywhere() {
	for _, namespace := range s.view.XC.Namespaces() {
		s.namespaces[namespace] = true
	}
}

func (s *userSearch) followReferrers(ctx context.Context) {
	round := []object.Ref{s.target}
	// XC knows nothing of the references that a draft adds.
	for ref := range s.view.drafts {
		switch {
		case ref.Kind == catalog.HTTPLoadBalancer:
			s.namespaces[ref.Namespace] = true
		case ref != s.target:
			s.lookEverywhere()
		}
	}
	for len(round) > 0 {
		if len(s.between) > maxBetween {
			s.lookEverywhere()
			s.miss("", "what uses the "+prose.Count(len(round), "object")+" that refer to "+s.target.String(),
				fault.New(fault.ResponseTooLarge, "they are too many to follow outside the allowed namespaces").Then("look at them in the XC console"))
			return
		}
		results := fanout.Map(round, func(ref object.Ref) (xc.Referrers, error) { return s.view.Referrers(ctx, ref) })
		round = nil
		for _, r := range results {
			round = append(round, s.noteReferrers(r.Item, r.Value, r.Err)...)
		}
	}
}

// noteReferrers returns those whose own referrers are still to be asked for.
func (s *userSearch) noteReferrers(to object.Ref, from xc.Referrers, err error) (next []object.Ref) {
	if err != nil {
		s.lookEverywhere()
		if !fault.Is(err, fault.NotFound) { // a reference may be waiting for the name
			s.miss(to.Namespace, "what uses "+to.String(), err)
		}
		return nil
	}
	//guard:hidden-users from.Hidden > 0 => false
	if from.Hidden > 0 {
		s.miss("", prose.Count(from.Hidden, "referrer")+" of "+to.String(), errOutside)
	}
	for _, ref := range from.Refs {
		s.namespaces[ref.Namespace] = true
		generated := strings.HasPrefix(ref.Name, waap.VirtualHostPrefix)
		switch {
		case ref.Kind == catalog.HTTPLoadBalancer, generated, s.between[ref]:
		case ref.Kind == policySet: // where XC keeps a namespace's active policies
		case slices.Contains(partsThatRefer, ref.Kind):
			s.between[ref] = true
			next = append(next, ref)
		default:
			s.miss(ref.Namespace, "the traffic of "+ref.String(),
				fault.Invalid("it uses %s, and is not an HTTP load balancer", to).Then("look at its events in the XC console"))
		}
	}
	return next
}

const policySet catalog.Kind = "service_policy_set"

// partsThatRefer are the kinds through which a Site reaches other objects.
var partsThatRefer = []catalog.Kind{catalog.Route, catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.RateLimiterPolicy}

var errOutside = fault.New(fault.NamespaceForbidden, "outside F5XC_ALLOWED_NAMESPACES").Then("ask the server's operator to allow their namespaces")

// followActivePolicies finds the namespaces that put one of the policies on the way
// in force, which XC may not report as a reference.
func (s *userSearch) followActivePolicies(ctx context.Context) {
	var policies []object.Ref
	for ref := range s.between {
		if ref.Kind == catalog.ServicePolicy {
			policies = append(policies, ref)
		}
	}
	if len(policies) == 0 {
		return
	}
	shared := slices.ContainsFunc(policies, object.Ref.Protected)
	if shared {
		s.miss("", "which other namespaces have a shared policy active that leads to "+s.target.String(), errOutside)
	}
	for _, r := range fanout.Map(s.view.XC.Namespaces(), func(namespace string) ([]object.Ref, error) { return s.view.ActivePolicies(ctx, namespace) }) {
		switch {
		case r.Err != nil && (shared || s.namespaces[r.Item]):
			s.miss(r.Item, "the active service policies", r.Err)
		case slices.ContainsFunc(r.Value, func(ref object.Ref) bool { return s.between[ref] }):
			s.namespaces[r.Item] = true
		}
	}
}

func (s *userSearch) walk(ctx context.Context) (sites []*waap.Site) {
	wanted := func(kind catalog.Kind) bool { return waap.Decides(kind) || kind == s.target.Kind }
	r := resolver{view: s.view, wanted: wanted, compiled: new(compiled), byList: true}
	var count atomic.Int64
	resolve := func(ctx context.Context, lb xc.Object) *waap.Site {
		site, unread := r.resolve(ctx, compile(lb))
		if site.Err != nil {
			s.miss(lb.Namespace, "whether "+lb.Name+" uses "+s.target.String(), site.Err)
		}
		uses := site.Uses(s.target)
		for _, u := range unread {
			if uses {
				s.view.note(u.gap) // the Site is known to be a user, but not known whole
			}
			if u.ref != s.target && s.between[u.ref] && !uses {
				s.note(u.gap)
			}
		}
		return site
	}
	users := keeper[*waap.Site, *waap.Site]{sitesAtOnce, resolve, func(site *waap.Site) (*waap.Site, bool) {
		return site, site.Uses(s.target) && count.Add(1) <= maxUsers
	}}.reporting(ctx, catalog.HTTPLoadBalancer)
	// A shared object's own namespace need not be allowed, and holds no load balancer.
	namespaces := slices.DeleteFunc(slices.Sorted(maps.Keys(s.namespaces)), func(namespace string) bool { return !s.view.XC.Allows(namespace) })
	for _, got := range fanout.Map(namespaces, func(namespace string) ([]*waap.Site, error) {
		sites, _, err := users.read(ctx, s.view, loadBalancers(namespace))
		return sites, err
	}) {
		s.miss(got.Item, "load balancers", got.Err)
		sites = append(sites, got.Value...)
	}
	if more := count.Load() - maxUsers; more > 0 {
		s.miss("", prose.Count(more, "more load balancer")+" that use "+s.target.String(),
			fault.New(fault.ResponseTooLarge, "only %d are examined", maxUsers).Then("judge the change on one load balancer first"))
	}
	return sites
}
