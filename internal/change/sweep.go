package change

import (
	"context"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// sweepEvery is how soon the audit trail and the webhook learn that a plan has expired, or
// that its server has died, if nobody asks about it.
const sweepEvery = 30 * time.Second

// Sweep keeps ending the plans that have expired or whose server has died, until ctx ends.
func (e *Engine) Sweep(ctx context.Context) {
	// The first sweep also covers the time that the server was not running.
	lookBack := 7 * 24 * time.Hour
	tick := time.Tick(sweepEvery)
	for {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		// Reading a state is what ends an overdue plan, so the states themselves are not needed.
		for range e.approvals.States(ctx, time.Now().Add(-lookBack)) {
			if ctx.Err() != nil {
				return
			}
		}
		lookBack = 2 * plan.MaxLifetime
	}
}
