package xc

import (
	"crypto/sha256"
	"net/http"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	maxWaits = 4096
	// longestWait keeps one absurd header from shutting a user out until a restart.
	longestWait = time.Hour
)

// A holder stands for a token in what outlives a call.
type holder [sha256.Size]byte

func holderOf(token secret.Token) holder { return sha256.Sum256([]byte(token.Reveal())) }

// waits remembers XC's Retry-After, so that nothing is asked until it has passed.
//
// XC's limits are per endpoint, and a reply does not say whether the limit is the
// tenant's or the user's. So a wait binds one token on one endpoint, in every
// namespace: if the limit is the tenant's, each other user learns that from one
// refusal, and if it is not, nobody can shut the others out.
type waits struct{ until *lru.Cache[waiter, wait] }

type waiter struct {
	holder holder
	op     catalog.Op
}

type wait struct {
	refusal Refusal
	until   time.Time
}

func newWaits() *waits {
	until, _ := lru.New[waiter, wait](maxWaits) // fails only for a size below 1
	return &waits{until}
}

func waiterOf(token secret.Token, op catalog.Op) waiter {
	//guard:own-wait holderOf(token) => holder{}
	return waiter{holderOf(token), op}
}

func (w *waits) note(token secret.Token, op catalog.Op, r *Refusal) {
	if r.Wait > 0 {
		// Round drops the monotonic clock, which stands still while a laptop sleeps.
		w.until.Add(waiterOf(token, op), wait{*r, time.Now().Add(r.Wait).Round(0)})
	}
}

// left returns the refusal that still holds, with what is left of its wait, or nil.
func (w *waits) left(token secret.Token, op catalog.Op) *Refusal {
	known, _ := w.until.Peek(waiterOf(token, op))
	if known.refusal.Wait = time.Until(known.until); known.refusal.Wait <= 0 {
		return nil
	}
	return &known.refusal
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	seconds, _ := strconv.ParseUint(value, 10, 16) // too large a number gives the largest
	asked := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(value); err == nil {
		asked = time.Until(at)
	}
	return min(max(asked, 0), longestWait)
}
