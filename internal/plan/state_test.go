package plan_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A life is one plan for three objects, and the store that it is in.
type life struct {
	t         *testing.T
	approvals plan.Approvals
	plan      *plan.Plan
	// phases are those that an observer saw it enter.
	phases *[]plan.Phase
}

func newLife(t *testing.T) *life {
	t.Helper()
	l := &life{t: t, approvals: newApprovals(), phases: new([]plan.Phase)}
	l.approvals.Observers = append(l.approvals.Observers, func(before, after *plan.State) {
		if after.PlanID == l.plan.ID && before.Phase != after.Phase {
			*l.phases = append(*l.phases, after.Phase)
		}
	})
	l.plan = l.add(nil)
	return l
}

func (l *life) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// add stores a new plan, which undoes the given plans.
func (l *life) add(replaces *plan.Plan, reverts ...string) *plan.Plan {
	var batch plan.Batch
	for _, name := range []string{"a", "b", "c"} {
		draft := modeChange(l.t)
		draft.Base.Name = name
		draft.Reverts = reverts
		batch.Drafts = append(batch.Drafts, draft)
	}
	p, err := plan.New(batch, ann, ttl)
	l.must(err)
	l.must(l.approvals.Add(l.t.Context(), p, plan.PersonOf(ann), replaces, created))
	return p
}

func (l *life) answer(p *plan.Plan, action string) error {
	answer := plan.Answer{Nonce: p.Challenge(), Action: action, ObjectName: p.ObjectName()}
	return l.approvals.Answer(l.t.Context(), p, plan.PersonOf(ann), answer, recorded)
}

// begin approves p, starts an attempt, and gives its first steps these results.
func (l *life) begin(p *plan.Plan, results ...plan.Result) *plan.Attempt {
	l.must(l.answer(p, "accept"))
	attempt, err := l.approvals.Begin(l.t.Context(), p, plan.PersonOf(ann), func(plan.ApprovalStatus) error { return nil })
	l.must(err)
	record := plan.Record{Version: plan.RecordVersion, PlanID: p.ID, Planned: len(p.Steps)}
	for i, result := range results {
		l.recordStep(&record, p.Steps[i], result)
		l.must(attempt.Sending(l.t.Context(), i))
		if result != plan.ResultSending {
			attempt.Done(l.t.Context(), i, result, false)
		}
	}
	return attempt
}

// recordStep stores a step in its plan's revert record, and in the records of the plans that it undoes.
func (l *life) recordStep(record *plan.Record, step plan.Step, result plan.Result) {
	store := l.approvals.Store
	record.Steps = append(record.Steps, plan.SentStep{Target: step.Target, Pending: result != applied})
	l.must(store.PutRecord(l.t.Context(), record))
	for _, id := range step.Reverts {
		undone, err := store.Record(l.t.Context(), id)
		l.must(err)
		undone.Step(step.Target).RevertedBy = []string{record.PlanID}
		l.must(store.PutRecord(l.t.Context(), undone))
	}
}

func (l *life) state() *plan.State {
	state, err := l.approvals.State(l.t.Context(), l.plan.ID)
	l.must(err)
	return state
}

const (
	applied = plan.ResultApplied
	sending = plan.ResultSending
)

