// Package progress lets long work say how far it is, without knowing who listens:
// an MCP client, a terminal, or nobody.
package progress

import (
	"context"
	"fmt"
	"sync"
)

// An Update says how far one stage of a call is.
type Update struct {
	// Stage is in our own words, never the tenant's: "reading load balancers".
	Stage string
	// Total is 0 when it is not known.
	Done, Total int
}

func (u Update) String() string {
	if u.Total == 0 {
		return fmt.Sprintf("%s: %d", u.Stage, u.Done)
	}
	return fmt.Sprintf("%s: %d of %d", u.Stage, u.Done, u.Total)
}

type listenerKey struct{}

// Listen returns a context whose work is reported to listener, which must not
// block, and may be called from several goroutines.
func Listen(ctx context.Context, listener func(Update)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listener)
}

// Start begins a stage of total steps, or of an unknown number if total is 0. Call
// step after each one is done. It is safe to call from several goroutines.
func Start(ctx context.Context, stage string, total int) (step func()) {
	listener, ok := ctx.Value(listenerKey{}).(func(Update))
	if !ok {
		return func() {}
	}
	var mu sync.Mutex
	update := Update{Stage: stage, Total: total}
	listener(update)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		update.Done++
		listener(update)
	}
}
