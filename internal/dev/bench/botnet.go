package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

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
	briefings := l.oneCall("security_briefing", object.Doc{}, "attack_got_through", namespaces...).repeated(atOnce)
	briefings.mayBeIncomplete = true // it says that it only sampled the addresses
	results, err := measureRounds(ctx, l.rounds, allAtOnce, briefings)
	if err != nil {
		return nil, err
	}
	peak := results[0]["peak"]
	const measure = "Peak memory, five briefings at once, 3 namespaces with 9,000 attacking addresses each, MiB"
	return []row{rowAtMost(measure, peak, 256, "MiB")}, nil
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