//proves:sent-is-spent confirmation: An approval is usable again only if nothing was sent
func TestEveryEndOfAPlanIsStoredAndTold(t *testing.T) {
	badGateway := fault.New(fault.UpstreamError, "XC answered 502")
	stops := func(failure error, results ...plan.Result) func(*life) {
		return func(l *life) { l.begin(l.plan, results...).End(l.t.Context(), failure) }
	}
	dies := func(results ...plan.Result) func(*life) {
		return func(l *life) { l.begin(l.plan, results...).Release() }
	}
	reverted := func(results ...plan.Result) func(*life) {
		return func(l *life) {
			stops(nil, applied, applied, applied)(l)
			l.begin(l.add(nil, l.plan.ID), results...).End(l.t.Context(), badGateway)
		}
	}
	const ended = fault.PlanUnknownOrExpired
	for _, tt := range []struct {
		name   string
		happen func(*life)
		phase  plan.Phase
		code   fault.Code
		says   string
	}{
		{"nothing", func(*life) {}, plan.PhaseWaiting, "", "waits for approval by"},
		{"a yes", func(l *life) { l.must(l.answer(l.plan, "accept")) }, plan.PhaseApproved, "", "is approved"},
		{"a no in the form", func(l *life) { _ = l.answer(l.plan, "decline") }, plan.PhaseRefused, ended, "(declined)"},
		{"a no on the page", func(l *life) {
			l.must(l.approvals.Refuse(l.t.Context(), l.plan, plan.Refusal{By: plan.Person{Label: "Bo"}, Outcome: plan.Refused, Reason: "not today"}))
		}, plan.PhaseRefused, fault.ApprovalRefused, `by Bo, saying "not today"`},
		{"time", func(*life) { time.Sleep(ttl + time.Second) }, plan.PhaseExpired, ended, "expired at 2000-01-01T"},
		{"an addition", func(l *life) { l.add(l.plan) }, plan.PhaseReplaced, ended, "replaced by plan_"},
		{"an edit before the form", func(l *life) {
			l.approvals.EndStale(l.t.Context(), l.plan, plan.Changed(l.plan.Steps[1].Target))
		}, plan.PhaseStale, fault.PlanStale, "prod/b changed"},
		{"an edit after the form", stops(plan.Changed(object.Ref{Name: "b"})), plan.PhaseStale, ended, "b changed"},
		{"work", func(l *life) { l.begin(l.plan, applied, sending) }, plan.PhaseApplying, fault.StillWorking, "1 of 3 objects"},
		{"success", stops(nil, applied, applied, applied), plan.PhaseApplied, ended, "was applied at"},
		{"a passing fault", stops(badGateway), plan.PhaseApproved, "", "is approved"},
		{"a lasting fault", stops(fault.New(fault.UpstreamForbidden, "XC answered 403")), plan.PhaseFailed, ended, "XC answered 403"},
		{"a rejected request", stops(badGateway, plan.ResultRejected), plan.PhaseFailed, ended, "XC answered 502"},
		{"a fault midway", stops(badGateway, applied), plan.PhasePartlyApplied, ended, "applied: app_firewall prod/a. not_sent: app_firewall prod/{b, c}"},
		{"a death before the first request", dies(), plan.PhaseApproved, "", "is approved"},
		{"a death in the first request", dies(sending), plan.PhasePartlyApplied, ended, "0 of 3 objects were changed, and XC may have changed 1 more"},
		{"a death after the last request", dies(applied, applied, applied), plan.PhaseApplied, ended, "was applied at"},
		{"a revert", reverted(applied, applied, applied), plan.PhaseReverted, ended, "reverted by plan_"},
		{"a revert that was not read back", reverted(applied, applied, plan.ResultUnknown), plan.PhaseApplied, ended, "unknown: app_firewall prod/c"},
		{"a full quota", stops(fault.New(fault.UpstreamQuotaFull, "no room"), plan.ResultRejected), plan.PhaseApproved, "", "is approved"},
		{"a revert that leaves a write which may still show", func(l *life) {
			stops(badGateway, applied, plan.ResultUnknown)(l)
			l.begin(l.add(nil, l.plan.ID), applied).End(l.t.Context(), badGateway)
		}, plan.PhaseReverted, ended, "unknown: app_firewall prod/b"},
		{"a part of a revert", reverted(applied), plan.PhaseApplied, ended, "reverted: app_firewall prod/a"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := newLife(t)
				tt.happen(l)
				state := l.state()
				if state.Phase != tt.phase || !strings.Contains(state.Describe(), tt.says) {
					t.Errorf("the plan is %s: it %s", state.Phase, state.Describe())
				}
				_, err := plan.Load(t.Context(), l.approvals.Reader(), l.plan.ID, ann)
				if codeOf(err) != tt.code || (err != nil && !strings.Contains(err.Error(), tt.says)) {
					t.Errorf("loading it gave %v", err)
				}
				if seen := *l.phases; tt.phase != plan.PhaseWaiting && slices.Index(seen, tt.phase) < 0 {
					t.Errorf("an observer saw %v", seen)
				}
			})
		})
	}
}

