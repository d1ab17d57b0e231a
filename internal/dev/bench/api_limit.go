package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// limit measures a process's first call on a tenant that limits each endpoint. Nearly
// all of the time is waiting, so one round is enough.
func (l *lab) limit(ctx context.Context) ([]row, error) {
	const (
		sites = 50
		teams = 38
	)
	l.fillWithAttackedSites("limited", sites)
	namespaces := []string{"prod", "shared"}
	for i := range teams {
		namespace := fmt.Sprint("limited-", i)
		l.fill(namespace, 1, 1, 1)
		namespaces = append(namespaces, namespace)
	}
	block := object.Doc{"client": sim.AttackerIP, "ttl": "1h"}

	var rows []row
	jobs := []struct {
		measure string
		call    workload
	}{
		{"`plan_block_client` on 50 sites", l.oneCall("plan_block_client", block, fmt.Sprintf(`\"objects\":%d,`, sites), "limited")},
		{"`security_briefing` of 40 namespaces", l.oneCall("security_briefing", object.Doc{}, "attacker_on_unprotected_site", namespaces...)},
	}
	for _, job := range jobs {
		withoutLimit, _, err := l.underLimit(ctx, job.call, sim.APILimit{})
		if err != nil {
			return nil, err
		}
		elapsed, requests, err := l.underLimit(ctx, job.call, sim.TypicalLimit)
		if err != nil {
			return nil, err
		}
		least := withoutLimit + timeImposed(sim.TypicalLimit, requests)
		refused := float64(l.tenant.Refused())
		rows = append(rows,
			row{job.measure + ", 120 requests a minute with a burst of 30, s", series{elapsed.Seconds()}, series{elapsed.Seconds() / least.Seconds()}, atMost(1.25, "times the least possible")},
			row{"Requests that were refused then", series{refused}, series{100 * refused / float64(len(requests))}, atMost(10, "% of all")},
		)
	}
	return rows, nil
}

// record makes the tenant get, limit and record every request, until stop is called.
func (l *lab) record(limit sim.APILimit) (stop func()) {
	l.uncached.Store(true)
	l.tenant.Set(sim.Options{Latency: 100 * time.Millisecond})
	l.tenant.SetLimit(limit)
	l.tenant.ResetRequests()
	return func() {
		l.uncached.Store(false)
		l.tenant.Set(sim.Options{NoRecording: true})
		l.tenant.SetLimit(sim.APILimit{})
	}
}

// underLimit makes one call, and returns how long it took and the requests that it made.
func (l *lab) underLimit(ctx context.Context, call workload, limit sim.APILimit) (time.Duration, []sim.Request, error) {
	defer l.record(limit)()
	taken, err := cold(ctx, call)
	return time.Duration(taken["wall"] * float64(time.Millisecond)), l.tenant.Requests(), err
}

// timeImposed is the time that the limit needs to accept the requests to the busiest endpoint.
func timeImposed(limit sim.APILimit, requests []sim.Request) time.Duration {
	accepted := map[catalog.Op]int{}
	most := limit.Burst
	for _, request := range requests {
		if !request.OverLimit {
			accepted[request.Op]++
			most = max(most, accepted[request.Op])
		}
	}
	return time.Duration(most-limit.Burst) * time.Minute / time.Duration(limit.PerMinute)
}
