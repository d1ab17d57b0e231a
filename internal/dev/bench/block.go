package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// block measures a process's first call, which also connects and asks whoami.
func (l *lab) block(ctx context.Context) ([]row, error) {
	const (
		namespace = "incident"
		sites     = 50
		latency   = 500 * time.Millisecond
	)
	l.fillWithAttackedSites(namespace, sites)
	l.latency.Store(int64(latency))
	defer l.latency.Store(0)

	block := l.oneCall("plan_block_client", object.Doc{"client": sim.AttackerIP, "ttl": "1h"}, fmt.Sprintf(`\"objects\":%d,`, sites), namespace)
	results, err := measureRounds(ctx, l.rounds, cold, block)
	if err != nil {
		return nil, err
	}
	wall := results[0]["wall"]
	const measure = "`plan_block_client` wherever seen, 50 load balancers, XC answering in 500 ms, ms"
	return []row{{measure, wall, wall.roundTrips(latency), atMost(10, "round trips")}}, nil
}
