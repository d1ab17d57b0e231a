package rules

import (
	"cmp"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// routes is a site's routes, as far as they choose the WAF that a request meets. A change to how
// a route reaches its origin, or a new redirect, only gets a sentence. Any other change is unclaimed.
var routes = &Kind{
	holders: siteKinds,
	stages:  []waap.Stage{waap.AppFirewall},
	members: []string{"routes"},
	compare: compareRoutes,
}

// A route is one entry of a site's routes. The first that matches a request takes it.
type route struct {
	match Match
	// key identifies the route. Routes have no names, so it is the JSON of what the route matches.
	key string
	// toOrigin is false for a redirect, a direct response and a route object.
	toOrigin bool
	// responseVerb is the verb for a route that itself answers requests to some paths without
	// refusing them, as a redirect does. It is empty for any other.
	responseVerb string
	waf          routeWAF
	// delivery has its members that only say how requests reach the origin.
	delivery []any
	// rest is the entry without its delivery members and its choice of WAF.
	rest object.Doc
	// options are the advanced options within rest.
	options object.Doc
}

// A routeWAF is what a route chooses. The zero value inherits everything from the site.
type routeWAF struct {
	off                  bool
	firewall, exclusions object.Ref
}

func (w routeWAF) phrase() string {
	if w.off {
		return "NO WAF"
	}
	phrase := "the load balancer's WAF"
	if w.firewall != (object.Ref{}) {
		phrase = "firewall " + w.firewall.ID()
	}
	if w.exclusions != (object.Ref{}) {
		phrase += " and exclusion policy " + w.exclusions.ID()
	}
	return phrase
}

// readRoutes returns the routes that are switched on.
func (c *comparison) readRoutes(typed []waap.Route, spec object.Doc) []route {
	var all []route
	for i, entry := range object.At[[]any](spec, "routes") {
		if typed[i].Disabled != nil {
			continue
		}
		r := route{rest: object.Clone(object.At[object.Doc](entry)), key: string(object.Encode(entry))}
		simple := typed[i].Simple
		if simple != nil {
			r.toOrigin = true
			r.match = matchOfRoute(simple.RouteMatch)
			r.key = string(object.Encode(simple.RouteMatch))
			r.waf = routeWAF{
				off:        simple.Options.DisableWAF != nil,
				firewall:   c.refer(catalog.AppFirewall, simple.Options.Firewall),
				exclusions: c.refer(catalog.WAFExclusionPolicy, simple.Options.ExclusionPolicy),
			}
			for _, member := range []string{"app_firewall", "disable_waf", "inherited_waf", "waf_exclusion_policy", "inherited_waf_exclusion"} {
				extract(r.rest, "simple_route", "advanced_options", member)
			}
			for _, path := range routeDeliveryPaths {
				r.delivery = append(r.delivery, extract(r.rest, ParsePath("simple_route."+path)...))
			}
			r.options = object.At[object.Doc](r.rest, "simple_route", "advanced_options")
		}
		redirect := typed[i].Redirect
		if redirect != nil {
			r.match = matchOfRoute(*redirect)
			if namesPaths(*redirect) {
				r.responseVerb = "Redirects"
			}
		}
		direct := typed[i].Direct
		if direct != nil {
			r.match = matchOfRoute(*direct)
			if namesPaths(*direct) && answersWithSuccess(entry) {
				r.responseVerb = "Answers"
			}
		}
		all = append(all, r)
	}
	return all
}

// namesPaths reports whether a route is certainly for some paths only, and not for the whole site.
func namesPaths(m waap.RouteMatch) bool { return m.Path.Exact != "" || len(m.Path.Prefix) > len("/") }

func answersWithSuccess(entry any) bool {
	var status int
	err := object.Convert(object.At[any](entry, "direct_response_route", "route_direct_response", "response_code"), &status)
	return err == nil && waap.IsSuccess(status)
}

func matchOfRoute(route waap.RouteMatch) Match {
	var m Match
	m.addMethods(waap.Methods{Methods: []string{cmp.Or(route.Method, "ANY")}})
	m.addPathPrefix(route.Path.Prefix)
	if route.Path.Exact != "" {
		m.paths = []pathPattern{exactPath(route.Path.Exact)}
	}
	if route.Path.Regex != "" {
		m.paths = []pathPattern{pathsMatching(route.Path.Regex)}
	}
	if route.Conditional() {
		m.conditions = []string{"certain headers or a certain port"}
	}
	return m
}

// mayShare reports whether a request could match both routes.
func (r route) mayShare(other route) bool {
	mine := waap.Scope{PathPrefix: first(r.match.paths).start, Methods: r.match.methods}
	theirs := waap.Scope{PathPrefix: first(other.match.paths).start, Methods: other.match.methods}
	return mine.Overlaps(theirs)
}

func compareRoutes(c *comparison) {
	typedBefore, typedAfter, ok := decode[[]waap.Route](c, "routes")
	if !ok {
		return
	}
	before := c.readRoutes(typedBefore, c.before)
	after := c.readRoutes(typedAfter, c.after)
	c.markExplained("routes")
	find := func(all []route, key string) int {
		return slices.IndexFunc(all, func(r route) bool { return r.key == key })
	}

	otherChanges := false
	// lastShared is the index, in the other list, of the latest route that both lists have.
	lastShared := -1
	for _, old := range before {
		i := find(after, old.key)
		if i >= 0 {
			lastShared = i
			continue
		}
		otherChanges = otherChanges || !old.toOrigin || !onlyMarkers(old.options) || overlapsRouteWithoutOrigin(old, after[lastShared+1:])
		if old.toOrigin {
			sentence := clause{verb: "Removes the route for", what: old.match.requests(), link: "from"}
			c.addRouteChange(sentence, old.match, []routeWAF{old.waf}, fallbacks(old, after, lastShared+1))
		}
	}

	lastShared = -1
	for _, next := range after {
		i := find(before, next.key)
		switch {
		case i < 0 && next.toOrigin:
			otherChanges = otherChanges || !onlyMarkers(next.options) || overlapsRouteWithoutOrigin(next, before[lastShared+1:])
			sentence := clause{verb: "Adds a route for", what: next.match.requests(), link: "to", rest: ", with " + next.waf.phrase(), term: permanently}
			c.addRouteChange(sentence, next.match, fallbacks(next, before, lastShared+1), []routeWAF{next.waf})
		case i < 0 && next.responseVerb != "":
			sentence := clause{verb: next.responseVerb, what: next.match.requests(), link: "in", term: permanently + ": they will reach no origin"}
			c.addChange(Neutral).say(sentence)
		case i < 0:
			otherChanges = true
		default:
			old := before[i]
			otherChanges = otherChanges || i < lastShared || !object.Equal(old.rest, next.rest)
			lastShared = i
			if !object.Equal(old.delivery, next.delivery) {
				c.addDeliveryChange("the route for " + next.match.requests())
			}
			if old.waf != next.waf {
				rest := ", in place of " + old.waf.phrase()
				sentence := clause{verb: "Gives", what: next.match.requests(), link: next.waf.phrase() + " in", rest: rest, term: permanently}
				c.addRouteChange(sentence, next.match, []routeWAF{old.waf}, []routeWAF{next.waf})
			}
		}
	}
	if otherChanges && !c.creates {
		c.addUnexplained("spec.routes")
	}
}

// onlyMarkers reports whether some options choose no more than defaults such as inherited_x: {}.
// A rewritten path is no default: it can bypass a rule that is written for the new path.
func onlyMarkers(options object.Doc) bool {
	for _, value := range options {
		inner, isDoc := value.(object.Doc)
		if isDoc && len(inner) > 0 {
			return false
		}
	}
	return object.Unset(options["prefix_rewrite"])
}

// overlapsRouteWithoutOrigin reports whether a route's requests could match a later route that does
// not go to an origin. That one may refuse them, or be a route object with a WAF of its own.
func overlapsRouteWithoutOrigin(r route, later []route) bool {
	return slices.ContainsFunc(later, func(other route) bool { return !other.toOrigin && r.mayShare(other) })
}

// fallbacks returns what a route's requests may meet without it: the choices of the other
// routes, from an index on, that may match them, and last the site's own.
func fallbacks(r route, others []route, from int) []routeWAF {
	var all []routeWAF
	for _, other := range others[from:] {
		if other.toOrigin && r.mayShare(other) {
			all = union(all, other.waf)
		}
	}
	return union(all, routeWAF{})
}

// addRouteChange records that some requests, which meet one of the former WAFs, will meet one of the next.
func (c *comparison) addRouteChange(sentence clause, m Match, former, next []routeWAF) {
	change := c.addChange(Neutral)
	change.say(sentence)
	change.Examples = []Example{m.example()}
	ownBefore, ownAfter, _ := c.ownFirewalls() // a change to a member that cannot be decoded is unclaimed

	for _, was := range former {
		for _, is := range next {
			if was == is {
				continue
			}
			oldFirewall := was.firewallOr(ownBefore)
			newFirewall := is.firewallOr(ownAfter)
			switch {
			case oldFirewall == newFirewall: // unchanged
			case newFirewall == object.Ref{}:
				change.Direction |= Looser
				change.addRisk(WAFOff, "It takes %s past the WAF.", m.requests())
			default:
				change.Direction |= EitherWay
				change.addCheck(checkReplacement(oldFirewall, newFirewall))
			}
			if was.exclusions != is.exclusions {
				change.Direction |= EitherWay
				change.addRisk(BroadExclusion, "It changes which exclusion policy applies to %s.", m.requests())
			}
		}
	}
	if change.Direction != Neutral {
		change.phase = unknownPhase
		change.affects(func(reach *Reach) {
			reach.Detections.addPaths(m)
			reach.Detections.anySignature = true
			reach.Uninspected.addPaths(m)
		})
	}
}

// firewallOr returns the firewall that the route's requests meet, given the site's own. It is zero for none.
func (w routeWAF) firewallOr(own object.Ref) object.Ref {
	if w.off {
		return object.Ref{}
	}
	return cmp.Or(w.firewall, own)
}
