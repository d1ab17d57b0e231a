package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// records measures how lifting a block grows with the revert records. No record has added
// the block, which is the worst case for a search.
func (l *lab) records(ctx context.Context) ([]row, error) {
	const (
		namespace = "records"
		calls     = 20
	)
	const spec = `{"domains":["lb-0.example.com"],"disable_waf":{},"blocked_clients":[{"metadata":{"name":"by-hand"},"ip_prefix":"203.0.113.9/32"}]}`
	l.tenant.Put(catalog.HTTPLoadBalancer, namespace, "lb-0", spec)
	l.tenant.AddRecords(sim.AccessLogs, namespace, sim.Visit{LoadBalancer: "lb-0"}.AccessLog())

	var workloads []workload
	var planFolders []string
	for _, count := range []int{50, 5000} {
		dir := l.path(fmt.Sprint("records-", count))
		if err := writeRecords(dir, namespace, count); err != nil {
			return nil, err
		}
		lift := l.oneCall("plan_unblock_client", object.Doc{"load_balancer": "lb-0", "rule_name": "by-hand"}, "plan_id", namespace).repeated(calls)
		lift.env = append(lift.env, "F5XC_MCP_ROLLBACK_DIR="+dir)
		workloads = append(workloads, lift)
		planFolders = append(planFolders, filepath.Join(dir, "plans"))
	}
	results, err := measureRounds(ctx, l.rounds, warmWithNoOpenPlans(planFolders...), workloads...)
	if err != nil {
		return nil, err
	}
	few := results[0]
	many := results[1]
	growth := atMost(1.5, "times that with 50")
	return []row{
		{measure: "Lifting a block, with 5,000 revert records of 50 sites, ms of CPU", measured: many["cpu"], judged: many["cpu"].over(few["cpu"]), target: growth},
		{measure: "Peak memory then, MiB", measured: many["peak"], judged: many["peak"].over(few["peak"]), target: growth},
	}, nil
}

// writeRecords fills a folder with the records of blocks on 50 sites, one an hour, and
// indexes it as the server's first start would.
func writeRecords(dir, namespace string, count int) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i := range count {
		block := object.Doc{"metadata": object.Doc{"name": fmt.Sprint("block-", i)}, "ip_prefix": fmt.Sprintf("10.0.%d.%d/32", i/256, i%256)}
		changes := diff.Compute(object.Doc{"spec": object.Doc{}}, object.Doc{"spec": object.Doc{"blocked_clients": []any{block}}})
		record := plan.Record{Version: plan.RecordVersion, PlanID: "plan_" + strings.ToLower(rand.Text()), Time: time.Now().Add(-time.Duration(i) * time.Hour)}
		for site := range 50 {
			target := object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: fmt.Sprint("lb-", site)}
			record.Steps = append(record.Steps, plan.SentStep{Target: target, Changes: changes})
		}
		if err := os.WriteFile(filepath.Join(dir, record.PlanID+".json"), object.Encode(record), 0o600); err != nil {
			return err
		}
	}
	_, err := store.WithDir(store.NewMemory(), dir)
	return err
}
