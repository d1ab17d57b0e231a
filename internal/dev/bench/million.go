package main

import (
	"context"
	"fmt"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	customersNoteID = "00000000-0000-4000-8000-00000000000a"
	scannersAddress = "203.0.113.66"
)

// million asks the same of a site with 10,000 records and of one with a million. A call
// fails the benchmark unless it gives the expected answer, which is the same for both.
// Requests do not vary from one round to the next, so there is only one.
func (l *lab) million(ctx context.Context) ([]row, error) {
	const (
		small = "ten-thousand"
		large = "million"
	)
	l.busySite(small, 10_000)
	l.busySite(large, 1_000_000)
	const measured = `\"impact\":{\"status\":\"measured\"`
	var rows []row
	jobs := []struct {
		measure, tool string
		arguments     object.Doc
		want          string
	}{
		{"`explain_request`", "explain_request", object.Doc{"request_id": customersNoteID}, `\"judgement\":\"likely_false_positive\"`},
		{"Readiness", "assess_blocking_readiness", object.Doc{"name": "waf"}, `\"verdict\":\"not_ready\",\"reasons\":[\"1 likely false positive would block customers: exclude each cause first\",\"blocking stops 2 groups`},
		{"A narrow exclusion", "plan_add_waf_exclusion_rule", object.Doc{"request_id": customersNoteID}, measured},
		{"A scanner's block", "plan_block_client", object.Doc{"load_balancer": "lb-0", "client": scannersAddress, "ttl": "1h"}, measured},
		{"A login limit", "plan_set_rate_limit", object.Doc{"load_balancer": "lb-0", "path": "/login", "limit": 10, "per": "minute"}, measured},
		{"A site-wide limit", "plan_set_rate_limit", object.Doc{"load_balancer": "lb-0", "limit": 100, "per": "minute"}, measured},
		{"Tuning to blocking", "plan_tune_firewall", object.Doc{"name": "waf", "then_block": true}, measured},
	}
	for _, job := range jobs {
		results, err := measureRounds(ctx, 1, l.coldWithRequests, l.oneCall(job.tool, job.arguments, job.want, small), l.oneCall(job.tool, job.arguments, job.want, large))
		if err != nil {
			return nil, err
		}
		taken := results[1]
		rows = append(rows,
			rowAtMost(job.measure+" at a million records, requests to XC", taken["requests"], 40, "requests"),
			rowAtMost("Peak memory then, MiB", taken["peak"], 128, "MiB"),
		)
	}
	return rows, nil
}

// busySite logs six days of a monitored site. Of every 1,000 records, 20 are log-ins, 10 are
// customers' notes that trip the WAF, 27 are a botnet's probes, each from another address,
// 5 are one scanner's injections, 50 are a partner's, and the rest are pages.
func (l *lab) busySite(namespace string, records int) {
	l.fill(namespace, 1, 0, 0)
	l.tenant.Put(catalog.AppFirewall, namespace, "waf", `{"monitoring":{}}`)
	end := time.Now().Add(-time.Minute)
	customers := records / 50
	customer := func(i int) string { return benchAddress(10, i*7%customers) }
	log := func(v sim.Visit, perThousand int, client func(int) string) {
		v.LoadBalancer = "lb-0"
		v.Firewall = "waf"
		v.Monitoring = true
		n := records * perThousand / 1000
		vary := func(i int) sim.Copy {
			return sim.Copy{Time: end.Add(-time.Duration(i) * (6 * 24 * time.Hour / time.Duration(n))), ClientIP: client(i)}
		}
		l.tenant.AddCopies(sim.AccessLogs, namespace, v.AccessLog(), n, vary)
		if len(v.Signatures) > 0 {
			l.tenant.AddCopies(sim.Events, namespace, v.WAFEvent(), n, vary)
		}
	}
	note := sim.Visit{Method: "POST", Path: "/notes", Rating: 2, Signatures: []sim.Signature{{ID: "200000098", Context: "parameter (text)", Match: "<b>today</b>"}}}
	probe := sim.Visit{Path: "/.env", Status: 404, Rating: 3, Signatures: []sim.Signature{{ID: "200010038", Match: "/.env"}}}
	injection := sim.Visit{Path: "/search", Rating: 5, Signatures: []sim.Signature{{ID: "200002147", Context: "parameter (q)", Match: "1' or 1=1--"}}}
	log(sim.Visit{Path: "/products"}, 888, customer)
	log(sim.Visit{Method: "POST", Path: "/login"}, 20, customer)
	log(sim.Visit{Path: "/api/stock", UserAgent: "stock-sync/2.1"}, 50, func(int) string { return "198.51.100.20" })
	log(note, 10, customer)
	log(probe, 27, func(i int) string { return benchAddress(11, i) })
	log(injection, 5, func(int) string { return scannersAddress })

	note.ID = customersNoteID
	note.LoadBalancer = "lb-0"
	note.ClientIP = customer(1)
	l.tenant.Send(namespace, note)
}

func benchAddress(network, i int) string {
	return fmt.Sprintf("%d.%d.%d.%d", network, i/62_500, i/250%250, 1+i%250)
}
