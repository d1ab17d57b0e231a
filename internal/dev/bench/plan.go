package main

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// plan measures whole plan calls on a very large load balancer, their requests to XC included.
func (l *lab) plan(ctx context.Context) ([]row, error) {
	const (
		namespace = "large"
		size      = 256
		calls     = 30
	)
	l.fill(namespace, 1, size, size-2)

	// The plan fills the list, with its rule and one that joins it to the last, after comparing all the others.
	rule := object.Doc{
		"exact_value": "lb-0.example.com", "path_prefix": fmt.Sprintf("/app-%d/form", size-3), "methods": []string{"POST"},
		"app_firewall_detection_control": object.Doc{"exclude_signature_contexts": []object.Doc{{"signature_id": 200002476, "context": "CONTEXT_BODY"}}},
	}
	workloads := []workload{
		l.oneCall("plan_add_waf_exclusion_rule", object.Doc{"load_balancer": "lb-0", "rule": rule}, "plan_id", namespace).repeated(calls),
		l.oneCall("plan_set_lb_waf", object.Doc{"load_balancer": "lb-0", "app_firewall": "stricter"}, "plan_id", namespace).repeated(calls),
	}
	results, err := measureRounds(ctx, l.rounds, warmWithNoOpenPlans(l.path("state")), workloads...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for i, planned := range workloads {
		cpu := results[i]["cpu"]
		rows = append(rows, rowAtMost("`"+planned.tool+"`, 256 routes and 256 exclusions, ms of CPU", cpu, 200, "ms"))
	}
	return rows, nil
}

// mode counts the requests of a plan that changes the mode of a firewall with many sites.
// The counts do not vary, so one round is enough.
func (l *lab) mode(ctx context.Context) ([]row, error) {
	const namespace = "one-firewall"
	l.fillWithAttackedSites(namespace, 2000)
	l.tenant.Put(catalog.AppFirewall, namespace, "waf", `{"monitoring":{}}`)
	toBlocking := l.oneCall("plan_set_waf_mode", object.Doc{"name": "waf", "mode": "blocking"}, "plan_id", namespace)
	toBlocking.mayBeIncomplete = true // it says that it counted the traffic of only 1,400
	results, err := measureRounds(ctx, 1, l.coldWithRequests, toBlocking)
	if err != nil {
		return nil, err
	}
	requests := results[0]["requests"]
	peak := results[0]["peak"]
	return []row{
		rowAtMost("`plan_set_waf_mode` for a firewall with 2,000 sites, requests to XC", requests, 40, "requests"),
		rowAtMost("Peak memory then, MiB", peak, 256, "MiB"),
	}, nil
}
