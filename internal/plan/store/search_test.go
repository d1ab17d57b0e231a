package store_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/store"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// find returns what a search yields, and its first error.
func find(t *testing.T, s plan.Reader, q plan.RecordQuery) (records []*plan.Record, failure error) {
	t.Helper()
	for record, err := range s.Records(t.Context(), q) {
		failure = cmp.Or(failure, err)
		if err == nil {
			records = append(records, record)
		}
	}
	return records, failure
}

func site(n int) object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: fmt.Sprint("team-", n%3), Name: fmt.Sprint("lb-", n)}
}

func addsRule(target object.Ref, name string) plan.SentStep {
	rules := []any{object.Doc{"metadata": object.Doc{"name": name}}}
	return plan.SentStep{Target: target, Changes: diff.Compute(object.Doc{}, object.Doc{"rules": rules})}
}

// dropIn writes a record as a release without an index did.
func dropIn(t *testing.T, dir string, r *plan.Record) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, r.PlanID+".json"), object.Encode(r), 0o600))
}

// A sent is one step, as the oracle knows it.
type sent struct {
	planID, owner, rule string
	time                time.Time
	target              object.Ref
}

func TestEveryStoreFindsWhatALookAtEachStepFinds(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	url, oldDir := valkeytest.Start(t).URL, t.TempDir()
	memory, folder, valkey := store.NewMemory(), withDir(t, t.TempDir()), connect(t, at(url))
	start := time.Now().UTC()
	var all []sent
	for i := range 25 {
		r := newRecord()
		r.Time = start.Add(-time.Duration(i) * time.Hour)
		r.Owner = fmt.Sprint("user-", random.IntN(2))
		r.Steps = nil
		for _, n := range random.Perm(6)[:1+random.IntN(3)] {
			rule := fmt.Sprint("rule-", random.IntN(8))
			all = append(all, sent{r.PlanID, r.Owner, rule, r.Time, site(n)})
			r.Steps = append(r.Steps, addsRule(site(n), rule))
			r.Revision++
			for _, s := range []plan.Store{memory, folder, valkey} {
				must(t, s.PutRecord(t.Context(), r))
			}
		}
		dropIn(t, oldDir, r)
	}
	stores := map[string]plan.Reader{
		"memory": memory, "folder": folder, "valkey": valkey, "old folder": withDir(t, oldDir), "new replica": replica(t, url, t.TempDir()),
	}

	for range 60 {
		var q plan.RecordQuery
		want := slices.Clone(all)
		maybe := func(set func(), keeps func(sent) bool) {
			if random.IntN(4) == 0 {
				set()
				want = slices.DeleteFunc(want, func(s sent) bool { return !keeps(s) })
			}
		}
		one, other := all[random.IntN(len(all))], all[random.IntN(len(all))]
		maybe(func() { q.PlanID = one.planID }, func(s sent) bool { return s.planID == one.planID })
		maybe(func() { q.Owner = one.owner }, func(s sent) bool { return s.owner == one.owner })
		maybe(func() { q.Rule = one.rule }, func(s sent) bool { return s.rule == one.rule })
		maybe(func() { q.Since = one.time }, func(s sent) bool { return !s.time.Before(one.time) })
		maybe(func() { q.Until = other.time }, func(s sent) bool { return !s.time.After(other.time) })
		maybe(func() { q.Namespaces = []string{"team-1"} }, func(s sent) bool { return s.target.Namespace == "team-1" })
		maybe(func() { q.Objects = []object.Ref{one.target, other.target} }, func(s sent) bool { return s.target == one.target || s.target == other.target })

		for name, s := range stores {
			records, err := find(t, s, q)
			must(t, err)
			var got []sent
			for _, r := range records {
				for _, step := range r.Steps {
					got = append(got, sent{r.PlanID, r.Owner, step.RuleNames()[0], r.Time, step.Target})
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s, %+v:\ngot  %v\nwant %v", name, q, got, want)
			}
		}
	}
}

func TestASearchOpensOnlyTheRecordsThatItNeeds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wanted, other := newRecord(), newRecord()
	wanted.Steps = []plan.SentStep{addsRule(site(0), "wanted")}
	other.Steps = []plan.SentStep{addsRule(site(1), "other")}
	other.Time = wanted.Time.Add(-time.Hour)
	dropIn(t, dir, wanted)
	dropIn(t, dir, other)
	withDir(t, dir)
	// From here on, opening the other record is an error.
	must(t, os.WriteFile(filepath.Join(dir, other.PlanID+".json"), []byte("{"), 0o600))
	s := withDir(t, dir)

	for _, q := range []plan.RecordQuery{
		{Rule: "wanted"}, {Objects: []object.Ref{site(0)}}, {Namespaces: []string{"team-0"}}, {PlanID: wanted.PlanID}, {Since: wanted.Time},
	} {
		if got, err := find(t, s, q); len(got) != 1 || err != nil {
			t.Errorf("%+v found %d records, and %v", q, len(got), err)
		}
	}
	_, err := find(t, s, plan.RecordQuery{})
	expect(t, err, fault.RollbackUnavailable)
}

func TestARecordThatCannotBeIndexedIsReportedAndHidesNoOther(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	whole := newRecord()
	whole.Time = whole.Time.Add(-time.Hour)
	dropIn(t, dir, whole)
	must(t, os.WriteFile(filepath.Join(dir, newID()+".json"), []byte("{"), 0o600))
	got, err := find(t, withDir(t, dir), plan.RecordQuery{Objects: []object.Ref{shop}})
	expect(t, err, fault.RollbackUnavailable)
	if len(got) != 1 {
		t.Errorf("found %d records", len(got))
	}
}
