package xc

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const (
	// streamBuffer is how much of a reply may arrive before it is read.
	streamBuffer = 1 << 20
	// maxLists is how many lists may be open at once, for all callers together.
	maxLists = 32
	// maxScans is how many calls may scan namespaces at once.
	maxScans = 4
)

// A budget bounds the memory that reading whole namespaces takes. It has a fixed number of
// slots for open lists and for scans. Calls wait for one in the order in which they came.
//
// It cannot deadlock: a call takes at most one scan slot, and work inside an open list
// waits for no slot of either kind.
type budget struct{ scans, lists *semaphore.Weighted }

func newBudget() *budget {
	return &budget{scans: semaphore.NewWeighted(maxScans), lists: semaphore.NewWeighted(maxLists)}
}

// insideList marks the context of work that holds a list slot.
type insideList struct{}

// needsNoSlot reports whether work goes ahead without a slot. Work inside an open list does.
// So does applying a plan: a person has just confirmed it, and a scan that XC's limits
// slow down can hold its slot for minutes.
func needsNoSlot(ctx context.Context) bool { return ctx.Value(insideList{}) != nil || isUrgent(ctx) }

// list runs work once it has a list slot.
func (b *budget) list(ctx context.Context, work func(context.Context) error) error {
	if needsNoSlot(ctx) {
		return work(ctx)
	}
	if err := acquire(ctx, b.lists); err != nil {
		return err
	}
	defer b.lists.Release(1)
	return work(context.WithValue(ctx, insideList{}, true))
}

// acquire waits for one of the slots.
func acquire(ctx context.Context, slots *semaphore.Weighted) error {
	// If a slot is free, an expired context is left to fail in the request, whose error says more.
	if slots.TryAcquire(1) {
		return nil
	}
	err := slots.Acquire(ctx, 1)
	if err == nil {
		return nil
	}
	if cancelled(ctx) {
		return cancellation(ctx)
	}
	return fault.New(fault.RateLimited, "the call ran out of time while it waited for others that read whole namespaces").
		Then("try again in a minute, or name one load balancer and its namespace").Because(err)
}

// A scanSlot is one call's claim on the budget's scan slots. All scans of the call share
// one slot, which is released when the last of them ends.
type scanSlot struct {
	slots *semaphore.Weighted
	// acquiring lets only one scan of the call wait for a slot. The others wait for that one.
	acquiring *semaphore.Weighted
	// users counts what shares the slot. It is 0 while the call has none.
	users atomic.Int32
}

func (b *budget) newScanSlot() *scanSlot {
	return &scanSlot{slots: b.scans, acquiring: semaphore.NewWeighted(1)}
}

func (s *scanSlot) take(ctx context.Context) error {
	if err := acquire(ctx, s.acquiring); err != nil {
		return err
	}
	defer s.acquiring.Release(1)
	if s.share() {
		return nil
	}
	if err := acquire(ctx, s.slots); err != nil {
		return err
	}
	s.users.Store(1)
	return nil
}

// share adds a user of the slot, and reports false if the call has no slot.
func (s *scanSlot) share() bool {
	for {
		users := s.users.Load()
		if users == 0 {
			return false
		}
		if s.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

func (s *scanSlot) release() {
	if s.users.Add(-1) == 0 {
		s.slots.Release(1)
	}
}

// Scan runs work that holds something in memory for every object of a namespace, once
// the call has a scan slot.
func (r *Reader) Scan(ctx context.Context, work func() error) error {
	if needsNoSlot(ctx) {
		return work()
	}
	if err := r.scanSlot.take(ctx); err != nil {
		return err
	}
	defer r.scanSlot.release()
	return work()
}

// HoldScanSlot keeps this call's slot for namespace scans until ctx ends. It is for work
// within a [Reader.Scan] whose result is itself large.
func (r *Reader) HoldScanSlot(ctx context.Context) {
	if r.scanSlot.share() {
		context.AfterFunc(ctx, r.scanSlot.release)
	}
}
