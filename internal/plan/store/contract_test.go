package store_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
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
	stores := map[string]func(*testing.T) (a, b plan.Store){
		"memory": func(*testing.T) (a, b plan.Store) {
			m := store.NewMemory()
			return m, m
		},
		"dir": func(t *testing.T) (a, b plan.Store) {
			d := withDir(t, t.TempDir())
			return d, d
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
		"a plan is spent once":    planIsSpentOnce,
		"a plan expires":          planExpires,
		"a user has a cap":        userHasACap,
		"a lock has one holder":   lockHasOneHolder,
		"a lock is waited for":    lockIsWaitedFor,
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

func planIsSpentOnce(t *testing.T, a, b plan.Store) {
	p := newPlan("ann", time.Minute)
	must(t, a.Add(t.Context(), p))
	var winners atomic.Int32
	race(a, b, func(s plan.Store) {
		if spent, err := s.Spend(t.Context(), p); err != nil {
			t.Error(err)
		} else if spent {
			winners.Add(1)
		}
	})
	if got, _ := a.Plan(t.Context(), p.ID); winners.Load() != 1 || got != nil {
		t.Errorf("%d spent it, and %+v is left", winners.Load(), got)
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

	_, err := b.Spend(t.Context(), last)
	must(t, err)
	must(t, a.Add(t.Context(), newPlan("ann", 20*time.Millisecond)))
	eventually(t, "the expired plan makes room", func() bool { return b.Add(t.Context(), newPlan("ann", time.Minute)) == nil })
}

func lockHasOneHolder(t *testing.T, a, b plan.Store) {
	var holders atomic.Int32
	race(a, b, func(s plan.Store) {
		unlock, err := s.Lock(t.Context(), shop, time.Minute)
		if err != nil || holders.Add(1) != 1 {
			t.Errorf("%d holders, %v", holders.Load(), err)
		}
		if err == nil {
			_ = s.PutRecord(t.Context(), newRecord()) // work, during which the others run
			holders.Add(-1)
			unlock()
		}
	})
}

func lockIsWaitedFor(t *testing.T, a, b plan.Store) {
	former, err := a.Lock(t.Context(), shop, time.Minute)
	must(t, err)
	former()
	_, err = a.Lock(t.Context(), shop, time.Minute)
	must(t, err)
	former() // must not free its successor's lock

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	_, err = b.Lock(ctx, shop, time.Minute)
	expect(t, err, fault.Conflict)
	_, err = b.Lock(ctx, object.Ref{Kind: shop.Kind, Namespace: "dev", Name: shop.Name}, time.Minute)
	must(t, err)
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
