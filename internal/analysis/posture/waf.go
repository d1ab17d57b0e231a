package posture

import (
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An attachment is the firewall that a load balancer or one of its routes chooses.
type attachment struct {
	// at is where it was chosen.
	at Evidence
	// route names the route that chose it, in a phrase.
	route string
	mode  waap.WAFMode
	// ref is zero where the WAF is off, and spec nil unless the firewall is in force.
	ref  object.Ref
	spec *waap.Firewall
}

func (s *subject) attachment(w waap.WAF, route string) attachment {
	spec, _ := s.Firewall(w.Firewall) // w.Mode says what became of reading it
	return attachment{at: evidence(w.ChosenAt), route: route, mode: w.Mode, ref: w.Firewall, spec: spec}
}

func (s *subject) findAttachments() {
	s.firewall = s.attachment(s.OwnWAF(), "")
	// Skip the routes that inherit the firewall, and those that could not be read, whose place is zero.
	seen := map[waap.Place]bool{s.OwnWAF().ChosenAt: true, {}: true}
	for _, lane := range s.lanes {
		if seen[lane.ChosenAt] {
			continue
		}
		seen[lane.ChosenAt] = true
		route := fmt.Sprintf("the route for %.100q", lane.Paths)
		if lane.Route.Kind == catalog.Route {
			route = "the custom route " + lane.Route.ID()
		}
		s.routes = append(s.routes, s.attachment(lane.WAF, route))
	}
}

// mode sums up what the WAF does on each domain and route.
func (s *subject) mode() Mode {
	some := func(modes ...waap.WAFMode) bool {
		return slices.ContainsFunc(s.lanes, func(l waap.Lane) bool { return slices.Contains(modes, l.Outcome()) })
	}
	blocks := some(waap.WAFBlocking)
	switch {
	case blocks && (some(waap.WAFMonitoring, waap.WAFSkipped, waap.WAFNone) || len(bypasses(s)) > 0):
		return Partial
	case some(waap.WAFUnknown), blocks && len(s.wafUnread) > 0:
		return Unknown
	case blocks:
		return Blocking
	case some(waap.WAFMonitoring):
		return Monitoring
	}
	return None
}

func noWAF(s *subject) []flaw {
	if s.firewall.ref.Name != "" {
		return s.flawIf(s.firewall.mode == waap.WAFNone, "app_firewall", s.firewall.ref.String()+" is disabled")
	}
	return s.oneFlaw("app_firewall", "no app firewall is attached")
}

func wafMonitors(s *subject) []flaw {
	if s.firewall.mode != waap.WAFMonitoring {
		return nil
	}
	return []flaw{flawAt(Evidence{s.firewall.ref, "blocking"}, "%s is not in blocking mode", s.firewall.ref)}
}

// bypasses finds the rules that take a whole site, or every client, past the WAF.
func bypasses(s *subject) []flaw {
	clients, _ := s.clientsSkippingWAF()
	policyRules, _ := s.policyRulesRelaxingWAF()
	return slices.Concat(s.exclusions.bypasses, clients, policyRules)
}

func routesWithoutWAF(s *subject) (found []flaw) {
	for _, a := range s.routes {
		if a.mode == waap.WAFNone && s.firewall.mode != waap.WAFNone {
			f := flawAt(a.at, "%s has no WAF", a.route)
			if a.at.Ref != s.Ref {
				f.obstacle = obstacle{a.route + " is a route object, which this server does not edit", inTheConsole}
			}
			found = append(found, f)
		}
	}
	return found
}

func inheritWAF(d *edit.Draft, _ *subject, f flaw) { d.Set(besideFlaw(f, "inherited_waf"), marker()) }

// weaknessesOf lists the ways in which a route's firewall stops less than the load balancer's.
func (s *subject) weaknessesOf(a attachment) []string {
	var ways []string
	if a.mode == waap.WAFMonitoring && s.firewall.mode != waap.WAFMonitoring {
		ways = append(ways, "monitoring only")
	}
	if a.spec != nil && s.firewall.spec != nil {
		ways = append(ways, prose.Each(a.spec.WeakerThan(*s.firewall.spec), func(w waap.Weakness) string { return w.What })...)
	}
	return ways
}

func routesWithWeakerWAF(s *subject) (found []flaw) {
	for _, a := range s.routes {
		if ways := s.weaknessesOf(a); len(ways) > 0 {
			found = append(found, flawAt(a.at, "%s uses %s (%.400s)", a.route, a.ref, strings.Join(ways, "; ")))
		}
	}
	return found
}

func routesWithOtherWAF(s *subject) (found []flaw) {
	for _, a := range s.routes {
		if a.spec != nil && a.ref != s.firewall.ref && len(s.weaknessesOf(a)) == 0 {
			found = append(found, flawAt(a.at, "%s uses %s", a.route, a.ref))
		}
	}
	return found
}

func weakenedDetection(s *subject) (found []flaw) {
	seen := map[object.Ref]bool{}
	for _, a := range append([]attachment{s.firewall}, s.routes...) {
		if a.spec != nil && !seen[a.ref] {
			seen[a.ref] = true
			for _, w := range a.spec.WeakerThan(waap.Firewall{}) {
				found = append(found, flawAt(Evidence{a.ref, w.Path}, "%s is weaker than the default (%.400s)", a.ref, w.What))
			}
		}
	}
	return found
}
