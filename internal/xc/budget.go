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
	// maxLists may be open at once, for all callers together.
	maxLists = 32
	// maxSurveys may run at once, likewise.
	maxSurveys = 4
)

// A budget bounds the memory that reading whole namespaces takes, by making calls
// wait. They are served in the order in which they came.
//
// It cannot deadlock: a call takes at most one place among the surveys, and work
// inside an open list, as its context shows, waits for no place of either kind.
type budget struct{ surveys, lists *semaphore.Weighted }

func newBudget() *budget {
	return &budget{surveys: semaphore.NewWeighted(maxSurveys), lists: semaphore.NewWeighted(maxLists)}
}

// insideList marks the context of work that holds a place among the open lists.
type insideList struct{}

// exempt reports whether work waits for no place. An apply does not: a person has just
// confirmed it, and a survey that XC's limits slow down can hold its place for minutes.
func exempt(ctx context.Context) bool { return ctx.Value(insideList{}) != nil || isUrgent(ctx) }

// list runs work once it has a place among the open lists.
func (b *budget) list(ctx context.Context, work func(context.Context) error) error {
	if exempt(ctx) {
		return work(ctx)
	}
	if err := await(ctx, b.lists); err != nil {
		return err
	}
	defer b.lists.Release(1)
	return work(context.WithValue(ctx, insideList{}, true))
}

func await(ctx context.Context, queue *semaphore.Weighted) error {
	// With a place free, an expired context fails on the wire, which says it better.
	if queue.TryAcquire(1) {
		return nil
	}
	switch err := queue.Acquire(ctx, 1); {
	case err == nil:
		return nil
	case cancelled(ctx):
		return cancellation(ctx)
	default:
		return fault.New(fault.RateLimited, "the call ran out of time while it waited for others that read whole namespaces").
			Then("try again in a minute, or name one load balancer and its namespace").Because(err)
	}
}

// A place is one call's among the surveys. It is given up when nothing needs it.
type place struct {
	queue *semaphore.Weighted
	// door lets one part of the call at a time wait in the queue.
	door  *semaphore.Weighted
	needs atomic.Int32
}

func (b *budget) newPlace() *place { return &place{queue: b.surveys, door: semaphore.NewWeighted(1)} }

func (p *place) take(ctx context.Context) error {
	if err := await(ctx, p.door); err != nil {
		return err
	}
	defer p.door.Release(1)
	if p.share() {
		return nil
	}
	err := await(ctx, p.queue)
	if err == nil {
		p.needs.Store(1)
	}
	return err
}

// share adds a need of the place, if the call has it.
func (p *place) share() bool {
	for n := p.needs.Load(); n > 0; n = p.needs.Load() {
		if p.needs.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (p *place) leave() {
	if p.needs.Add(-1) == 0 {
		p.queue.Release(1)
	}
}

// Survey runs work that holds something for every object of a namespace, once few
// enough other calls are doing so.
func (r *Reader) Survey(ctx context.Context, work func() error) error {
	if exempt(ctx) {
		return work()
	}
	if err := r.place.take(ctx); err != nil {
		return err
	}
	defer r.place.leave()
	return work()
}

// Linger keeps the call's place among the surveys until ctx ends. It is for work
// within a [Reader.Survey] whose result is itself large.
func (r *Reader) Linger(ctx context.Context) {
	if r.place.share() {
		context.AfterFunc(ctx, r.place.leave)
	}
}
