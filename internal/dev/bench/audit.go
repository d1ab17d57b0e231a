package main

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// auditedRules is how many routes, and how many exclusions, make just over 10 kB.
const auditedRules = 9

// audit measures how the namespace audit grows.
func (l *lab) audit(ctx context.Context) ([]row, error) {
	const inAll = 4000 // load balancers audited by each process
	auditOf := func(size int) workload {
		namespace := fmt.Sprint("fleet-", size)
		l.fill(namespace, size, auditedRules, auditedRules)
		return l.oneCall("audit_namespace_security", object.Doc{"namespace": namespace}, fmt.Sprintf(`\"total\":%d,`, size), namespace).repeated(inAll / size)
	}
	results, err := measureRounds(ctx, l.rounds, warm, auditOf(200), auditOf(2000))
	if err != nil {
		return nil, err
	}
	few := results[0]
	many := results[1]
	growth := atMost(12, "times that of 200")
	return []row{
		{"Namespace audit, 2,000 load balancers of 10 kB, ms", many["wall"], many["wall"].over(few["wall"]), growth},
		{"The same by the process's own CPU, ms", many["cpu"], many["cpu"].over(few["cpu"]), growth},
		rowAtMost("Peak memory then, MiB", many["peak"], 256, "MiB"),
	}, nil
}
