package store

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func planKey(id string) string { return "open:" + id }

// planKeys returns the key of an open plan, and that of its owner's open plans by when they expire.
func planKeys(owner, id string) []string { return []string{planKey(id), "plans:" + owner} }

// Add implements [plan.Store].
func (v *Valkey) Add(ctx context.Context, p *plan.Plan) error {
	lifetimeMillis := max(1, time.Until(p.Expires).Milliseconds())
	added, err := v.run(ctx, `
		redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now)
		if redis.call('ZCARD', KEYS[2]) >= tonumber(ARGV[3]) then return 0 end
		redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
		redis.call('ZADD', KEYS[2], now + ARGV[2], KEYS[1])
		redis.call('PEXPIRE', KEYS[2], math.max(ARGV[2], redis.call('PTTL', KEYS[2])))
		return 1`,
		planKeys(p.Owner, p.ID), string(object.Encode(p)), lifetimeMillis, maxPlansPerUser).AsBool()
	if err == nil && !added {
		return errTooManyPlans
	}
	return unavailable(err)
}

// Plan implements [plan.Reader].
func (v *Valkey) Plan(ctx context.Context, id string) (*plan.Plan, error) {
	return load(v.run(ctx, `return redis.call('GET', KEYS[1])`, []string{planKey(id)}), decodePlan)
}

// Remove implements [plan.Store].
func (v *Valkey) Remove(ctx context.Context, owner, id string) error {
	return unavailable(v.run(ctx, `redis.call('ZREM', KEYS[2], KEYS[1]); return redis.call('DEL', KEYS[1])`, planKeys(owner, id)).Error())
}

// statesKey holds the plan ids by when their state last changed.
const statesKey = "states"

// stateKeys returns the key of the Valkey hash with one state's data and revision, and [statesKey].
func stateKeys(id string) []string { return []string{"state:" + id, statesKey} }

// State implements [plan.Reader].
func (v *Valkey) State(ctx context.Context, id string) (*plan.State, error) {
	return load(v.run(ctx, `return redis.call('HGET', KEYS[1], 'data')`, stateKeys(id)), plan.DecodeState)
}

// SwapState implements [plan.Store].
func (v *Valkey) SwapState(ctx context.Context, s *plan.State) (bool, error) {
	swapped, err := v.run(ctx, `
		local stored = redis.call('HGET', KEYS[1], 'revision')
		if stored and tonumber(stored) ~= ARGV[2] - 1 then return 0 end
		redis.call('HSET', KEYS[1], 'data', ARGV[1], 'revision', ARGV[2])
		redis.call('PEXPIRE', KEYS[1], ARGV[4])
		redis.call('ZADD', KEYS[2], now, ARGV[3])
		redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now - ARGV[4])
		return 1`,
		stateKeys(s.PlanID), string(object.Encode(s)), s.Revision, s.PlanID, stateLifetime.Milliseconds()).AsBool()
	return swapped, unavailable(err)
}

// StatesChangedSince implements [plan.Store].
func (v *Valkey) StatesChangedSince(ctx context.Context, since time.Time) ([]string, error) {
	ids, err := v.run(ctx, `return redis.call('ZREVRANGEBYSCORE', KEYS[1], '+inf', ARGV[1])`, []string{statesKey}, since.UnixMilli()).AsStrSlice()
	return ids, unavailable(err)
}

// TryLock implements [plan.Store]. The lock is a lease, which is renewed in the background.
func (v *Valkey) TryLock(ctx context.Context, names ...string) (plan.Lock, error) {
	l := &lease{valkey: v, holder: rand.Text(), stopped: make(chan struct{})}
	for _, name := range names {
		l.keys = append(l.keys, "lock:"+name)
	}
	taken, err := l.take(ctx)
	if !taken {
		return nil, err
	}
	held, stop := context.WithCancel(v.open)
	l.stop = stop
	go l.renewUntilReleased(held)
	return l, nil
}

// A lease is some locks in Valkey, which end by themselves unless they are renewed.
type lease struct {
	valkey *Valkey
	keys   []string
	// holder is the value of each key while this lease has it.
	holder string
	// stop ends the renewals, and stopped is closed once the last is over.
	stop    context.CancelFunc
	stopped chan struct{}
}

// take sets or extends every key, unless someone else holds one.
func (l *lease) take(ctx context.Context) (bool, error) {
	taken, err := l.valkey.run(ctx, `
		for _, key in ipairs(KEYS) do
			if (redis.call('GET', key) or ARGV[1]) ~= ARGV[1] then return 0 end
		end
		for _, key in ipairs(KEYS) do redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
		return 1`,
		l.keys, l.holder, plan.LockLease.Milliseconds()).AsBool()
	return taken, unavailable(err)
}

func (l *lease) renewUntilReleased(held context.Context) {
	defer close(l.stopped)
	const renewalsPerLease = 5
	tick := time.Tick(plan.LockLease / renewalsPerLease)
	for {
		select {
		case <-tick:
			_, _ = l.take(l.valkey.open) // if the lock is lost, the holder finds out from Renew
		case <-held.Done():
			return
		}
	}
}

// Renew implements [plan.Lock].
func (l *lease) Renew(ctx context.Context) error {
	taken, err := l.take(ctx)
	if err == nil && !taken {
		return fault.New(fault.Conflict, "this server lost touch with Valkey, and another has taken its locks").Then("wait until that change has ended")
	}
	return err
}

// Release implements [plan.Lock]. If Valkey cannot be reached, the lease runs out.
func (l *lease) Release() {
	l.stop()
	<-l.stopped
	l.valkey.run(l.valkey.open, `
		for _, key in ipairs(KEYS) do
			if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
		end`, l.keys, l.holder)
}
