package store_test

import (
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var (
	shop    = object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "shop"}
	changes = diff.Compute(object.Doc{"n": nil}, object.Doc{"n": json.Number("9007199254740993"), "on": object.Doc{}})
)

func newID() string { return "plan_" + strings.ToLower(rand.Text()) }

func newPlan(owner string, ttl time.Duration) *plan.Plan {
	return &plan.Plan{ID: newID(), Owner: owner, Expires: time.Now().Add(ttl), Steps: []plan.Step{{Target: shop, Changes: changes}}}
}

func newRecord() *plan.Record {
	return &plan.Record{Version: plan.RecordVersion, PlanID: newID(), Time: time.Now().UTC(), Steps: []plan.SentStep{{Pending: true, Target: shop, Changes: changes}}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

// eventually polls, since Valkey keeps its own time and no test can fake it.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline, tick := time.After(15*time.Second), time.Tick(5*time.Millisecond); !done(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatal("still waiting until", what)
		}
	}
}

// TestContract gives each clause two views of one store, as two replicas have.
func TestContract(t *testing.T) {
	t.Parallel()
	stores := map[string]func(*testing.T) (a, b plan.Store){
		"memory": func(*testing.T) (a, b plan.Store) {
			m := store.NewMemory()
			return m, m
		},
		"dir": func(t *testing.T) (a, b plan.Store) {
			dir := t.TempDir()
			plans := filepath.Join(dir, "plans")
			return store.NewLocal(withDir(t, dir), plans), store.NewLocal(withDir(t, dir), plans)
		},
		"valkey and dirs": func(t *testing.T) (a, b plan.Store) {
			url := valkeytest.Start(t).URL
			return replica(t, url, t.TempDir()), replica(t, url, t.TempDir())
		},
		"valkey": func(t *testing.T) (a, b plan.Store) {
			options := at(valkeytest.Start(t).URL)
			return connect(t, options), connect(t, options)
		},
	}
	clauses := map[string]func(t *testing.T, a, b plan.Store){
		"a plan comes back whole": planComesBackWhole,
		"a state changes once":    stateChangesOnce,
		"states are listed":       statesAreListed,
		"a plan expires":          planExpires,
		"a user has a cap":        userHasACap,
		"a lock has one holder":   lockHasOneHolder,
		"locks are all or none":   locksAreAllOrNone,
		"a record is kept":        recordIsKept,
		"records are listed":      recordsAreListed,
	}
	for kind, open := range stores {
		for name, clause := range clauses {
			t.Run(kind+"/"+name, func(t *testing.T) {
				a, b := open(t)
				clause(t, a, b)
			})
		}
	}
}

func planComesBackWhole(t *testing.T, a, b plan.Store) {
	p := newPlan("ann", time.Minute)
	must(t, a.Add(t.Context(), p))
	want := *p
	p.Owner = "altered after it was stored"
	if got, err := b.Plan(t.Context(), p.ID); err != nil || !cmp.Equal(got, &want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := b.Plan(t.Context(), newID()); got != nil || err != nil {
		t.Errorf("an unknown id gave %+v, %v", got, err)
	}
}

func newState() *plan.State {
	return &plan.State{Version: plan.StateVersion, Revision: 1, PlanID: newID(), Phase: plan.PhaseWaiting}
}

func swap(t *testing.T, s plan.Store, state *plan.State) bool {
	t.Helper()
	swapped, err := s.SwapState(t.Context(), state)
	if err != nil {
		t.Error(err)
	}
	return swapped
}

func stateChangesOnce(t *testing.T, a, b plan.Store) {
	state := newState()
	if got, err := b.State(t.Context(), state.PlanID); got != nil || err != nil {
		t.Errorf("an unknown id gave %+v, %v", got, err)
	}
	for _, phase := range []plan.Phase{plan.PhaseWaiting, plan.PhaseApplying} {
		state.Phase = phase
		var winners atomic.Int32
		race(a, b, func(s plan.Store) {
			if swap(t, s, state) {
				winners.Add(1)
			}
		})
		if got, err := b.State(t.Context(), state.PlanID); winners.Load() != 1 || err != nil || !cmp.Equal(got, state) {
			t.Errorf("%d stored it, and it is %+v, %v", winners.Load(), got, err)
		}
		state.Revision++
	}
	state.Version++
	swap(t, a, state)
	_, err := b.State(t.Context(), state.PlanID)
	expect(t, err, fault.StateUnavailable)
}

func statesAreListed(t *testing.T, a, b plan.Store) {
	const clockStep = 20 * time.Millisecond // more than that of a file system
	first, second := newState(), newState()
	swap(t, a, first)
	swap(t, a, second)
	time.Sleep(clockStep)
	first.Revision++
	swap(t, a, first)
	ids, err := b.StatesChangedSince(t.Context(), time.Now().Add(-time.Hour))
	if err != nil || !slices.Equal(ids, []string{first.PlanID, second.PlanID}) {
		t.Errorf("got %v, %v", ids, err)
	}
	if ids, err := b.StatesChangedSince(t.Context(), time.Now().Add(time.Minute)); err != nil || len(ids) > 0 {
		t.Errorf("got %v, %v", ids, err)
	}
}

func race(a, b plan.Store, run func(plan.Store)) {
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { run(a) })
		wg.Go(func() { run(b) })
	}
	wg.Wait()
}

