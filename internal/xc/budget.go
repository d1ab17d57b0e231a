package xc

import (
	"context"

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
// It cannot deadlock. A survey is entered before a list and never after one, and
// work that is inside either, as its context shows, does not wait for it again.
type budget struct{ surveys, lists *semaphore.Weighted }

func newBudget() *budget {
	return &budget{surveys: semaphore.NewWeighted(maxSurveys), lists: semaphore.NewWeighted(maxLists)}
}

// inside is the key of a context whose work holds a place in a queue.
type inside struct{ queue *semaphore.Weighted }

// within runs work once it has a place in queue.
func (b *budget) within(ctx context.Context, queue *semaphore.Weighted, work func(context.Context) error) error {
	if ctx.Value(inside{queue}) != nil || ctx.Value(inside{b.lists}) != nil {
		return work(ctx)
	}
	// With a place free, an expired context fails on the wire, which says it better.
	if !queue.TryAcquire(1) {
		if err := queue.Acquire(ctx, 1); cancelled(ctx) && err != nil {
			return cancellation(ctx)
		} else if err != nil {
			return fault.New(fault.RateLimited, "the call ran out of time while it waited for others that read whole namespaces").
				Then("try again in a minute, or name one load balancer and its namespace").Because(err)
		}
	}
	defer queue.Release(1)
	return work(context.WithValue(ctx, inside{queue}, true))
}

// Survey runs work that holds something for every object of a namespace, once
// few enough others are doing so. work must read with the context that it gets.
func (r *Reader) Survey(ctx context.Context, work func(context.Context) error) error {
	return r.client.budget.within(ctx, r.client.budget.surveys, work)
}
