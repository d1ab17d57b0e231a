package server

import (
	"context"
	"sync"
)

// A drain lets the calls in flight finish when the server stops.
type drain struct {
	// stopping ends open dialogs, whose answers could no longer arrive.
	stopping context.Context
	cancel   context.CancelFunc
	// Each call holds a read lock. Unlike a WaitGroup, it may be taken during a wait.
	inFlight *sync.RWMutex
}

func newDrain() drain {
	stopping, cancel := context.WithCancel(context.Background())
	return drain{stopping: stopping, cancel: cancel, inFlight: new(sync.RWMutex)}
}

// enter counts a call until leave is called and its result has been sent, which
// is when the SDK ends ctx.
func (d drain) enter(ctx context.Context) (leave func()) {
	d.inFlight.RLock()
	return func() { context.AfterFunc(ctx, d.inFlight.RUnlock) }
}

// stop returns when the calls in flight have.
func (d drain) stop() {
	d.cancel()
	d.inFlight.Lock()
	defer d.inFlight.Unlock()
}
