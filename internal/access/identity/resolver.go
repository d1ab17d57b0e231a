package identity

import (
	"context"
	"crypto/sha256"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	cacheSize  = 10_000
	refusalTTL = time.Minute
)

// Options are the settings of a [Resolver].
type Options struct {
	CacheTTL time.Duration
	// RefusedPerMinute bounds the tokens that XC refuses, for each sender.
	RefusedPerMinute int
	AllowService     bool
}

// Whoami asks XC who holds a token.
type Whoami func(context.Context, secret.Token) (User, error)

// A Resolver finds and remembers the users of tokens. It keeps only the tokens' hashes.
type Resolver struct {
	whoami  Whoami
	options Options
	budgets *budgets
	flights singleflight.Group
	// Two caches, so that a flood of made-up tokens cannot evict a real user.
	known   *lru.Cache[digest, cachedUser]
	refused *lru.Cache[digest, time.Time]
}

type digest = [sha256.Size]byte

type cachedUser struct {
	user User
	at   time.Time
}

// NewResolver returns a Resolver that remembers nobody yet.
func NewResolver(whoami Whoami, options Options) *Resolver {
	known, _ := lru.New[digest, cachedUser](cacheSize) // fails only for a size below 1
	refused, _ := lru.New[digest, time.Time](cacheSize)
	return &Resolver{
		whoami: whoami, options: options, known: known, refused: refused,
		budgets: newBudgets(options.RefusedPerMinute),
	}
}

// Resolve returns the user of a token that came from sender, which is the zero
// address for the token in this process's settings. A user who is known but not admitted is returned
// beside the error, for the audit trail.
func (r *Resolver) Resolve(ctx context.Context, token secret.Token, sender netip.Addr) (User, error) {
	if err := wellFormed(token.Reveal()); err != nil {
		return User{}, err
	}
	key := sha256.Sum256([]byte(token.Reveal()))
	found, ok := r.cached(key)
	if !ok {
		found = r.ask(ctx, token, key, sender)
	}
	if found.err != nil {
		return User{}, found.err
	}
	return found.user, found.user.Admit(r.options.AllowService)
}

// A lookup is what XC said of a token.
type lookup struct {
	user User
	err  error
}

func (r *Resolver) cached(key digest) (lookup, bool) {
	refusedAt, wasRefused := r.refused.Peek(key)
	if wasRefused && time.Since(refusedAt) < refusalTTL {
		return lookup{err: errRefused}, true
	}
	seen, ok := r.known.Get(key)
	return lookup{user: seen.user}, ok && time.Since(seen.at) < r.options.CacheTTL
}

func (r *Resolver) ask(ctx context.Context, token secret.Token, key digest, sender netip.Addr) lookup {
	leave := func(bool) {}
	//guard:token-flood sender.IsValid() && !r.known.Contains(key) => sender.IsValid()
	if sender.IsValid() && !r.known.Contains(key) {
		var err error
		leave, err = r.budgets.enter(ctx, sender)
		if err != nil {
			return lookup{err: err}
		}
	}
	// Others may be waiting for this answer, so one caller's cancelling must not end it.
	// A refused token is charged to its sender even after they have cancelled.
	answered := make(chan lookup, 1)
	go func() {
		refused := false
		shared, _, _ := r.flights.Do(string(key[:]), func() (any, error) {
			a, ok := r.cached(key) // it may have come while this caller waited its turn
			if !ok {
				a, refused = r.check(context.WithoutCancel(ctx), token, key)
			}
			return a, nil
		})
		leave(refused)
		answered <- shared.(lookup)
	}()
	select {
	case <-ctx.Done():
		return lookup{err: ctx.Err()}
	case a := <-answered:
		return a
	}
}

// check asks XC. refused is false if XC could not be asked.
func (r *Resolver) check(ctx context.Context, token secret.Token, key digest) (_ lookup, refused bool) {
	user, err := r.whoami(ctx, token)
	switch {
	case err == nil:
		r.known.Add(key, cachedUser{user: user, at: time.Now()})
	case fault.Is(err, fault.Unauthenticated):
		r.known.Remove(key)
		r.rememberRefusal(key)
		return lookup{err: errRefused}, true
	case fault.Is(err, fault.UpstreamForbidden):
		return lookup{err: errForbidden}, true
	}
	return lookup{user: user, err: err}, false
}

// rememberRefusal also forgets the refusals that have expired, so that a steady flood
// of made-up tokens takes a steady amount of memory.
func (r *Resolver) rememberRefusal(key digest) {
	for {
		oldest, at, ok := r.refused.GetOldest()
		if !ok || time.Since(at) < refusalTTL {
			break
		}
		r.refused.Remove(oldest)
	}
	r.refused.Add(key, time.Now())
}

// Expire makes the next call with token ask XC again, as when XC has just
// answered 401 to it.
func (r *Resolver) Expire(token secret.Token) {
	key := sha256.Sum256([]byte(token.Reveal()))
	if r.known.Contains(key) {
		r.known.Add(key, cachedUser{})
	}
}
