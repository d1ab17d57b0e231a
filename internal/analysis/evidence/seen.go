package evidence

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Sightings say where some clients were logged.
type Sightings struct {
	// LoadBalancers are those that logged any of the clients, sorted by ID.
	LoadBalancers []object.Ref
	Seen          map[rules.Client]bool
}

// SeenOn looks for some clients in the events and access logs of a window. If it cannot
// know every load balancer that has one, it fails.
func SeenOn(ctx context.Context, view *tenant.View, namespace string, window logs.Window, clients []rules.Client) (Sightings, error) {
	var searches []clientSearch
	for _, search := range searchesForClients(clients) {
		for _, namespace := range view.Namespaces(namespace) {
			for _, source := range []*logs.Source{logs.Events.Source, logs.AccessLogs.Source} {
				search.namespace = namespace
				search.source = source
				searches = append(searches, search)
			}
		}
	}
	results := fanout.Map(searches, func(search clientSearch) (valuesByField, error) {
		scope := logs.Scope{Namespaces: []string{search.namespace}, Window: window}.Where(search.filter)
		if search.field == "" {
			return listSites(ctx, view, search.source, scope)
		}
		return listSites(ctx, view, search.source, scope, search.field)
	})

	all := Sightings{Seen: map[rules.Client]bool{}}
	for _, result := range results {
		search := result.Item
		//guard:seen-everywhere result.Err != nil => false
		if result.Err != nil {
			failure := fault.From(result.Err)
			return Sightings{}, fault.New(failure.Code, "the search of the %s of namespace %s is incomplete (%s)", search.source.Name, search.namespace, failure.What).
				Then("name the load balancers in load_balancer, or give a namespace that can be searched").Because(failure.Cause)
		}
		sites := result.Value.sitesIn(search.namespace)
		all.LoadBalancers = append(all.LoadBalancers, sites...)
		if search.prefix.IsValid() && len(sites) > 0 {
			all.Seen[rules.Client{Prefix: search.prefix}] = true
		}
		for _, value := range result.Value[search.field] {
			all.Seen[loggedAs(search.field, value)] = true
		}
	}
	slices.SortFunc(all.LoadBalancers, func(a, b object.Ref) int { return strings.Compare(a.ID(), b.ID()) })
	all.LoadBalancers = slices.Compact(all.LoadBalancers)
	return all, nil
}

// SitesInUse returns the load balancers of some traffic that logged a request which raised no event.
func SitesInUse(ctx context.Context, view *tenant.View, t Traffic) ([]object.Ref, error) {
	results := fanout.Map(t.Scopes(), func(scope logs.Scope) (valuesByField, error) {
		return listSites(ctx, view, logs.AccessLogs.Source, scope.WithoutEvents())
	})
	var sites []object.Ref
	for _, result := range results {
		if result.Err != nil {
			return nil, result.Err
		}
		sites = append(sites, result.Value.sitesIn(result.Item.Namespaces[0])...)
	}
	return slices.DeleteFunc(sites, func(site object.Ref) bool { return !t.Has(site.Namespace, site.Name) }), nil
}

// A clientSearch looks for some clients in one log of one namespace.
type clientSearch struct {
	namespace string
	source    *logs.Source
	filter    logs.Filter
	// It is about one prefix, or else about several clients that the same field names.
	prefix netip.Prefix
	field  string
}

// searchesForClients returns searches that lack only their namespace and their log.
func searchesForClients(clients []rules.Client) []clientSearch {
	var searches []clientSearch
	values := valuesByField{}
	for _, client := range clients {
		if client.Prefix.IsValid() && !client.Prefix.IsSingleIP() {
			searches = append(searches, clientSearch{filter: logs.Is(byAddress, client.Prefix.String()), prefix: client.Prefix})
			continue
		}
		field, value := client.LogField()
		values[field] = append(values[field], value)
	}
	for field, some := range values {
		searches = append(searches, clientSearch{filter: logs.AnyOf(field, some...), field: field})
	}
	return searches
}

// loggedAs returns the client whose records have a value in a field.
func loggedAs(field, value string) rules.Client {
	switch field {
	case byAddress:
		prefix, _ := rules.ParsePrefix(value) // an invalid one is nobody's
		return rules.Client{Prefix: prefix}
	case "asn":
		return rules.Client{AS: logs.Sighting{AS: value}.ASNumber()}
	case "country":
		return rules.Client{Country: value}
	}
	return rules.Client{JA4: value}
}

const (
	bySite    = "load_balancer"
	byAddress = "src_ip"
)

// valuesByField has some values of each of some fields of the logs.
type valuesByField map[string][]string

func (v valuesByField) sitesIn(namespace string) []object.Ref {
	var sites []object.Ref
	for _, name := range v[bySite] {
		sites = append(sites, object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: name})
	}
	return sites
}

// listSites returns every load balancer among the records of a scope, and the values of some other
// fields. XC lists only the busiest hundred sites, so it is asked again for the rest.
func listSites(ctx context.Context, view *tenant.View, source *logs.Source, scope logs.Scope, otherFields ...string) (valuesByField, error) {
	const maxRounds = 10
	fields := append([]string{bySite}, otherFields...)
	values := valuesByField{}
	remaining := scope
	for range maxRounds {
		counts, err := view.Count(ctx, source, remaining, logs.Breakdown{By: fields})
		if err != nil {
			return nil, err
		}
		if len(counts.Gaps) > 0 {
			return nil, counts.Gaps[0].Err
		}
		for _, field := range fields {
			if counts.Total > 0 && len(counts.Groups[field]) == 0 {
				return nil, fault.New(fault.ResponseInvalid, "XC counted records and gave no %s", field)
			}
			for _, group := range counts.Groups[field] {
				values[field] = append(values[field], string(group.Value))
			}
		}
		if len(counts.Groups[bySite]) < logs.MaxGroups {
			return values, nil
		}
		remaining = scope.Except(logs.BySite, values[bySite]...)
	}
	return nil, fault.New(fault.ResponseTooLarge, "the records are of %d or more load balancers", maxRounds*logs.MaxGroups)
}
