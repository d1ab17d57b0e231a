package service

import (
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// overQuota keeps a client that loops over its quota from filling the audit trail. A
// user's first refusal has its own line. Those that follow are counted into one line a minute.
type overQuota struct {
	write func(audit.Line)

	mu      sync.Mutex
	tallies map[tallyKey]*tally
}

type tallyKey struct {
	user string
	code fault.Code
}

// A tally is the refusals of one minute.
type tally struct {
	count  uint64
	latest audit.Line
	timer  *time.Timer
}

func newOverQuota(write func(audit.Line)) *overQuota {
	return &overQuota{write: write, tallies: map[tallyKey]*tally{}}
}

// absorb counts a refused call, and reports whether a later line will stand for it.
// If not, the caller writes the call's own line.
func (o *overQuota) absorb(user string, line audit.Line) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := tallyKey{user: user, code: line.ErrorCode}
	t, counting := o.tallies[key]
	if !counting {
		o.tallies[key] = &tally{timer: time.AfterFunc(time.Minute, func() { o.endMinute(key) })}
		return false
	}
	t.count++
	t.latest = line
	return true
}

func (o *overQuota) endMinute(key tallyKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.tallies[key]
	if t == nil || t.count == 0 {
		delete(o.tallies, key)
		return
	}
	o.writeTally(t)
	t.timer.Reset(time.Minute)
}

// flush writes the counts of the minutes that have begun.
func (o *overQuota) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range o.tallies {
		t.timer.Stop()
		if t.count > 0 {
			o.writeTally(t)
		}
	}
	clear(o.tallies)
}

// writeTally writes the line of the latest refusal, with the number of the others.
func (o *overQuota) writeTally(t *tally) {
	t.latest.Suppressed = t.count - 1
	t.count = 0
	o.write(t.latest)
}
