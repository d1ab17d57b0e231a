package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

var (
	errStopped   = fault.New(fault.ServerStopped, "the server stopped before this call was done").Then("it wrote nothing; make it again once the server is back")
	errCancelled = fault.New(fault.Cancelled, "the caller cancelled the call, or left").Then("it wrote nothing; make it again if it is still wanted")
)

// interruption says why a call's context has ended.
func interruption(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errStopped) {
		return errStopped
	}
	return errCancelled
}

// Stop refuses new calls, ends the open dialogs, and ends the reads that take longer
// than grace. It returns once every call is audited. A write to XC and its read-back
// are never cut short, and a plan with many objects gets some time to finish.
func (s *Service) Stop(grace time.Duration) {
	if s.changes != nil { // it is nil if Open failed
		s.changes.Stop()
	}
	s.calls.stop(grace)
}

// A drain lets the calls in flight finish when the server stops.
type drain struct {
	// stopping is cancelled when the stop begins. overdue is cancelled when its grace period is over.
	stopping, overdue   context.Context
	beginStop, endGrace context.CancelFunc

	mu       sync.Mutex // so that no call joins inFlight once it is waited for
	inFlight sync.WaitGroup
}

func newDrain() *drain {
	d := new(drain)
	d.stopping, d.beginStop = context.WithCancel(context.Background())
	d.overdue, d.endGrace = context.WithCancel(context.Background()) //nolint:gosec // a stop calls it
	return d
}

// enter counts a call as in flight until leave is called. The context that it returns is
// cancelled when the grace period is over, or at once if the stop has already begun.
func (d *drain) enter(ctx context.Context) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopping.Err() != nil {
		cancel(errStopped)
		return ctx, func() {}
	}
	d.inFlight.Add(1)
	forget := context.AfterFunc(d.overdue, func() { cancel(errStopped) })
	return ctx, func() {
		forget()
		cancel(nil)
		d.inFlight.Done()
	}
}

func (d *drain) stop(grace time.Duration) {
	d.mu.Lock()
	d.beginStop()
	d.mu.Unlock()
	graceTimer := time.AfterFunc(grace, d.endGrace)
	defer graceTimer.Stop()
	d.inFlight.Wait()
}