func planExpires(t *testing.T, a, b plan.Store) {
	p := newPlan("ann", 20*time.Millisecond)
	must(t, a.Add(t.Context(), p))
	eventually(t, "the plan is gone", func() bool {
		got, err := b.Plan(t.Context(), p.ID)
		return got == nil && err == nil
	})
}

func userHasACap(t *testing.T, a, b plan.Store) {
	var last *plan.Plan
	for range 100 {
		last = newPlan("ann", time.Minute)
		must(t, a.Add(t.Context(), last))
	}
	expect(t, b.Add(t.Context(), newPlan("ann", time.Minute)), fault.RateLimited)
	must(t, b.Add(t.Context(), newPlan("bob", time.Minute)))

	must(t, b.Remove(t.Context(), last.Owner, last.ID))
	must(t, a.Add(t.Context(), newPlan("ann", 20*time.Millisecond)))
	eventually(t, "the expired plan makes room", func() bool { return b.Add(t.Context(), newPlan("ann", time.Minute)) == nil })
}

func tryLock(t *testing.T, s plan.Store, names ...string) plan.Lock {
	t.Helper()
	lock, err := s.TryLock(t.Context(), names...)
	if err != nil {
		t.Error(err)
	}
	if lock != nil {
		t.Cleanup(lock.Release)
	}
	return lock
}

func lockHasOneHolder(t *testing.T, a, b plan.Store) {
	var holders atomic.Int32
	race(a, b, func(s plan.Store) {
		if tryLock(t, s, "shop") != nil {
			holders.Add(1)
		}
	})
	if holders.Load() != 1 {
		t.Errorf("%d holders", holders.Load())
	}
}

func locksAreAllOrNone(t *testing.T, a, b plan.Store) {
	former := tryLock(t, a, "shop")
	former.Release()
	must(t, tryLock(t, a, "shop").Renew(t.Context()))
	former.Release() // must not free its successor's lock

	if tryLock(t, b, "blog", "shop") != nil {
		t.Error("a lock has two holders")
	}
	if tryLock(t, a, "blog") == nil {
		t.Error("a failed try kept a part of its locks")
	}
}

func recordIsKept(t *testing.T, a, b plan.Store) {
	r := newRecord()
	for _, r.Steps[0].Pending = range []bool{true, false} {
		r.Revision++
		must(t, a.PutRecord(t.Context(), r))
		if got, err := b.Record(t.Context(), r.PlanID); err != nil || !cmp.Equal(got, r) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	r.Revision++
	r.Version++
	must(t, a.PutRecord(t.Context(), r))
	_, err := b.Record(t.Context(), r.PlanID)
	expect(t, err, fault.RollbackUnavailable)

	must(t, a.DeleteRecord(t.Context(), r.PlanID))
	must(t, b.DeleteRecord(t.Context(), r.PlanID))
	if got, err := b.Record(t.Context(), r.PlanID); got != nil || err != nil {
		t.Errorf("a deleted record gave %+v, %v", got, err)
	}
}

func recordsAreListed(t *testing.T, a, b plan.Store) {
	now := time.Now().UTC()
	var ids []string
	for _, age := range []time.Duration{time.Hour, 48 * time.Hour, time.Minute} {
		r := newRecord()
		r.Time, ids = now.Add(-age), append(ids, r.PlanID)
		must(t, a.PutRecord(t.Context(), r))
	}
	got, err := find(t, b, plan.RecordQuery{Since: now.Add(-24 * time.Hour)})
	if err != nil || len(got) != 2 || got[0].PlanID != ids[2] || got[1].PlanID != ids[0] {
		t.Errorf("got %+v, %v", got, err)
	}
}

func withDir(t *testing.T, dir string) plan.Store {
	t.Helper()
	s, err := store.WithDir(store.NewMemory(), dir)
	must(t, err)
	return s
}
