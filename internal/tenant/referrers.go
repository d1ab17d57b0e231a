package tenant

import (
	"context"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxIntermediates is how many routes and policies are asked for their referrers, one request each.
const maxIntermediates = 64

// policySet is the kind in which XC keeps a namespace's active policies.
const policySet catalog.Kind = "service_policy_set"

// partsThatRefer are the kinds through which a Site reaches other objects.
var partsThatRefer = []catalog.Kind{catalog.Route, catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.RateLimiterPolicy}

var errOutside = fault.New(fault.NamespaceForbidden, "outside F5XC_ALLOWED_NAMESPACES").Then("ask the server's operator to allow their namespaces")

// followReferrers asks XC what refers to the target, then what refers to those, and so on.
// That says in which namespaces to look, and which referrers are outside the allowed ones.
// Whether a load balancer really uses the target is decided later, from its Site.
func (s *userSearch) followReferrers(ctx context.Context) {
	if s.target.Kind == waap.ActivePolicies {
		s.lookIn(s.target.Namespace) // it is no object, and only its own namespace uses it
		return
	}
	round := []object.Ref{s.target}
	for len(round) > 0 {
		if len(s.waysToTarget) > maxIntermediates {
			s.lookEverywhere()
			tooMany := fault.New(fault.ResponseTooLarge, "they are too many to follow outside the allowed namespaces").Then("look at them in the XC console")
			s.gaps.addIfFailed("", "what uses the "+prose.Count(len(round), "object")+" that refer to "+s.target.String(), tooMany)
			return
		}
		results := fanout.Map(round, func(ref object.Ref) (xc.Referrers, error) { return s.view.Referrers(ctx, ref) })
		round = nil
		for _, r := range results {
			round = append(round, s.addReferrers(r.Item, r.Value, r.Err)...)
		}
	}
}

func (s *userSearch) lookEverywhere() {
	for _, namespace := range s.view.XC.Namespaces() {
		s.lookIn(namespace)
	}
}

// lookIn adds all load balancers of a namespace to the search.
func (s *userSearch) lookIn(namespace string) {
	for _, kind := range siteKinds {
		s.lists[collection{kind, namespace}] = true
	}
}

func (s *userSearch) looksIn(namespace string) bool {
	return slices.ContainsFunc(siteKinds, func(kind catalog.Kind) bool { return s.lists[collection{kind, namespace}] })
}

// addReferrers records what refers to an object. It returns those referrers whose own
// referrers are still to be asked for.
func (s *userSearch) addReferrers(to object.Ref, from xc.Referrers, err error) (next []object.Ref) {
	if err != nil {
		// Even if the object does not exist yet, something may already refer to its name.
		s.lookEverywhere()
		if !fault.Is(err, fault.NotFound) {
			s.gaps.addIfFailed(to.Namespace, "what uses "+to.String(), err)
		}
		return nil
	}
	//guard:hidden-users from.Hidden > 0 => false
	if from.Hidden > 0 {
		s.gaps.addIfFailed("", prose.Count(from.Hidden, "referrer")+" of "+to.String(), errOutside)
	}
	for _, ref := range from.Refs {
		s.lists[collection{catalog.HTTPLoadBalancer, ref.Namespace}] = true
		generated := strings.HasPrefix(ref.Name, waap.VirtualHostPrefix)
		switch {
		case waap.IsLoadBalancer(ref.Kind):
			s.lists[collectionOf(ref)] = true
		case generated:
			// It belongs to one of the namespace's HTTP load balancers.
		case ref.Kind == policySet:
			s.lookIn(ref.Namespace)
		case s.waysToTarget[ref]:
			// It has been followed.
		case slices.Contains(partsThatRefer, ref.Kind):
			s.waysToTarget[ref] = true
			next = append(next, ref)
		default:
			notASite := fault.Invalid("it uses %s, and is not an HTTP or CDN load balancer", to).Then("look at its events in the XC console")
			s.gaps.addIfFailed(ref.Namespace, "the traffic of "+ref.String(), notASite)
		}
	}
	return next
}

// followActivePolicies finds the namespaces whose active policies lead to the target. XC
// may not report that as a reference.
func (s *userSearch) followActivePolicies(ctx context.Context) {
	var policies []object.Ref
	for ref := range s.waysToTarget {
		if ref.Kind == catalog.ServicePolicy {
			policies = append(policies, ref)
		}
	}
	if len(policies) == 0 {
		return
	}
	shared := slices.ContainsFunc(policies, object.Ref.Protected)
	if shared {
		s.gaps.addIfFailed("", "which other namespaces have a shared policy active that leads to "+s.target.String(), errOutside)
	}
	results := fanout.Map(s.view.XC.Namespaces(), func(namespace string) ([]object.Ref, error) {
		return s.view.ActivePolicies(ctx, namespace)
	})
	for _, r := range results {
		namespace := r.Item
		switch {
		case r.Err != nil && (shared || s.looksIn(namespace)):
			s.gaps.addIfFailed(namespace, "the active service policies", r.Err)
		case slices.ContainsFunc(r.Value, func(ref object.Ref) bool { return s.waysToTarget[ref] }):
			s.lookIn(namespace)
		}
	}
}
