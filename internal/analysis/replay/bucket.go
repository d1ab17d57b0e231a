package replay

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// A bucket is a rate limit's counter for one user. It holds a burst, and drains at the limit's rate.
type bucket struct {
	limit waap.Limit
	// level is how many requests it held at the time updated.
	level   float64
	updated time.Time
	// lockedUntil is when a user who went over the limit is let in again.
	lockedUntil time.Time
}

// add takes requests that came at once, and returns how many of them are refused.
func (b *bucket) add(at time.Time, requests float64) float64 { return b.addSpread(at, 0, requests) }

// addSpread is [bucket.add] for requests that came during some time from start on.
func (b *bucket) addSpread(start time.Time, length time.Duration, requests float64) float64 {
	if start.Add(length).Before(b.lockedUntil) {
		return requests
	}
	b.level = max(0, b.level-b.drainedIn(start.Sub(b.updated))) + requests
	b.updated = start

	// Requests that are spread over more than the limit's period drain as they come.
	capacity := float64(b.limit.Requests*b.limit.Burst) + b.drainedIn(max(0, length-b.limit.Per))
	overflow := b.level - capacity
	if overflow <= 0 {
		return 0
	}
	refused := min(requests, max(overflow, 1))
	b.level -= refused
	b.lockedUntil = start.Add(b.limit.Lockout)
	return refused
}

func (b *bucket) drainedIn(d time.Duration) float64 {
	return float64(b.limit.Requests) * d.Seconds() / b.limit.Per.Seconds()
}
