package xc

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// MaxWait is the longest that one request waits for room within XC's limits.
const MaxWait = 15 * time.Minute

type urgentKey struct{}

// Urgent marks the work of applying a plan. Its requests go ahead of all others.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func isUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

// AwaitTurn returns once XC's limit has room for one write. [Writer.Send] does not
// wait, so that the caller can check the object between the two.
func (w *Writer) AwaitTurn(ctx context.Context, as *Reader, op catalog.Op) error {
	ctx, cancel := context.WithTimeout(Urgent(ctx), MaxWait)
	defer cancel()
	queue := w.client.pacer.queue(op)
	if err := queue.await(ctx, as.token, request{op: op, about: "the write", call: as}); err != nil {
		return err
	}
	queue.release() // the caller may decide not to send
	return nil
}

// A tokenHash stands for a token in what outlives a call.
type tokenHash [sha256.Size]byte

func hashOf(token secret.Token) tokenHash {
	//guard:own-wait []byte(token.Reveal()) => nil
	return sha256.Sum256([]byte(token.Reveal()))
}

// A pacer keeps all requests within XC's limits. Those are for each endpoint, so it has a queue for each.
type pacer struct {
	mu     sync.Mutex
	queues map[catalog.Op]*queue
}

func newPacer() *pacer { return &pacer{queues: map[catalog.Op]*queue{}} }

func (p *pacer) queue(op catalog.Op) *queue {
	// Anyone can make the server ask whoami about a made-up token. Each such question
	// gets a queue of its own, so that what XC answers to it holds up nobody else.
	//guard:own-whoami op == catalog.Whoami => false
	if op == catalog.Whoami {
		return newQueue()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queues[op] == nil {
		p.queues[op] = newQueue()
	}
	return p.queues[op]
}

// A queue holds the requests that wait for one endpoint. Urgent ones go first. The
// others go in rounds, in which each tool call has one turn, so a call with a single
// request does not wait for all the requests of a large one.
type queue struct {
	mu        sync.Mutex
	allowance allowance
	waiting   []*waiter // in the order in which they will go
	// round is that of the last request that went.
	round int
	// holds has each Retry-After that has not yet ended. A reply does not say whether the limit
	// is the tenant's or the user's, so it binds only the token that it was given to.
	holds map[tokenHash]hold
	timer *time.Timer
}

// A waiter is one request in a queue.
type waiter struct {
	user   tokenHash
	call   *Reader
	urgent bool
	round  int
	// waited is set unless the request could go at once.
	waited bool
	// turn is closed when the request may go.
	turn chan struct{}
}

// A hold stops one token's requests until the Retry-After of a refusal has ended.
type hold struct {
	refusal Refusal
	until   time.Time
}

func newQueue() *queue {
	return &queue{allowance: newAllowance(time.Now()), holds: map[tokenHash]hold{}}
}

// await returns when the request may be sent. Unless it fails, the caller must call release afterwards.
func (q *queue) await(ctx context.Context, token secret.Token, req request) error {
	w := &waiter{user: hashOf(token), call: req.call, urgent: isUrgent(ctx), turn: make(chan struct{})}
	if refusal := q.holdBeyondDeadline(ctx, w.user); refusal != nil {
		return refusal.explain(req)
	}
	q.add(w)
	select {
	case <-w.turn:
		return nil
	case <-ctx.Done():
	}
	if !q.remove(w) {
		return nil // its turn came at the same moment
	}
	if cancelled(ctx) {
		return cancellation(ctx)
	}
	return fault.New(fault.UpstreamRateLimited, "time ran out while waiting for XC's rate limit, for %s", req.about).
		Then("try again when the tenant is less busy, or ask for less")
}

// holdBeyondDeadline returns the refusal whose Retry-After ends too late for ctx, or nil.
func (q *queue) holdBeyondDeadline(ctx context.Context, user tokenHash) *Refusal {
	q.mu.Lock()
	defer q.mu.Unlock()
	held, isHeld := q.holds[user]
	deadline, hasDeadline := ctx.Deadline()
	if !isHeld || !hasDeadline || held.until.Before(deadline) {
		return nil
	}
	held.refusal.Wait = time.Until(held.until)
	return &held.refusal
}

func (q *queue) add(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.allowance.forgetIfRested(time.Now())
	}
	w.round = q.round + 1
	for _, other := range q.waiting {
		if other.call == w.call {
			w.round = max(w.round, other.round+1)
		}
	}
	position := slices.IndexFunc(q.waiting, w.goesBefore)
	if position < 0 {
		position = len(q.waiting)
	}
	q.waiting = slices.Insert(q.waiting, position, w)
	q.dispatch()
	w.waited = true // only a later dispatch sees this, so it matters only if w is still in the queue
}

func (w *waiter) goesBefore(other *waiter) bool {
	if w.urgent != other.urgent {
		return w.urgent
	}
	return w.round < other.round
}

// remove reports whether w was still waiting.
func (q *queue) remove(w *waiter) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting, w)
	if i < 0 {
		return false
	}
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.dispatch()
	return true
}

// dispatch lets go every request that may, and sets the timer for the next. q.mu must be held.
func (q *queue) dispatch() {
	if q.timer != nil {
		q.timer.Stop()
	}
	now := time.Now()
	maps.DeleteFunc(q.holds, func(_ tokenHash, h hold) bool { return !h.until.After(now) })
	for len(q.waiting) > 0 {
		next := slices.IndexFunc(q.waiting, func(w *waiter) bool {
			_, isHeld := q.holds[w.user]
			return !isHeld
		})
		if next < 0 {
			q.dispatchAfter(q.shortestHold(now))
			return
		}
		if delay := q.allowance.delay(now); delay > 0 {
			q.dispatchAfter(delay)
			return
		}
		w := q.waiting[next]
		q.waiting = slices.Delete(q.waiting, next, next+1)
		if !w.urgent {
			q.round = max(q.round, w.round)
		}
		q.allowance.take(w.waited)
		q.allowance.inFlight++
		close(w.turn)
	}
}

func (q *queue) shortestHold(now time.Time) time.Duration {
	shortest := longestRetryAfter
	for _, h := range q.holds {
		shortest = min(shortest, h.until.Sub(now))
	}
	return shortest
}

func (q *queue) dispatchAfter(delay time.Duration) {
	q.timer = time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.dispatch()
	})
}

// release ends a turn.
func (q *queue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.allowance.inFlight--
	q.dispatch()
}

// observe runs send, which makes one request, and learns from XC's answer.
func (q *queue) observe(token secret.Token, send func() error) error {
	q.mu.Lock()
	departed := q.allowance.depart(time.Now())
	q.mu.Unlock()

	err := send()
	refusal, refused := errors.AsType[*Refusal](err)
	if !refused || !refusal.transient() {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if refusal.Status == http.StatusTooManyRequests {
		q.allowance.refused(departed, time.Now())
	}
	if refusal.Wait > 0 {
		// Round drops the monotonic clock, which stands still while a laptop sleeps.
		q.holds[hashOf(token)] = hold{*refusal, time.Now().Add(refusal.Wait).Round(0)}
	}
	return err
}
