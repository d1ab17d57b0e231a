package edit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Home is a list of exclusions, in a load balancer or in a policy.
type Home struct {
	object.Ref
	List List
}

// In returns the rules of a list that is in lb itself.
func (h Home) In(lb waap.LoadBalancer) []waap.Exclusion {
	switch {
	case h.Kind != catalog.HTTPLoadBalancer:
		return nil
	case slices.Equal(h.List, InlineExclusions):
		return lb.Exclusion.Inline.Rules
	}
	return lb.OlderExclusions
}

func policyHome(lb object.Ref, policy *waap.Reference) Home {
	return Home{policy.Resolve(catalog.WAFExclusionPolicy, lb.Namespace), PlainExclusions}
}

// ownHomes returns the lists that apply where no route has its own policy.
func ownHomes(ref object.Ref, lb waap.LoadBalancer) []Home {
	var homes []Home
	if lb.Exclusion.Policy != nil {
		homes = append(homes, policyHome(ref, lb.Exclusion.Policy))
	} else if len(lb.Exclusion.Inline.Rules) > 0 || len(lb.OlderExclusions) == 0 {
		homes = append(homes, Home{ref, InlineExclusions})
	}
	if len(lb.OlderExclusions) > 0 {
		homes = append(homes, Home{ref, PlainExclusions})
	}
	return homes
}

// Homes returns every list of exclusions that a load balancer uses.
func Homes(ref object.Ref, lb waap.LoadBalancer) []Home {
	homes := ownHomes(ref, lb)
	for _, route := range lb.Routes {
		if route.Simple != nil && route.Simple.Options.ExclusionPolicy != nil {
			home := policyHome(ref, route.Simple.Options.ExclusionPolicy)
			if !slices.ContainsFunc(homes, func(h Home) bool { return h.Ref == home.Ref }) {
				homes = append(homes, home)
			}
		}
	}
	return homes
}

// HomeFor returns the list that decides the requests in scope, and warns of
// routes that send some of them to another. fixing, if set, is a request that
// must certainly get there.
func HomeFor(ref object.Ref, lb waap.LoadBalancer, scope waap.Scope, fixing *waap.Request) (home Home, warnings []string, err error) {
	taker := slices.IndexFunc(lb.Routes, func(r waap.Route) bool { return r.Disabled == nil && r.Simple != nil && r.Simple.Takes(scope) })
	policyOf := func(route *waap.SimpleRoute) object.Ref {
		if policy := cmp.Or(route.Options.ExclusionPolicy, lb.Exclusion.Policy); policy != nil {
			return policyHome(ref, policy).Ref
		}
		return ref
	}
	own := ownHomes(ref, lb)
	switch {
	case taker >= 0 && lb.Routes[taker].Simple.Options.ExclusionPolicy != nil:
		home = Home{policyOf(lb.Routes[taker].Simple), PlainExclusions}
	case len(own) > 1:
		return home, nil, fault.New(fault.Conflict, "%s has exclusions both in waf_exclusion and in the older waf_exclusion_rules, and F5 does not say which apply first", ref).
			Then("move them into one list in the XC console")
	default:
		home = own[0]
	}

	var elsewhere, unexamined []string
	for i, route := range lb.Routes {
		if route.Disabled != nil {
			continue
		}
		if route.Custom != nil {
			unexamined = append(unexamined, fmt.Sprintf("routes[%d]", i))
		}
		if route.Simple == nil || !route.Simple.Touches(scope) {
			continue
		}
		if other := policyOf(route.Simple); other != home.Ref {
			if fixing != nil && i < cmp.Or(taker+1, len(lb.Routes)) && route.Simple.MayMatch(*fixing) {
				return home, nil, fault.New(fault.Conflict, "routes[%d] of %s may take this request, by its headers or port, and uses the exclusions of %s", i, ref, other).
					Then("add the exclusion to the right one in the XC console")
			}
			elsewhere = append(elsewhere, fmt.Sprintf("routes[%d] (%s)", i, other))
		}
		if i == taker && route.Simple.Path.Prefix != "" {
			break // it takes the longer paths too
		}
	}
	if len(elsewhere) > 0 {
		warnings = append(warnings, "Requests that go to "+prose.List(elsewhere)+" use another list, and do not get this exclusion.")
	}
	if len(unexamined) > 0 {
		warnings = append(warnings, "The custom route at "+prose.List(unexamined)+" may have its own exclusion policy, which this does not change.")
	}
	return home, warnings, nil
}
