package sim

import (
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	tokenbucket "golang.org/x/time/rate"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// An APILimit is how many requests each endpoint accepts, from all users and for all
// namespaces together. A request over the limit gets 429 and has no effect.
type APILimit struct {
	// PerMinute is the sustained rate. 0 means that there is no limit.
	PerMinute int
	// Burst is how many requests an endpoint accepts at once, after a quiet time. It is at least 1.
	Burst int
	// NoRetryAfter leaves the Retry-After header out of a 429.
	NoRetryAfter bool
}

// TypicalLimit is one of the examples in F5's documentation.
var TypicalLimit = APILimit{PerMinute: 120, Burst: 30}

// SetLimit limits every endpoint, each starting with its full burst. [Tenant.Set] leaves the limit alone.
func (t *Tenant) SetLimit(limit APILimit) {
	t.limiter.mu.Lock()
	defer t.limiter.mu.Unlock()
	t.limiter.limit = limit
	t.limiter.buckets = map[catalog.Op]*tokenbucket.Limiter{}
}

// A limiter keeps one token bucket for each endpoint.
type limiter struct {
	mu      sync.Mutex
	limit   APILimit
	buckets map[catalog.Op]*tokenbucket.Limiter
}

// admit counts a request against its endpoint's limit. If the request is over the
// limit, admit returns false and the headers of the refusal.
func (l *limiter) admit(op catalog.Op) (http.Header, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limit.PerMinute == 0 {
		return nil, true
	}
	perSecond := float64(l.limit.PerMinute) / 60
	bucket := l.buckets[op]
	if bucket == nil {
		bucket = tokenbucket.NewLimiter(tokenbucket.Limit(perSecond), max(l.limit.Burst, 1))
		l.buckets[op] = bucket
	}
	if bucket.Allow() {
		return nil, true
	}
	if l.limit.NoRetryAfter {
		return nil, false
	}
	untilNext := (1 - bucket.Tokens()) / perSecond
	seconds := max(int(math.Ceil(untilNext)), 1)
	return http.Header{"Retry-After": {strconv.Itoa(seconds)}}, false
}

// tooManyRequests is the script of a request that is over the limit. A gateway refuses
// it without doing the work, so the answer is quick even from a slow tenant.
func tooManyRequests(header http.Header, latency time.Duration) script {
	const roundTrip = 100 * time.Millisecond
	return script{Fault: Fault{Status: http.StatusTooManyRequests, Header: header, Delay: min(latency, roundTrip)}}
}
