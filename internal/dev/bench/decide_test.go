package main

import (
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

func TestAMeasuredDecisionGoesThroughEveryRule(t *testing.T) {
	d := crowdedSite().Decide(requestsToTheEnd()[0], time.Now())
	if d.Verdict != waap.Allowed || d.Step(waap.ServicePolicies).At.Path != "rule_list.rules[255]" || d.WAF.Exclusion.Rule != "last" {
		t.Errorf("%+v", d)
	}
}

// BenchmarkDecide is the row of the table, for a profile.
func BenchmarkDecide(b *testing.B) {
	site, requests, now := crowdedSite(), requestsToTheEnd(), time.Now()
	for i := 0; b.Loop(); i++ {
		site.Decide(requests[i%len(requests)], now)
	}
}
