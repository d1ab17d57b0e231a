package mcpserver

import (
	"context"
	"sync"
)

// A drain lets the calls in flight finish when the server stops.
type drain struct {
	// These end the dialogs whose answers could no longer arrive, and the reads whose
	// caller no longer waits. Nothing ends an apply.
	dialogs, reads       context.Context
	endDialogs, endReads context.CancelFunc
	// Each call holds a read lock. Unlike a WaitGroup, it may be taken during a wait.
	inFlight *sync.RWMutex
}

func newDrain() drain {
	d := drain{inFlight: new(sync.RWMutex)}
	d.reads, d.endReads = context.WithCancel(context.Background())
	d.dialogs, d.endDialogs = context.WithCancel(d.reads)
	return d
}

// enter counts a call until leave is called and its result has been sent, which
// is when the SDK ends ctx.
func (d drain) enter(ctx context.Context) (leave func()) {
	d.inFlight.RLock()
	return func() { context.AfterFunc(ctx, d.inFlight.RUnlock) }
}

// wait returns when the calls in flight have.
func (d drain) wait() {
	d.inFlight.Lock()
	defer d.inFlight.Unlock()
}
