package identity

import (
	"context"
	"crypto/sha256"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
)

const (
	cacheSize      = 10_000
	refusalTTL     = time.Minute
	maxTokenLength = 1024
)

// Options are the settings of a [Resolver].
type Options struct {
	CacheTTL time.Duration
	// UnknownPerMinute bounds the checks of tokens that were never valid, for all
	// callers together.
	UnknownPerMinute int
	AllowService     bool
}

// Whoami asks XC who holds a token.
type Whoami func(context.Context, secret.Token) (User, error)

// A Resolver finds and remembers the users of tokens. It keeps only their hashes.
type Resolver struct {
	whoami  Whoami
	options Options
	unknown *rate.Limiter
	flights singleflight.Group
	// Two caches, so that a flood of made-up tokens cannot evict a real user.
	known   *lru.Cache[digest, sighting]
	refused *lru.Cache[digest, time.Time]
}

type digest = [sha256.Size]byte

type sighting struct {
	user User
	at   time.Time
}

// NewResolver returns a Resolver that remembers nobody yet.
func NewResolver(whoami Whoami, options Options) *Resolver {
	known, _ := lru.New[digest, sighting](cacheSize) // fails only for a size below 1
	refused, _ := lru.New[digest, time.Time](cacheSize)
	return &Resolver{
		whoami: whoami, options: options, known: known, refused: refused,
		unknown: rate.NewLimiter(rate.Limit(options.UnknownPerMinute)/60, options.UnknownPerMinute),
	}
}

var errRefused = fault.New(fault.Unauthenticated, "XC refused the API token").
	Then("create a new one in the XC console, under Administration > Credentials")

// Resolve returns the user of token. A user who is known but not admitted is
// returned beside the error, for the audit trail.
func (r *Resolver) Resolve(ctx context.Context, token secret.Token) (User, error) {
	if err := wellFormed(token.Reveal()); err != nil {
		return User{}, err
	}
	key := sha256.Sum256([]byte(token.Reveal()))
	if at, ok := r.refused.Peek(key); ok && time.Since(at) < refusalTTL {
		return User{}, errRefused
	}
	seen, known := r.known.Get(key)
	if known && time.Since(seen.at) < r.options.CacheTTL {
		return seen.user, seen.user.Admit(r.options.AllowService)
	}
	flight := r.flights.DoChan(string(key[:]), func() (any, error) {
		//guard:token-flood !known && !r.unknown.Allow() => !r.unknown.Allow()
		if !known && !r.unknown.Allow() {
			return User{}, fault.New(fault.AuthRateLimited, "too many unknown tokens were tried on this server").
				Then("try again in a minute")
		}
		// Others may be waiting for this answer, so one caller's leaving must not end it.
		return r.check(context.WithoutCancel(ctx), token, key)
	})
	select {
	case <-ctx.Done():
		return User{}, ctx.Err()
	case result := <-flight:
		user, _ := result.Val.(User)
		if result.Err != nil {
			return user, result.Err
		}
		return user, user.Admit(r.options.AllowService)
	}
}

func (r *Resolver) check(ctx context.Context, token secret.Token, key digest) (User, error) {
	user, err := r.whoami(ctx, token)
	switch {
	case err == nil:
		r.known.Add(key, sighting{user, time.Now()})
	case fault.Is(err, fault.Unauthenticated):
		r.known.Remove(key)
		r.refused.Add(key, time.Now())
		err = errRefused
	case fault.Is(err, fault.UpstreamForbidden):
		err = fault.New(fault.IdentityUnavailable, "XC would not say whose token this is (403)").
			Then("give the user a role that may call whoami")
	}
	return user, err
}

// Doubt makes the next call with token ask XC again, as when XC has just
// answered 401 to it.
func (r *Resolver) Doubt(token secret.Token) {
	key := sha256.Sum256([]byte(token.Reveal()))
	if r.known.Contains(key) {
		r.known.Add(key, sighting{})
	}
}

func wellFormed(token string) error {
	if token == "" {
		return fault.New(fault.Unauthenticated, "no API token was sent").Then("send yours in the X-F5XC-API-Token header")
	}
	if len(token) > maxTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fault.New(fault.Unauthenticated, "the API token is too long, or holds spaces or unusual characters").
			Then("give the token alone, with no scheme before it")
	}
	return nil
}
