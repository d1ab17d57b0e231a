package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// briefing measures a process's first call, as a morning's is. Its round trips are the time
// that XC's latency adds, so that the work on 20 MB of JSON does not count as any.
func (l *lab) briefing(ctx context.Context) ([]row, error) {
	const latency = 500 * time.Millisecond
	briefingOf := func(perNamespace int) workload {
		namespaces := []string{"prod", "shared"} // where the sample company's week happens
		for i := range 8 {
			namespaces = append(namespaces, fmt.Sprint("brief-", perNamespace, "-", i))
			l.fillWithCopies(ctx, namespaces[len(namespaces)-1], perNamespace)
		}
		return l.oneCall("security_briefing", object.Doc{}, "attacker_on_unprotected_site", namespaces...)
	}
	large := briefingOf(250)
	results, err := measureRounds(ctx, l.rounds, l.coldWithRequests, briefingOf(25), large)
	if err != nil {
		return nil, err
	}
	l.latency.Store(int64(latency))
	defer l.latency.Store(0)
	slow, err := measureRounds(ctx, l.rounds, cold, large)
	if err != nil {
		return nil, err
	}
	few := results[0]
	many := results[1]
	wall := slow[0]["wall"]
	trips := make(series, len(wall))
	for i := range wall {
		trips[i] = (wall[i] - many["wall"][i]) / float64(latency.Milliseconds())
	}
	return []row{
		{"`security_briefing`, 2,000 load balancers of 10 kB in 10 namespaces, requests", many["requests"], many["requests"].over(few["requests"]), atMost(1, "times those of 200")},
		{"The same for each namespace", many["requests"], series{many["requests"].median() / 10}, atMost(15, "requests")},
		{"The same with XC answering in 500 ms, ms", wall, trips, atMost(16, "round trips")},
		rowAtMost("Peak memory then, MiB", many["peak"], 256, "MiB"),
	}, nil
}

// answers measures what each of the daily jobs gives a model to read, on the demo's tenant.
func (l *lab) answers(ctx context.Context) (rows []row, err error) {
	jobs := []struct {
		tool      string
		arguments object.Doc
	}{
		{"security_briefing", object.Doc{}},
		{"what_changed", object.Doc{}},
		{"analyze_traffic_spike", object.Doc{"load_balancer": "preview"}},
		{"check_signature_coverage", object.Doc{"signatures": sim.NewCVE}},
		{"review_exceptions", object.Doc{}},
	}
	for _, job := range jobs {
		taken, err := l.oneCall(job.tool, job.arguments, "notice", sim.SampleNamespaces()...).overStdio(ctx, answerSize)
		if err != nil {
			return nil, err
		}
		size := series{taken["bytes"]}
		rows = append(rows, rowAtMost("`"+job.tool+"` on the demo's tenant, bytes", size, 8000, "bytes"))
	}
	return rows, nil
}

func answerSize(p *process) (sample, error) {
	reply, err := p.ask(p.callRequest(1))
	if err != nil {
		return nil, err
	}
	return sample{"bytes": float64(len(gjson.GetBytes(reply, "result.content.0.text").Str))}, p.check(reply)
}
