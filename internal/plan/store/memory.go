// Package store keeps plans, revert records and locks: in this process, in a
// directory, or in Valkey for all replicas. None of them holds a secret.
package store

import (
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
	maxPlans        = 10_000
)

var errTooManyPlans = fault.New(fault.RateLimited, "too many plans are open; a user may have %d", maxPlansPerUser).
	Then("apply some, or wait until they expire")

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New(fault.StateUnavailable, "the store of plans and revert records cannot be used").
		Then("nothing was written; try again later, or ask the server's operator").Because(cause)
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
	locks       map[object.Ref]chan struct{}
}

type openPlan struct {
	owner   string
	expires time.Time
	data    []byte
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{records: map[string][]byte{}, plans: map[string]openPlan{}, locks: map[object.Ref]chan struct{}{}}
}

// Add implements [plan.Store].
func (m *Memory) Add(_ context.Context, p *plan.Plan) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, owned := time.Now(), 0
	maps.DeleteFunc(m.plans, func(_ string, open openPlan) bool { return now.After(open.expires) })
	for _, open := range m.plans {
		if open.owner == p.Owner {
			owned++
		}
	}
	if owned >= maxPlansPerUser || len(m.plans) >= maxPlans {
		return errTooManyPlans
	}
	m.plans[p.ID] = openPlan{p.Owner, p.Expires, object.Encode(p)}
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

// Spend implements [plan.Store].
func (m *Memory) Spend(_ context.Context, p *plan.Plan) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, open := m.plans[p.ID]
	delete(m.plans, p.ID)
	return open, nil
}

// Lock implements [plan.Store]. It needs no lease: a holder dies with the store.
func (m *Memory) Lock(ctx context.Context, ref object.Ref, _ time.Duration) (func(), error) {
	for {
		m.mu.Lock()
		released, held := m.locks[ref]
		if !held {
			released = make(chan struct{})
			m.locks[ref] = released
		}
		m.mu.Unlock()
		if !held {
			return sync.OnceFunc(func() {
				m.mu.Lock()
				defer m.mu.Unlock()
				delete(m.locks, ref)
				close(released)
			}), nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, busy(ref)
		}
	}
}

func busy(ref object.Ref) error {
	return fault.New(fault.Conflict, "another change to %s is still being applied", ref).Then("nothing was written; plan again")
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
		m.recordTimes = append(m.recordTimes, indexEntry{r.Time.UnixMilli(), r.PlanID})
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
