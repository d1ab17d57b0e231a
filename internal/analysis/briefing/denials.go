package briefing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// minCustomers is how many visitors a rule must stop to be worth a finding. One partner
	// or one shared address is enough too.
	minCustomers = 3
	// maxLookedUp is how many of a namespace's denied clients get a role.
	maxLookedUp = 100

	statusTooManyRequests = 429
)

// A denier is one rule, other than the WAF, that stops requests on one site.
type denier struct {
	site object.Ref
	kind Kind
	// name is as it reads in a sentence.
	name string
}

func denierOf(event *logs.Event) denier {
	d := denier{site: event.LoadBalancerRef(), kind: CustomersBlocked, name: cmp.Or(event.Name, event.Type)}
	rule, denied := event.Denial()
	switch {
	case rule.Decision() == logs.RateLimited || event.Status == statusTooManyRequests:
		d.kind = CustomersRateLimited
		d.name = "a rate limit"
	case denied && rule.Decision() == logs.PolicyDenied && rule.Policy != "":
		d.name = "the policy " + rule.Policy
	}
	return d
}

// denials are the window's requests that one denier stopped.
type denials struct {
	requests float64
	// examples has the newest event of each client that was read.
	examples []*logs.Event
	// clients has every client that was read, even after the examples are cut down to a sample.
	clients map[string]bool
}

// denialFindings gives a finding for each rule of a namespace that stops the site's own customers.
func (b *briefer) denialFindings(ctx context.Context, namespace string) ([]Finding, error) {
	notWAF := logs.Filter{Field: "type", Op: logs.Ne, Value: logs.TypeWAF}
	set, err := b.gatherer.Events(ctx, b.trafficIn(b.window, namespace), notWAF, logs.Is("action", "block"))
	if err != nil || len(set.Samples) == 0 {
		return nil, err
	}
	byDenier := map[denier]*denials{}
	for i, s := range set.Samples {
		event := &set.Samples[i].Record
		key := denierOf(event)
		if byDenier[key] == nil {
			byDenier[key] = &denials{clients: map[string]bool{}}
		}
		d := byDenier[key]
		d.requests += s.Requests()
		client := evidence.ClientOf(event.IP)
		if !d.clients[client] {
			d.clients[client] = true
			d.examples = append(d.examples, event)
		}
	}

	var addresses []string
	for _, d := range byDenier {
		d.examples = evenSample(d.examples, max(minCustomers, maxLookedUp/len(byDenier)))
		addresses = append(addresses, prose.Each(d.examples, func(e *logs.Event) string { return e.IP })...)
	}
	slices.Sort(addresses)
	week, err := b.events()
	if err != nil {
		return nil, err
	}
	clients := week.judge.IdentifyIn(ctx, namespace, addresses)

	var findings []Finding
	for key, d := range byDenier {
		f, found := d.finding(key, clients)
		if found {
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// evenSample returns at most n items, from all over the list.
func evenSample[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	sample := make([]T, n)
	for i := range sample {
		sample[i] = items[i*len(items)/n]
	}
	return sample
}

// finding reports false if too few of the denied clients are customers.
func (d *denials) finding(by denier, clients map[string]triage.Client) (Finding, bool) {
	roles := map[triage.Role]int{}
	var customers []*logs.Event
	for _, event := range d.examples {
		role := clients[event.IP].Role
		roles[role]++
		if role.Ordinary() && role != triage.Crawler {
			customers = append(customers, event)
		}
	}
	if len(customers) < minCustomers && roles[triage.Partner]+roles[triage.Shared] == 0 {
		return Finding{}, false
	}
	f := Finding{
		Severity:  posture.Medium,
		Kind:      by.kind,
		About:     by.site,
		Client:    customers[0].IP,
		RequestID: customers[0].ID,
		rank:      len(customers) * len(d.clients) / len(d.examples),
	}
	if len(customers) >= minCustomers {
		f.Severity = posture.High
	}
	f.What = fmt.Sprintf("On %s, %s stopped %s from at least %s. Of the %d that were looked up, %d otherwise use the site.",
		by.site.ID(), by.name, prose.Count(int(math.Round(d.requests)), "request"), prose.Count(len(d.clients), "client"), len(d.examples), len(customers))
	return f, true
}
