// Package store keeps open plans, their states, revert records and locks. [Memory] has them
// in one process, [Local] and [WithDir] in folders, and [Valkey] where all replicas find them.
// None of them holds a secret.
package store

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	maxPlansPerUser = 100
	// stateLifetime is how long a state is kept after its last change. After that, a plan that
	// sent anything still has its revert record.
	stateLifetime = 30 * 24 * time.Hour
)

var errTooManyPlans = fault.New(fault.RateLimited, "too many plans are open; a user may have %d", maxPlansPerUser).
	Then("apply some, or wait until they expire")

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New(fault.StateUnavailable, "the store of plans and revert records cannot be used").
		Then("try again later, or ask the server's operator").Because(cause)
}

// decodePlan returns nil for no data.
func decodePlan(data []byte) (p *plan.Plan, err error) {
	if data != nil {
		err = object.Decode(data, &p)
	}
	return p, unavailable(err)
}

// Memory is the store of a single process. It keeps what it is given encoded, as
// Valkey does, so that nobody can alter a plan after it was shown.
type Memory struct {
	mu          sync.Mutex
	records     map[string][]byte
	recordTimes []indexEntry
	plans       map[string]openPlan
	states      map[string]storedState
	locks       map[string]*memoryLock
}

type storedState struct {
	revision int
	changed  time.Time
	data     []byte
}

type openPlan struct {
	owner   string
	expires time.Time
	data    []byte
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{records: map[string][]byte{}, plans: map[string]openPlan{}, states: map[string]storedState{}, locks: map[string]*memoryLock{}}
}

// Add implements [plan.Store].
func (m *Memory) Add(_ context.Context, p *plan.Plan) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(m.plans, func(_ string, open openPlan) bool { return now.After(open.expires) })
	owned := 0
	for _, open := range m.plans {
		if open.owner == p.Owner {
			owned++
		}
	}
	if owned >= maxPlansPerUser {
		return errTooManyPlans
	}
	m.plans[p.ID] = openPlan{owner: p.Owner, expires: p.Expires, data: object.Encode(p)}
	return nil
}

// Plan implements [plan.Store].
func (m *Memory) Plan(_ context.Context, id string) (*plan.Plan, error) {
	m.mu.Lock()
	open := m.plans[id]
	m.mu.Unlock()
	if time.Now().After(open.expires) {
		open.data = nil
	}
	return decodePlan(open.data)
}

// Remove implements [plan.Store].
func (m *Memory) Remove(_ context.Context, _, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.plans, id)
	return nil
}

// State implements [plan.Reader].
func (m *Memory) State(_ context.Context, id string) (*plan.State, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored, ok := m.states[id]
	if !ok {
		return nil, nil
	}
	return plan.DecodeState(stored.data)
}

// SwapState implements [plan.Store].
func (m *Memory) SwapState(_ context.Context, s *plan.State) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored, ok := m.states[s.PlanID]
	if ok && stored.revision != s.Revision-1 {
		return false, nil
	}
	m.states[s.PlanID] = storedState{revision: s.Revision, changed: time.Now(), data: object.Encode(s)}
	return true, nil
}

// StatesChangedSince implements [plan.Store].
func (m *Memory) StatesChangedSince(_ context.Context, since time.Time) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed := map[string]time.Time{}
	for id, stored := range m.states {
		changed[id] = stored.changed
	}
	return latestFirst(changed, since), nil
}

// latestFirst returns the ids whose time is not before since.
func latestFirst(times map[string]time.Time, since time.Time) []string {
	maps.DeleteFunc(times, func(_ string, at time.Time) bool { return at.Before(since) })
	return slices.SortedFunc(maps.Keys(times), func(a, b string) int { return cmp.Or(times[b].Compare(times[a]), cmp.Compare(a, b)) })
}

// TryLock implements [plan.Store]. It needs no lease: a holder dies with the store.
func (m *Memory) TryLock(_ context.Context, names ...string) (plan.Lock, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.ContainsFunc(names, func(name string) bool { return m.locks[name] != nil }) {
		return nil, nil
	}
	lock := &memoryLock{m}
	for _, name := range names {
		m.locks[name] = lock
	}
	return lock, nil
}

type memoryLock struct{ store *Memory }

func (*memoryLock) Renew(context.Context) error { return nil }

func (l *memoryLock) Release() {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	maps.DeleteFunc(l.store.locks, func(_ string, holder *memoryLock) bool { return holder == l })
}

// Record implements [plan.Reader].
func (m *Memory) Record(_ context.Context, planID string) (*plan.Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.records[planID]
	if !ok {
		return nil, nil
	}
	return plan.DecodeRecord(data)
}

// Records implements [plan.Reader].
func (m *Memory) Records(ctx context.Context, q plan.RecordQuery) iter.Seq2[*plan.Record, error] {
	get := func(planID string) (*plan.Record, error) { return m.Record(ctx, planID) }
	return searchAmong(ctx, q, get, func() ([]indexEntry, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return slices.Clone(m.recordTimes), nil
	})
}

// PutRecord implements [plan.Store].
func (m *Memory) PutRecord(_ context.Context, r *plan.Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[r.PlanID] == nil {
		m.recordTimes = append(m.recordTimes, indexEntry{unixMilli: r.Time.UnixMilli(), planID: r.PlanID})
	}
	m.records[r.PlanID] = object.Encode(r)
	return nil
}

// DeleteRecord implements [plan.Store].
func (m *Memory) DeleteRecord(_ context.Context, planID string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.records, planID)
	return nil
}
