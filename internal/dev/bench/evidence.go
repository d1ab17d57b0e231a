package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// evidence measures a plan to go to blocking, whose impact and readiness must find 30
// customers behind a flood.
func (l *lab) evidence(ctx context.Context) ([]row, error) {
	toBlocking := func(namespace string, events int) workload {
		l.flood(namespace, events)
		want := fmt.Sprintf(`\"requests\":%d,\"clients\":40,\"ordinary_clients\":30,`, events)
		return l.oneCall("plan_set_waf_mode", object.Doc{"name": "waf", "mode": "blocking"}, want, namespace)
	}
	results, err := measureRounds(ctx, l.rounds, l.coldWithRequests, toBlocking("flooded", 100_000), toBlocking("drowned", 1_000_000))
	if err != nil {
		return nil, err
	}
	few := results[0]
	many := results[1]
	return []row{
		rowAtMost("Impact and readiness, 100,000 events, 99% from ten attackers, requests to XC", few["requests"], 40, "requests"),
		rowAtMost("Peak memory then, MiB", few["peak"], 128, "MiB"),
		{"The same with ten times the events, requests to XC", many["requests"], many["requests"].over(few["requests"]), atMost(3, "times as many")},
	}, nil
}

// flood makes a site whose firewall monitors, and whose events are 99% from ten attackers
// who come one after another, and all newer than the customers'.
func (l *lab) flood(namespace string, events int) {
	const (
		attackers = 10
		customers = 30
		apart     = 100 * time.Millisecond
	)
	l.fill(namespace, 1, 0, 0)
	l.tenant.Put(catalog.AppFirewall, namespace, "waf", `{"monitoring":{}}`)
	visit := func(path string, rating int, signature sim.Signature) sim.Doc {
		return sim.Visit{LoadBalancer: "lb-0", Firewall: "waf", Monitoring: true, Path: path, Rating: rating, Signatures: []sim.Signature{signature}}.WAFEvent()
	}
	now := time.Now().Add(-time.Minute)
	attacks := events / 100 * 99
	l.tenant.AddCopies(sim.Events, namespace, visit("/login", 5, sim.Signature{ID: "200002147", Context: "parameter (user)", Match: "admin' or 1=1--"}), attacks, func(i int) sim.Copy {
		return sim.Copy{Time: now.Add(-time.Duration(i) * apart), ClientIP: fmt.Sprint("203.0.113.", 1+i*attackers/attacks)}
	})
	customer := func(i int) sim.Copy {
		return sim.Copy{Time: now.Add(-time.Duration(attacks+i) * apart), ClientIP: fmt.Sprint("198.51.100.", 1+i%customers)}
	}
	l.tenant.AddCopies(sim.Events, namespace, visit("/notes", 2, sim.Signature{ID: "200000098", Context: "parameter (text)"}), events-attacks, customer)
	l.tenant.AddCopies(sim.AccessLogs, namespace, sim.Visit{LoadBalancer: "lb-0", Path: "/account"}.AccessLog(), 10*customers, customer)
}
