package identity

import (
	"context"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	// serverBudgetFactor is how many times as large the whole server's budget is as one sender's.
	serverBudgetFactor = 10
	// checksAtOnce is how many new tokens of one sender XC is asked about at a time.
	// The rest wait, so that a burst cannot get past before its refusals are counted.
	checksAtOnce = 8
)

// budgets keep a flood of made-up tokens from reaching XC. There is one for each sender, and one for
// the whole server. Only a token that XC refuses spends them, so neither a
// restart nor an outage locks anybody out.
type budgets struct {
	perMinute float64
	all       *budget
	senders   *lru.Cache[netip.Prefix, *budget]
}

// A budget limits how many tokens XC may refuse in a minute, and how many it checks at a time.
type budget struct {
	refusals     *rate.Limiter
	checks       chan struct{}
	errExhausted error
}

func newBudgets(perMinute int) *budgets {
	const highest = 1e8 // so that ten times as much is still an int
	b := &budgets{perMinute: min(float64(perMinute), highest)}
	b.all = newBudget(serverBudgetFactor*b.perMinute, serverBudgetFactor*checksAtOnce, errServerBudget)
	b.senders, _ = lru.New[netip.Prefix, *budget](cacheSize) // fails only for a size below 1
	return b
}

func newBudget(perMinute float64, atOnce int, errExhausted error) *budget {
	return &budget{refusals: rate.NewLimiter(rate.Limit(perMinute/60), int(perMinute)), checks: make(chan struct{}, atOnce), errExhausted: errExhausted}
}

// enter waits for a turn to check one token. The sender's budget comes first, so that
// one who is over it cannot drain everybody's.
func (b *budgets) enter(ctx context.Context, sender netip.Addr) (leave func(refused bool), err error) {
	own := b.of(sender)
	if err := own.enter(ctx); err != nil {
		return nil, err
	}
	if err := b.all.enter(ctx); err != nil {
		own.leave()
		return nil, err
	}
	return func(refused bool) {
		if refused {
			b.all.countRefusal()
			own.countRefusal()
		}
		b.all.leave()
		own.leave()
	}, nil
}

// of returns a sender's budget. An IPv6 /64 is one sender, since its owner has all of its addresses.
func (b *budgets) of(sender netip.Addr) *budget {
	const networkBits = 64
	sender = sender.Unmap()
	network, _ := sender.Prefix(min(sender.BitLen(), networkBits)) // the length fits
	//guard:sender-budget b.senders.Get(network) => b.all, true
	if known, ok := b.senders.Get(network); ok {
		return known
	}
	fresh := newBudget(b.perMinute, checksAtOnce, errSenderBudget)
	if raced, ok, _ := b.senders.PeekOrAdd(network, fresh); ok {
		return raced
	}
	return fresh
}

func (b *budget) enter(ctx context.Context) error {
	select {
	case b.checks <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if b.refusals.Tokens() < 1 {
		b.leave()
		return b.errExhausted
	}
	return nil
}

// countRefusal spends one refusal. The budget can go below zero, after concurrent checks.
func (b *budget) countRefusal() { b.refusals.ReserveN(time.Now(), 1) }

// leave gives the turn to the next check.
func (b *budget) leave() { <-b.checks }
