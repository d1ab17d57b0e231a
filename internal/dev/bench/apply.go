package main

import (
	"context"
	"fmt"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// apply counts the requests to XC that a block on many sites takes. The counts do not vary,
// so one round is enough.
func (l *lab) apply(ctx context.Context) ([]row, error) {
	l.uncached.Store(true) // a write must be read back
	defer l.uncached.Store(false)
	var rows []row
	for _, sites := range []int{50, 250} {
		namespace := fmt.Sprint("apply-", sites)
		l.fillWithAttackedSites(namespace, sites)
		block := l.oneCall("plan_block_client", object.Doc{"load_balancer": "*", "client": sim.AttackerIP, "ttl": "1h"}, "", namespace)
		toPlan, toApply, err := l.planAndApply(ctx, block)
		if err != nil {
			return nil, err
		}
		measure := fmt.Sprintf("A block on %d sites, requests to ", sites)
		rows = append(rows,
			rowAtMost(measure+"plan", toPlan, float64(sites+30), "requests"),
			rowAtMost(measure+"apply, with the check before the dialog", toApply, float64(3*sites+20), "requests"),
		)
	}
	return rows, nil
}
