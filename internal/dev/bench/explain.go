package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// explain measures a process's first call, which also connects and asks whoami.
func (l *lab) explain(ctx context.Context) ([]row, error) {
	const latency = 100 * time.Millisecond
	namespaces := sim.SampleNamespaces()
	for len(namespaces) < 10 {
		namespaces = append(namespaces, fmt.Sprint("team-", len(namespaces)))
	}
	l.tenant.AddNamespace(namespaces...)
	l.latency.Store(int64(latency))
	defer l.latency.Store(0)

	explain := l.oneCall("explain_request", object.Doc{"request_id": sim.FalsePositiveID}, "other_clients", namespaces...)
	results, err := measureRounds(ctx, l.rounds, cold, explain)
	if err != nil {
		return nil, err
	}
	wall := results[0]["wall"]
	trips := wall.roundTrips(latency)
	return []row{{"`explain_request`, 10 namespaces, XC answering in 100 ms, ms", wall, trips, atMost(6, "round trips")}}, nil
}
