package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// counted is cold, and also counts the requests that reach XC.
func (l *lab) counted(ctx context.Context, s side) (sample, error) {
	before := l.requests.Load()
	taken, err := cold(ctx, s)
	if err == nil {
		taken["requests"] = float64(l.requests.Load() - before)
	}
	return taken, err
}

// mode counts the requests of a plan that changes the mode of a firewall with many sites.
// The counts do not vary, so one round is enough.
func (l *lab) mode(ctx context.Context) ([]row, error) {
	const namespace = "one-firewall"
	l.fillWithAttackedSites(namespace, 2000)
	l.tenant.Put(catalog.AppFirewall, namespace, "waf", `{"monitoring":{}}`)
	toBlocking := l.server(1, "plan_set_waf_mode", object.Doc{"name": "waf", "mode": "blocking"}, "plan_id", namespace)
	toBlocking.mayBeIncomplete = true // it says that it counted the traffic of only 1,400
	of, err := compare(ctx, 1, l.counted, toBlocking)
	if err != nil {
		return nil, err
	}
	requests := of[0]["requests"]
	peak := of[0]["peak"]
	return []row{
		{"`plan_set_waf_mode` for a firewall with 2,000 sites, requests to XC", requests, requests, atMost(40, "requests")},
		{"Peak memory then, MiB", peak, peak, atMost(256, "MiB")},
	}, nil
}

// botnet measures several briefings at once, while many addresses attack every namespace.
func (l *lab) botnet(ctx context.Context) ([]row, error) {
	const (
		atOnce    = 5
		addresses = 9000
	)
	namespaces := []string{"botnet-a", "botnet-b", "botnet-c"}
	for _, namespace := range namespaces {
		l.fillWithBotnet(namespace, addresses)
	}
	briefings := l.server(atOnce, "security_briefing", object.Doc{}, "attack_got_through", namespaces...)
	briefings.mayBeIncomplete = true // it says that it only sampled the addresses
	of, err := compare(ctx, l.rounds, together, briefings)
	if err != nil {
		return nil, err
	}
	peak := of[0]["peak"]
	const measure = "Peak memory, five briefings at once, 3 namespaces with 9,000 attacking addresses each, MiB"
	return []row{{measure, peak, peak, atMost(256, "MiB")}}, nil
}

// fillWithBotnet makes a site whose firewall only monitors, so that every attack is in both
// logs and gets through. Each address sends one exploit and one request for a private file.
func (l *lab) fillWithBotnet(namespace string, addresses int) {
	l.fill(namespace, 1, 0, 0)
	l.tenant.Put(catalog.AppFirewall, namespace, "waf", `{"monitoring":{}}`)
	exploit := sim.Visit{
		LoadBalancer: "lb-0", Firewall: "waf", Monitoring: true, Path: "/search", Rating: 5,
		Signatures: []sim.Signature{{ID: "200000073", Context: "parameter (q)", Match: "q=1 UNION SELECT name FROM users"}},
	}
	probe := sim.Visit{LoadBalancer: "lb-0", Path: "/.env", Status: 404}
	now := time.Now().Add(-time.Minute)
	bot := func(i int) sim.Copy {
		return sim.Copy{Time: now.Add(-time.Duration(i) * time.Second), ClientIP: fmt.Sprintf("198.18.%d.%d", i/250, 1+i%250)}
	}
	l.tenant.AddCopies(sim.Events, namespace, exploit.WAFEvent(), addresses, bot)
	l.tenant.AddCopies(sim.AccessLogs, namespace, exploit.AccessLog(), addresses, bot)
	l.tenant.AddCopies(sim.AccessLogs, namespace, probe.AccessLog(), addresses, bot)
}
