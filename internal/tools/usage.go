package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxNamedInQuery is as many load balancers as always fit in one filter.
const maxNamedInQuery = 15

// A firewallUser is a load balancer that sends requests through a firewall.
type firewallUser struct {
	Namespace string `json:"namespace"`
	Name      string `json:"load_balancer"`
	// Default says that it is the load balancer's own firewall, and Routes names
	// the routes that choose it themselves.
	Default bool             `json:"as_default"`
	Routes  logs.Few[string] `json:"routes,omitempty"`

	spec     waap.LoadBalancer
	firewall object.Ref
	changed  time.Time
	// others are the names of its other firewalls.
	others []string
}

// firewallUsers returns the load balancers that use a firewall, themselves or on
// a route. Whatever else may use it, and cannot be read, is a gap.
func firewallUsers(ctx context.Context, call *tool.Call, firewall object.Ref) ([]firewallUser, error) {
	referrers, err := call.Referrers(ctx, firewall)
	if err != nil {
		return nil, err
	}
	noteHidden(call, firewall, referrers)
	namespaces := []string{firewall.Namespace}
	var routes []object.Ref
	for _, ref := range referrers.Refs {
		namespaces = append(namespaces, ref.Namespace)
		switch {
		case ref.Kind == catalog.HTTPLoadBalancer, strings.HasPrefix(ref.Name, waap.VirtualHostPrefix): // or a part that XC generated from one
		case ref.Kind == catalog.Route:
			routes = append(routes, ref)
		default:
			call.Missed(ref.Namespace, "the traffic of "+ref.String(), fault.Invalid("it uses the firewall, and is not an HTTP load balancer").Then("look at its events in the XC console"))
		}
	}
	for _, r := range fanout.Map(routes, func(route object.Ref) (xc.Referrers, error) { return call.Referrers(ctx, route) }) {
		call.Tolerate(r.Item.Namespace, "what uses "+r.Item.String(), r.Err)
		noteHidden(call, r.Item, r.Value)
		namespaces = append(namespaces, prose.Each(r.Value.Refs, func(ref object.Ref) string { return ref.Namespace })...)
	}
	slices.Sort(namespaces)

	var users []firewallUser
	for _, r := range fanout.Map(slices.Compact(namespaces), func(namespace string) ([]xc.Object, error) {
		return call.XC.List(ctx, xc.Selection{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Specs: true})
	}) {
		call.Tolerate(r.Item, "load balancers", r.Err)
		for _, lb := range r.Value {
			u, err := usage(lb, firewall, routes)
			if call.Tolerate(r.Item, "whether "+lb.Name+" uses the firewall", err); u.Default || len(u.Routes) > 0 {
				users = append(users, u)
			}
		}
	}
	return users, nil
}

func noteHidden(call *tool.Call, ref object.Ref, referrers xc.Referrers) {
	if referrers.Hidden > 0 {
		call.Missed("", prose.Count(referrers.Hidden, "referrer")+" of "+ref.String(),
			fault.New(fault.NamespaceForbidden, "outside F5XC_ALLOWED_NAMESPACES").Then("ask the server's operator to allow their namespaces"))
	}
}

// usage says how lb uses a firewall, given the route objects that refer to it.
func usage(lb xc.Object, firewall object.Ref, routes []object.Ref) (firewallUser, error) {
	u := firewallUser{Namespace: lb.Namespace, Name: lb.Name, firewall: firewall, changed: lastChange(lb)}
	err := lb.Decode(&u.spec)
	chosen := func(r *waap.Reference) bool {
		if r != nil && r.Name != firewall.Name {
			u.others = append(u.others, r.Name)
		}
		return r != nil && r.Resolve(catalog.AppFirewall, lb.Namespace) == firewall
	}
	u.Default = chosen(u.spec.Firewall)
	for i, route := range u.spec.Routes {
		switch simple := route.Simple; {
		case route.Disabled != nil:
		case simple != nil && chosen(simple.Options.Firewall):
			u.Routes = append(u.Routes, fmt.Sprintf("routes[%d] %s", i, logs.Text(cmp.Or(simple.Path.Prefix, simple.Path.Exact, simple.Path.Regex))))
		case route.Custom != nil && slices.Contains(routes, route.Custom.Ref.Resolve(catalog.Route, lb.Namespace)):
			u.Routes = append(u.Routes, fmt.Sprintf("routes[%d] route %s", i, route.Custom.Ref.Name))
		}
	}
	return u, err
}

// scopesOf returns one scope for each namespace that has users. One with many is
// not filtered, so its records need [userOf].
func scopesOf(users []firewallUser, window logs.Window) []logs.Scope {
	var scopes []logs.Scope
	for rest := users; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(u firewallUser) bool { return u.Namespace != rest[0].Namespace })
		if n < 0 {
			n = len(rest)
		}
		scope := logs.Scope{Namespaces: []string{rest[0].Namespace}, Window: window}
		if n <= maxNamedInQuery {
			scope = scope.Where(logs.AnyOf("load_balancer", prose.Each(rest[:n], func(u firewallUser) string { return u.Name })...))
		}
		scopes, rest = append(scopes, scope), rest[n:]
	}
	return scopes
}

// userOf returns the index of a load balancer among users, or -1.
func userOf(users []firewallUser, namespace, name string) int {
	return slices.IndexFunc(users, func(u firewallUser) bool { return u.Namespace == namespace && u.Name == name })
}

// stoppedBy returns the requests of a window that the users' firewall blocked, would
// have or may have, and the queries sent. It fails only if no namespace could be read.
func stoppedBy(ctx context.Context, call *tool.Call, users []firewallUser, window logs.Window) (stopped []logs.Event, queries []string, err error) {
	for _, r := range fanout.Map(scopesOf(users, window), func(scope logs.Scope) (logs.Found[logs.Event], error) { return wafEvents(ctx, call, scope) }) {
		if r.Err != nil {
			call.Missed(r.Item.Namespaces[0], "security events", r.Err)
			err = r.Err
			continue
		}
		queries = append(queries, r.Value.Query)
		for _, event := range r.Value.Records {
			// An event counts unless it is plainly another firewall's.
			if i := userOf(users, event.Namespace, event.LoadBalancer); event.MayStop() && i >= 0 && !slices.Contains(users[i].others, event.Firewall) {
				stopped = append(stopped, event)
			}
		}
	}
	if len(queries) > 0 {
		err = nil
	}
	return stopped, queries, err
}

func wafEvents(ctx context.Context, call *tool.Call, scope logs.Scope) (logs.Found[logs.Event], error) {
	scope = scope.Where(logs.Is("type", logs.TypeWAF))
	found, err := tenant.Search(ctx, call.View, logs.Events, scope, tenant.DeepSample)
	undecided := slices.ContainsFunc(found.Records, func(event logs.Event) bool { return event.Outcome == logs.MayBlock })
	if found.Sampled() && !undecided {
		// XC may not know this key, and would then say that nothing was to be
		// blocked. So its answer is believed only if it has hits.
		if fewer, _ := tenant.Search(ctx, call.View, logs.Events, scope.Where(logs.Is("recommended_action", "block")), tenant.DeepSample); fewer.Total > 0 {
			found = fewer
		}
	}
	call.NoteSample(scope.Namespaces[0], "WAF events", len(found.Records), found.Total)
	return found, err
}
