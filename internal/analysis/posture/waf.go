package posture

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A guard is the firewall that some of a load balancer's requests meet.
type guard struct {
	// at is where it was chosen, and who by which route.
	at   Evidence
	who  string
	mode Mode
	// ref is zero where the WAF is off.
	ref  object.Ref
	spec waap.Firewall
}

func (g guard) read() bool { return g.mode == Blocking || g.mode == Monitoring }

func (s *subject) guard(at Evidence, who string, ref *waap.Reference) guard {
	g := guard{at: at, who: who, mode: None}
	if ref == nil {
		return g
	}
	g.ref = ref.Resolve(catalog.AppFirewall, at.Namespace)
	var err error
	g.spec, err = follow[waap.Firewall](s, at, g.ref, &s.wafUnread)
	switch {
	case errors.Is(err, errDisabled):
	case err != nil:
		g.mode = Unknown // F5 does not say what protects a load balancer whose firewall is gone
	case g.spec.Blocks():
		g.mode = Blocking
	default:
		g.mode = Monitoring
	}
	return g
}

func (s *subject) resolveWAF() {
	spec := &s.spec
	s.firewall = s.guard(s.at("app_firewall"), "", spec.Firewall)
	s.addExclusions(s.at("waf_exclusion.waf_exclusion_inline_rules.rules"), spec.Exclusion.Inline.Rules)
	s.addExclusions(s.at("waf_exclusion_rules"), spec.OlderExclusions)
	s.followExclusions(s.at("waf_exclusion.waf_exclusion_policy"), spec.Exclusion.Policy)
	for i, route := range spec.Routes {
		switch path := item("routes", i); {
		case route.Disabled != nil:
		case route.Simple != nil:
			s.resolveSimpleRoute(s.at(path+".simple_route"), route.Simple)
		case route.Custom != nil:
			s.resolveCustomRoute(s.at(path+".custom_route_object.route_ref"), route.Custom.Ref.Resolve(catalog.Route, s.Namespace))
		}
	}
}

func (s *subject) resolveSimpleRoute(at Evidence, route *waap.SimpleRoute) {
	s.resolvePools(at.Path+".origin_pools", route.Pools)
	options := at.below("advanced_options")
	who := fmt.Sprintf("the route for %.100q", route.Path.Prefix+route.Path.Exact+route.Path.Regex)
	if route.Options.DisableWAF != nil {
		s.routes = append(s.routes, s.guard(options.below("disable_waf"), who, nil))
	} else if route.Options.Firewall != nil {
		s.routes = append(s.routes, s.guard(options.below("app_firewall"), who, route.Options.Firewall))
	}
	s.followExclusions(options.below("waf_exclusion_policy"), route.Options.ExclusionPolicy)
}

func (s *subject) resolveCustomRoute(from Evidence, ref object.Ref) {
	custom, err := follow[waap.RouteObject](s, from, ref, &s.wafUnread)
	if err != nil && !isBroken(err) {
		s.routes = append(s.routes, guard{mode: Unknown})
	}
	for i, route := range custom.Routes {
		at, who := Evidence{ref, item("routes", i)}, "the custom route "+ref.ID()
		if route.WAF.Disable != nil {
			s.routes = append(s.routes, s.guard(at.below("waf_type"), who, nil))
		} else if own := route.WAF.Own.Firewalls; len(own) > 0 {
			s.routes = append(s.routes, s.guard(at.below("waf_type"), who, &own[0]))
		}
		s.followExclusions(at.below("waf_exclusion_policy"), route.ExclusionPolicy)
	}
}

// guards returns the load balancer's own, then those of its routes.
func (s *subject) guards() []guard { return append([]guard{s.firewall}, s.routes...) }

func (s *subject) anyGuard(mode Mode) bool {
	return s.firewall.mode == mode || slices.ContainsFunc(s.routes, func(g guard) bool { return g.mode == mode })
}

func (s *subject) mode() Mode {
	blocks, monitors := s.anyGuard(Blocking), s.anyGuard(Monitoring)
	switch {
	case blocks && (monitors || s.anyGuard(None) || len(bypasses(s)) > 0):
		return Partial
	case s.anyGuard(Unknown), blocks && len(s.wafUnread) > 0:
		return Unknown
	case blocks:
		return Blocking
	case monitors:
		return Monitoring
	}
	return None
}

func noWAF(s *subject) []spot {
	if s.firewall.ref.Name != "" {
		return s.when(s.firewall.mode == None, "app_firewall", s.firewall.ref.String()+" is disabled")
	}
	return s.when(true, "app_firewall", "no app firewall is attached")
}

func wafMonitors(s *subject) []spot {
	if s.firewall.mode != Monitoring {
		return nil
	}
	return []spot{spotf(Evidence{s.firewall.ref, "blocking"}, "%s is not in blocking mode", s.firewall.ref)}
}

// bypasses finds the rules that take a whole site, or every client, past the WAF.
func bypasses(s *subject) []spot {
	return slices.Concat(s.skippingExclusions(true), s.skippingClients(true), s.skippingPolicyRules(true))
}

func routesWithoutWAF(s *subject) (found []spot) {
	for _, g := range s.routes {
		if g.mode == None && s.firewall.mode != None {
			found = append(found, spotf(g.at, "%s has no WAF", g.who))
		}
	}
	return found
}

// shortfall lists the ways in which a route's firewall stops less than the load balancer's.
func (s *subject) shortfall(g guard) []string {
	var ways []string
	if g.mode == Monitoring && s.firewall.mode != Monitoring {
		ways = append(ways, "monitoring only")
	}
	if g.read() && s.firewall.read() {
		ways = append(ways, prose.Each(g.spec.WeakerThan(s.firewall.spec), func(w waap.Weakness) string { return w.What })...)
	}
	return ways
}

func routesWithWeakerWAF(s *subject) (found []spot) {
	for _, g := range s.routes {
		if ways := s.shortfall(g); len(ways) > 0 {
			found = append(found, spotf(g.at, "%s uses %s (%.400s)", g.who, g.ref, strings.Join(ways, "; ")))
		}
	}
	return found
}

func routesWithOtherWAF(s *subject) (found []spot) {
	for _, g := range s.routes {
		if g.read() && g.ref != s.firewall.ref && len(s.shortfall(g)) == 0 {
			found = append(found, spotf(g.at, "%s uses %s", g.who, g.ref))
		}
	}
	return found
}

func weakenedDetection(s *subject) (found []spot) {
	seen := map[object.Ref]bool{}
	for _, g := range s.guards() {
		if g.read() && !seen[g.ref] {
			seen[g.ref] = true
			for _, w := range g.spec.WeakerThan(waap.Firewall{}) {
				found = append(found, spotf(Evidence{g.ref, w.Path}, "%s is weaker than the default (%.400s)", g.ref, w.What))
			}
		}
	}
	return found
}
