package evidence

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sorting"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Sought are the clients that [SeenOn] looks for.
type Sought struct {
	Prefixes []netip.Prefix
	// Values has the others, by the field of the logs that holds them.
	Values map[string][]string
}

// SeenOn returns every load balancer, in order, whose events or access logs have any of
// some clients in a window. If it cannot know them all, it fails.
func SeenOn(ctx context.Context, view *tenant.View, namespace string, window logs.Window, clients Sought) ([]object.Ref, error) {
	var questions []sighting
	ask := func(filter logs.Filter, within netip.Prefix) {
		for _, namespace := range view.Namespaces(namespace) {
			scope := logs.Scope{Namespaces: []string{namespace}, Window: window}.Where(filter)
			questions = append(questions, sighting{logs.Events.Source, scope, within}, sighting{logs.AccessLogs.Source, scope, within})
		}
	}
	var addresses []string
	for _, prefix := range clients.Prefixes {
		switch {
		case prefix.IsSingleIP():
			addresses = append(addresses, prefix.Addr().String())
		case prefix.Addr().Is4():
			ask(logs.Is("src_ip", prefix.String()), netip.Prefix{})
		default:
			ask(logs.StartsWith("src_ip", logs.LeadingGroups(prefix)), prefix)
		}
	}
	if len(addresses) > 0 {
		ask(logs.AnyOf("src_ip", addresses...), netip.Prefix{})
	}
	for field, values := range clients.Values {
		ask(logs.AnyOf(field, values...), netip.Prefix{})
	}
	var seen []object.Ref
	for _, r := range fanout.Map(questions, func(s sighting) ([]logs.Group, error) { return s.loadBalancers(ctx, view) }) {
		namespace := r.Item.scope.Namespaces[0]
		//guard:seen-everywhere r.Err != nil => false
		if r.Err != nil {
			failure := fault.From(r.Err)
			return nil, fault.New(failure.Code, "the search of the %s of namespace %s is incomplete (%s)", r.Item.source.Name, namespace, failure.What).
				Then("name the load balancers in load_balancer, or give a namespace that can be searched").Because(failure.Cause)
		}
		for _, group := range r.Value {
			seen = append(seen, object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: string(group.Value)})
		}
	}
	sorting.Sort(seen, func(a, b object.Ref) int { return strings.Compare(a.ID(), b.ID()) })
	return slices.Compact(seen), nil
}

// A sighting is one question to one namespace's log.
type sighting struct {
	source *logs.Source
	scope  logs.Scope
	// within is an IPv6 prefix, of which the scope may have more than the addresses.
	within netip.Prefix
}

func (s sighting) loadBalancers(ctx context.Context, view *tenant.View) ([]logs.Group, error) {
	if !s.within.IsValid() || strings.Count(logs.LeadingGroups(s.within), ":")*16 == s.within.Bits() {
		return s.groups(ctx, view, s.scope, "load_balancer")
	}
	addresses, err := s.groups(ctx, view, s.scope, "src_ip")
	addresses = slices.DeleteFunc(addresses, func(g logs.Group) bool {
		addr, _ := netip.ParseAddr(string(g.Value)) // an invalid one is in no prefix
		return !s.within.Contains(addr)
	})
	var all []logs.Group
	const perFilter = 25 // of 40 bytes
	for some := range slices.Chunk(prose.Each(addresses, func(g logs.Group) string { return string(g.Value) }), perFilter) {
		found, failure := s.groups(ctx, view, s.scope.Where(logs.AnyOf("src_ip", some...)), "load_balancer")
		all, err = append(all, found...), cmp.Or(err, failure)
	}
	return all, err
}

// groups returns every value that a field has in a scope.
func (s sighting) groups(ctx context.Context, view *tenant.View, scope logs.Scope, field string) ([]logs.Group, error) {
	counts, err := view.Count(ctx, s.source, scope, logs.Breakdown{By: []string{field}})
	switch {
	case err != nil:
		return nil, err
	case len(counts.Gaps) > 0:
		return nil, counts.Gaps[0].Err
	case len(counts.Groups[field]) >= logs.MaxGroups:
		return nil, fault.New(fault.ResponseTooLarge, "XC gives only the first %d values of %s", logs.MaxGroups, field)
	case counts.Total > 0 && len(counts.Groups[field]) == 0:
		return nil, fault.New(fault.ResponseInvalid, "XC counted records and gave no %s", field)
	}
	return counts.Groups[field], nil
}
