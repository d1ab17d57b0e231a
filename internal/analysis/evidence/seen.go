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
	// LoadBalancers, in order, saw any of them.
	LoadBalancers []object.Ref
	Seen          map[rules.Client]bool
}

// SeenOn looks for some clients in the events and access logs of a window. If it cannot
// know every load balancer that has one, it fails.
func SeenOn(ctx context.Context, view *tenant.View, namespace string, window logs.Window, clients []rules.Client) (Sightings, error) {
	var questions []sighting
	ask := func(filter logs.Filter, question sighting) {
		for _, namespace := range view.Namespaces(namespace) {
			question.scope = logs.Scope{Namespaces: []string{namespace}, Window: window}.Where(filter)
			for _, source := range []*logs.Source{logs.Events.Source, logs.AccessLogs.Source} {
				question.source = source
				questions = append(questions, question)
			}
		}
	}
	values := map[string][]string{}
	for _, c := range clients {
		field, value := c.LogField()
		if !c.Prefix.IsValid() || c.Prefix.IsSingleIP() {
			values[field] = append(values[field], value)
		} else {
			ask(logs.Is(byAddress, c.Prefix.String()), sighting{prefix: c.Prefix})
		}
	}
	for field, some := range values {
		ask(logs.AnyOf(field, some...), sighting{field: field})
	}

	all := Sightings{Seen: map[rules.Client]bool{}}
	for _, r := range fanout.Map(questions, func(s sighting) (groups, error) { return s.ask(ctx, view) }) {
		namespace := r.Item.scope.Namespaces[0]
		//guard:seen-everywhere r.Err != nil => false
		if r.Err != nil {
			failure := fault.From(r.Err)
			return Sightings{}, fault.New(failure.Code, "the search of the %s of namespace %s is incomplete (%s)", r.Item.source.Name, namespace, failure.What).
				Then("name the load balancers in load_balancer, or give a namespace that can be searched").Because(failure.Cause)
		}
		for _, group := range r.Value[bySite] {
			all.LoadBalancers = append(all.LoadBalancers, object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: string(group.Value)})
			all.Seen[rules.Client{Prefix: r.Item.prefix}] = true
		}
		for _, group := range r.Value[r.Item.field] {
			all.Seen[loggedAs(r.Item.field, string(group.Value))] = true
		}
	}
	slices.SortFunc(all.LoadBalancers, func(a, b object.Ref) int { return strings.Compare(a.ID(), b.ID()) })
	all.LoadBalancers = slices.Compact(all.LoadBalancers)
	return all, nil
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

// groups has every value of some fields.
type groups = map[string][]logs.Group

// A sighting is one question to one namespace's log.
type sighting struct {
	source *logs.Source
	scope  logs.Scope
	// The question is about one prefix, or else about all the clients that one field names.
	prefix netip.Prefix
	field  string
}

func (s sighting) ask(ctx context.Context, view *tenant.View) (groups, error) {
	fields := []string{bySite}
	if s.field != "" {
		fields = append(fields, s.field)
	}
	counts, err := view.Count(ctx, s.source, s.scope, logs.Breakdown{By: fields})
	if err != nil {
		return nil, err
	} else if len(counts.Gaps) > 0 {
		return nil, counts.Gaps[0].Err
	}
	for _, field := range fields {
		switch values := len(counts.Groups[field]); {
		case values >= logs.MaxGroups:
			return nil, fault.New(fault.ResponseTooLarge, "XC gives only the first %d values of %s", logs.MaxGroups, field)
		case counts.Total > 0 && values == 0:
			return nil, fault.New(fault.ResponseInvalid, "XC counted records and gave no %s", field)
		}
	}
	return counts.Groups, nil
}