//proves:current-attempt overwrite: A server that was taken for dead sends nothing more
func TestAnAttemptThatOthersEndedCannotGoOn(t *testing.T) {
	l := newLife(t)
	frozen := l.begin(l.plan)
	frozen.Release() // as when its lease runs out
	l.state()
	if err := frozen.Sending(t.Context(), 0); err == nil {
		t.Error("it went on after it was ended")
	}
	l.begin(l.plan)
	if err := frozen.CheckCurrent(t.Context()); err == nil {
		t.Error("it went on beside the next attempt")
	}
}

// lostLocks is a store whose locks are taken by someone else at once.
type lostLocks struct{ plan.Store }

var errLockLost = errors.New("the lock is lost")

func (lostLocks) TryLock(context.Context, ...string) (plan.Lock, error) { return lostLocks{}, nil }
func (lostLocks) Renew(context.Context) error                           { return errLockLost }
func (lostLocks) Release()                                              {}

//proves:lock-still-held overwrite: No request is sent once its object's lock is lost
func TestAnAttemptWithoutItsLocksCannotGoOn(t *testing.T) {
	l := newLife(t)
	l.approvals.Store = lostLocks{l.approvals.Store}
	if err := l.begin(l.plan).CheckCurrent(t.Context()); !errors.Is(err, errLockLost) {
		t.Errorf("got %v", err)
	}
}

func TestAPlanWithOnlyARevertRecordHasAState(t *testing.T) {
	l := newLife(t)
	id, revertID := "plan_"+strings.Repeat("a", 26), "plan_"+strings.Repeat("b", 26)
	step := plan.SentStep{Target: l.plan.Steps[0].Target, RevertedBy: []string{revertID}}
	for _, tt := range []struct {
		record plan.Record
		want   plan.Phase
	}{
		{plan.Record{PlanID: id, Planned: 1}, plan.PhaseApplied},
		{plan.Record{PlanID: id, Planned: 2}, plan.PhasePartlyApplied},
		{plan.Record{PlanID: revertID, Planned: 1}, plan.PhaseReverted},
	} {
		tt.record.Version = plan.RecordVersion
		tt.record.Steps = []plan.SentStep{step}
		l.must(l.approvals.Store.PutRecord(t.Context(), &tt.record))
		if state, err := l.approvals.State(t.Context(), id); err != nil || state.Phase != tt.want {
			t.Errorf("got %+v, %v, want %s", state, err, tt.want)
		}
	}
}

// The file has every member of its version, though no one plan would.
func TestAStateOfVersion1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	state, err := plan.DecodeState(stored)
	if err != nil {
		t.Fatal(err)
	}
	var got, want any
	if err := errors.Join(object.Convert(state, &got), object.Decode(stored, &want)); err != nil || !object.Equal(got, want) {
		t.Errorf("it opens as %s, %v", object.Encode(state), err)
	}
}

func TestAPlanIsReplacedOnlyByOneThatWasRecorded(t *testing.T) {
	l := newLife(t)
	successor, err := plan.New(plan.Batch{Drafts: []plan.Draft{modeChange(t)}}, ann, ttl)
	l.must(err)
	diskFull := fault.New(fault.AuditUnavailable, "the disk is full")
	err = l.approvals.Add(t.Context(), successor, plan.PersonOf(ann), l.plan, func() error { return diskFull })
	if !errors.Is(err, diskFull) {
		t.Errorf("got %v", err)
	}

	if phase := l.state().Phase; phase != plan.PhaseWaiting {
		t.Errorf("the old plan is %s", phase)
	}
	if _, err := plan.Load(t.Context(), l.approvals.Reader(), successor.ID, ann); err == nil {
		t.Error("a plan that was never recorded can be applied")
	}
}
