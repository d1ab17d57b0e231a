// Package quota keeps a runaway assistant from spending the tenant's API budget.
package quota

import (
	"context"
	"crypto/sha256"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const maxUsers = 10_000

// Limits are the settings of a [Keeper].
type Limits struct {
	PerUser, Global int // calls a minute
	// Loop is how many identical calls in a row are allowed within a minute. 0 means no limit.
	Loop int
}

// Buckets are token buckets that hold a minute's worth of calls each.
type Buckets interface {
	// Draw takes one call from the named bucket, or says how long to wait for one.
	Draw(ctx context.Context, name string, perMinute int) (wait time.Duration, err error)
}

// A Keeper admits or refuses tool calls.
type Keeper struct {
	limits Limits
	shared Buckets

	mu      sync.Mutex
	buckets *simplelru.LRU[string, *rate.Limiter]
	streaks *simplelru.LRU[string, streak]
}

// A streak is one user's latest identical calls.
type streak struct {
	call  [sha256.Size]byte
	since time.Time
	count int
}

// NewKeeper counts calls in shared, or in this process if shared is nil or fails.
func NewKeeper(limits Limits, shared Buckets) *Keeper {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](maxUsers, nil) // fails only for a size below 1
	streaks, _ := simplelru.NewLRU[string, streak](maxUsers, nil)
	return &Keeper{limits: limits, shared: shared, buckets: buckets, streaks: streaks}
}

// Admit charges one call to user. The user's own budget comes first, so that
// one caller who is over it cannot drain everybody's.
func (k *Keeper) Admit(ctx context.Context, user, tool string, arguments []byte) error {
	if k.looping(user, tool, arguments) {
		return fault.New(fault.LoopDetected, "%s was called more than %d times in a row with the same arguments", tool, k.limits.Loop).
			Then("use the earlier answer, change the arguments or wait a minute")
	}
	if wait := k.draw(ctx, "user/"+user, k.limits.PerUser); wait > 0 {
		return exceeded("you have used your", k.limits.PerUser, wait)
	}
	if wait := k.draw(ctx, "global", k.limits.Global); wait > 0 {
		return exceeded("all users together have used the server's", k.limits.Global, wait)
	}
	return nil
}

func exceeded(whose string, limit int, wait time.Duration) error {
	return fault.New(fault.RateLimited, "%s %d calls a minute", whose, limit).Then("try again in %.0f s", math.Ceil(wait.Seconds()))
}

func (k *Keeper) draw(ctx context.Context, name string, perMinute int) time.Duration {
	if k.shared != nil {
		wait, err := k.shared.Draw(ctx, name, perMinute)
		if err == nil {
			return wait
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	bucket, ok := k.buckets.Get(name)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
		k.buckets.Add(name, bucket)
	}
	now := time.Now()
	reservation := bucket.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}

// looping counts a call, and reports whether it is one identical call too many.
func (k *Keeper) looping(user, tool string, arguments []byte) bool {
	if k.limits.Loop == 0 {
		return false
	}
	call := Fingerprint(tool, arguments)
	k.mu.Lock()
	defer k.mu.Unlock()
	latest, _ := k.streaks.Get(user)
	if latest.call != call || time.Since(latest.since) >= time.Minute {
		latest = streak{call: call, since: time.Now()}
	}
	if latest.count == k.limits.Loop {
		return true
	}
	latest.count++
	k.streaks.Add(user, latest)
	return false
}

// Forgive keeps a call that failed through no fault of its own from counting as a
// repetition. It still cost its share of the budgets.
func (k *Keeper) Forgive(user, tool string, arguments []byte) {
	call := Fingerprint(tool, arguments)
	k.mu.Lock()
	defer k.mu.Unlock()
	latest, _ := k.streaks.Get(user)
	if latest.call == call && latest.count > 0 {
		latest.count--
		k.streaks.Add(user, latest)
	}
}

// Fingerprint stands for a call. It is the same however an assistant orders and spaces its arguments.
func Fingerprint(tool string, arguments []byte) [sha256.Size]byte {
	var tree any
	if object.Decode(arguments, &tree) == nil {
		arguments = object.Encode(tree)
	}
	return sha256.Sum256(append([]byte(tool+" "), arguments...))
}
