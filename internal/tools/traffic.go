package tools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxRouted is how many load balancers get a search of their own, because routes
// decide which of their requests meet a firewall.
const maxRouted = 32

func lastChange(o xc.Object) time.Time {
	t, _ := time.Parse(time.RFC3339, cmp.Or(o.Modified, o.Created)) // zero if XC gave none
	return t
}

// trafficOf counts, for each user, the access log records that met the firewall.
func trafficOf(ctx context.Context, call *tool.Call, users []firewallUser, window logs.Window) []assessedUser {
	assessed := make([]assessedUser, len(users))
	for i, u := range users {
		assessed[i].firewallUser = u
	}
	var routed []*assessedUser
	for _, r := range fanout.Map(scopesOf(users, window), func(scope logs.Scope) (logs.Counts, error) {
		return call.Count(ctx, logs.AccessLogs.Source, scope, logs.Breakdown{By: []string{"load_balancer"}})
	}) {
		namespace := r.Item.Namespaces[0]
		call.Tolerate(namespace, "access logs", r.Err)
		for _, g := range r.Value.Groups["load_balancer"] {
			switch i := userOf(users, namespace, string(g.Value)); {
			case i < 0:
			case users[i].sendsAll():
				assessed[i].AccessLogs = g.Count
			default:
				routed = append(routed, &assessed[i])
			}
		}
	}
	// The rest count as idle, which the answer says.
	for _, r := range fanout.Map(routed[:min(len(routed), maxRouted)], func(u *assessedUser) (int, error) { return routedTraffic(ctx, call, u.firewallUser, window) }) {
		call.Tolerate(r.Item.Namespace, "the access logs of "+r.Item.Name, r.Err)
		r.Item.AccessLogs = r.Value
	}
	return assessed
}

// routedTraffic estimates how many records met the firewall, by routing the newest.
func routedTraffic(ctx context.Context, call *tool.Call, u firewallUser, window logs.Window) (int, error) {
	scope := logs.Scope{Namespaces: []string{u.Namespace}, Window: window}.Where(logs.Is("load_balancer", u.Name))
	var paths []string
	for _, route := range u.simpleRoutes() {
		if u.chooses(route) {
			paths = append(paths, route.Path.Prefix+route.Path.Exact)
		}
	}
	if !u.Default && len(paths) > 0 && len(paths) <= maxNamedInQuery {
		scope = scope.Where(logs.StartsWith("path", paths...)) // or a quiet route would not be in the sample
	}
	found, err := tenant.Search(ctx, call.View, logs.AccessLogs, scope, tenant.OneBatch)
	met := 0
	for _, a := range found.Records {
		if u.sends(waap.Request{Path: string(a.Path), Method: a.Method}) {
			met++
		}
	}
	return found.Total * met / max(1, len(found.Records)), err
}

func (u firewallUser) simpleRoutes() (routes []*waap.SimpleRoute) {
	for _, route := range u.spec.Routes {
		if route.Disabled == nil && route.Simple != nil {
			routes = append(routes, route.Simple)
		}
	}
	return routes
}

// chooses reports whether a route uses the firewall, by name or by inheriting it.
func (u firewallUser) chooses(route *waap.SimpleRoute) bool {
	if own := route.Options.Firewall; own != nil {
		return own.Resolve(catalog.AppFirewall, u.Namespace) == u.firewall
	}
	return u.Default && route.Options.DisableWAF == nil
}

func (u firewallUser) sendsAll() bool {
	return u.Default && !slices.ContainsFunc(u.simpleRoutes(), func(route *waap.SimpleRoute) bool { return !u.chooses(route) })
}

// sends reports whether a request goes to the firewall. A log does not show what a
// custom route or a condition on headers matches, so those are taken not to.
func (u firewallUser) sends(request waap.Request) bool {
	for _, route := range u.simpleRoutes() {
		if route.MayMatch(request) && !route.Conditional() {
			return u.chooses(route)
		}
	}
	return u.Default
}
