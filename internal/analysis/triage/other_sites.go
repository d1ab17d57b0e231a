package triage

import (
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A client has one role, whichever site it is asked about. An attacker can look like a visitor
// on a site that has no firewall, or that it has so far only browsed.

// IdentifyNamed is [Judge.Identify] where a person has asked about some of the addresses by name.
// If one of those seems to attack another site of the judge's namespaces, that site's logs count too.
func (j *Judge) IdentifyNamed(ctx context.Context, addresses, named []string) map[string]Client {
	var roles map[string]Client
	var elsewhere []*request
	identifyHere := func() error {
		roles = j.Identify(ctx, addresses)
		return nil
	}
	lookElsewhere := func() error {
		elsewhere = j.seemingAttacksElsewhere(ctx, clientsOf(named))
		return nil
	}
	_ = fanout.All(identifyHere, lookElsewhere) // neither fails: the view records what could not be read

	isAttacker := set{}
	for _, c := range roles {
		isAttacker[c.Address] = c.Role == Attacker
	}
	var otherSites []object.Ref
	for _, r := range elsewhere {
		if !isAttacker[r.client] && !slices.Contains(otherSites, r.LoadBalancerRef()) {
			otherSites = append(otherSites, r.LoadBalancerRef())
		}
	}
	if len(otherSites) == 0 {
		return roles
	}
	wider, err := Gather(ctx, j.gatherer, j.traffic.With(otherSites...))
	if err != nil {
		j.gatherer.View.Missed(otherSites[0].Namespace, "what the client did on other sites", err)
		return roles
	}
	// Only the named ones, so that the other clients' roles do not depend on who was named.
	maps.Copy(roles, wider.Identify(ctx, named))
	return roles
}

// seemingAttacksElsewhere returns the newest requests of some clients to the other sites of the
// judge's namespaces, whose content alone speaks for an attack.
func (j *Judge) seemingAttacksElsewhere(ctx context.Context, clients []string) []*request {
	if len(clients) == 0 {
		return nil
	}
	firstBatch := logs.ByClient.Batches(clients)[0]
	results := fanout.Map(j.traffic.PartlyCovered().Scopes(), func(scope logs.Scope) (clientLogs, error) {
		return j.readEvents(ctx, scope, firstBatch)
	})
	var attacks []*request
	contents := contentCache{}
	for _, result := range results {
		j.gatherer.View.Tolerate(result.Item.Namespaces[0], "what the client did on other sites", result.Err)
		for _, e := range result.Value.events {
			if !IsDetection(e) || j.traffic.Has(e.Namespace, e.LoadBalancer) {
				continue
			}
			r := j.requestOf(&e, 1, contents)
			if r.contentPoints() <= attackPoints || r.Bot.Malicious() {
				attacks = append(attacks, r)
			}
		}
	}
	return attacks
}
