package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// lockPoll is how often a lock that someone else holds is tried again.
const lockPoll = 25 * time.Millisecond

// An Attempt is one try at sending an approved plan. It holds a lock on the plan's id, by
// which other servers can tell that it is alive, and keeps the plan's [State] current.
type Attempt struct {
	// Approval releases the plan's requests.
	Approval Approval

	approvals Approvals
	// state has the results so far, including any that could not be stored.
	state *State
	locks []Lock
}

// Begin starts an attempt at a plan that everyone has approved, once record has been told
// of the votes. Until they have, the error is [ErrWaiting]. The caller must call [Attempt.End].
func (a Approvals) Begin(ctx context.Context, p *Plan, owner Person, record func(ApprovalStatus) error) (*Attempt, error) {
	status, err := a.Status(ctx, p, owner)
	if err != nil {
		return nil, err
	}
	if !status.Complete() {
		return nil, ErrWaiting
	}
	lock, err := a.lockOpen(ctx, p.ID)
	if err != nil {
		return nil, err
	}
	state, err := a.updateOpen(ctx, p.ID, func(s *State) error {
		s.Attempts++
		s.Problem = nil
		//guard:released-once s.enter(PhaseApplying) =>
		s.enter(PhaseApplying)
		return nil
	})
	if err != nil {
		lock.Release()
		return nil, err
	}
	attempt := &Attempt{approvals: a, state: state, locks: []Lock{lock}}
	if err := record(status); err != nil {
		attempt.End(ctx, err)
		return nil, err
	}
	attempt.Approval = Approval{&grant{steps: slices.Clone(p.Steps)}}
	return attempt, nil
}

// lockOpen waits for the lock on a plan's id for as long as the plan is open.
func (a Approvals) lockOpen(ctx context.Context, id string) (Lock, error) {
	for {
		lock, err := a.Store.TryLock(ctx, id)
		if err != nil || lock != nil {
			return lock, err
		}
		_, err = a.updateOpen(ctx, id, func(*State) error { return errNoUpdate })
		if err != nil {
			return nil, err
		}
		time.Sleep(lockPoll)
	}
}

// RecordRevision is the revision from which the attempt counts those of its revert record.
// A replica may still have a copy of an earlier attempt's record, and the higher revision
// wins. That attempt changed the state at least as often as the record, so this one is higher.
func (t *Attempt) RecordRevision() int { return t.state.Revision }

// LockObjects waits until no other attempt holds any of the plan's objects, or until ctx
// ends. It takes them all at once, so plans that overlap cannot wait for each other.
func (t *Attempt) LockObjects(ctx context.Context) error {
	var names []string
	for _, o := range t.state.Objects {
		names = append(names, o.Target.String())
	}
	for {
		// A request that is cancelled could take the lock without our learning of it.
		lock, err := t.approvals.Store.TryLock(context.WithoutCancel(ctx), names...)
		if err != nil {
			return err
		}
		if lock != nil {
			t.locks = append(t.locks, lock)
			return nil
		}
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return fault.New(fault.Conflict, "another change to one of the plan's objects is still being applied").Then("wait until that has ended")
		}
	}
}

// CheckCurrent fails if another server has taken the attempt's locks, or ended it. The
// attempt must then send nothing, and leave the revert record alone.
func (t *Attempt) CheckCurrent(ctx context.Context) error {
	for _, lock := range t.locks {
		//guard:lock-still-held lock.Renew(ctx); err != nil => lock.Renew(ctx); false
		if err := lock.Renew(ctx); err != nil {
			return err
		}
	}
	return t.store(ctx, t.state)
}

// Sending stores that the request of step i is about to leave. If it fails, the request
// must not be sent.
func (t *Attempt) Sending(ctx context.Context, i int) error {
	t.state.Objects[i].Result = ResultSending
	return t.store(ctx, t.state)
}

// Done stores the result of step i. partial says that XC kept only a part of its change.
func (t *Attempt) Done(ctx context.Context, i int, result Result, partial bool) {
	t.state.Objects[i].Result = result
	t.state.Objects[i].Partial = partial
	_ = t.store(ctx, t.state) // the next call stores it too, and until then the result counts as unknown
}

// End finishes the attempt, frees its locks, and returns the plan's state. failure is what
// stopped it, if anything did. The plan is open again if nothing was sent and the failure
// is a temporary one (see [fault.Temporary]), or if a full quota kept XC from writing anything.
func (t *Attempt) End(ctx context.Context, failure error) *State {
	t.state.endAttempt(failure)
	t.approvals.updateReverted(ctx, t.state)
	_ = t.store(ctx, t.state) // otherwise the next reader ends it, as for a server that died
	t.Release()
	return t.state
}

// Release frees the attempt's locks. Deferred, it makes an attempt that panics count as
// one whose server died.
func (t *Attempt) Release() {
	for _, lock := range slices.Backward(t.locks) {
		lock.Release()
	}
	t.locks = nil
}

var errOverruled = fault.New(fault.StateUnavailable, "this server lost touch with the others, and they ended its attempt").
	Then("call apply_plan again to learn the plan's state")

// store replaces the stored state, provided that this attempt is still the current one.
func (t *Attempt) store(ctx context.Context, state *State) error {
	_, err := t.approvals.update(ctx, state.PlanID, func(stored *State) error {
		//guard:current-attempt stored.Phase != PhaseApplying || stored.Attempts != state.Attempts => false
		if stored.Phase != PhaseApplying || stored.Attempts != state.Attempts {
			return errOverruled
		}
		revision := stored.Revision
		*stored = *state.clone()
		stored.Revision = revision
		return nil
	})
	if errors.Is(err, errUnknown) { // Valkey restarted without its data
		_, err = t.approvals.Store.SwapState(ctx, state)
	}
	return err
}

// endIfAbandoned ends the attempt of a server that has died, whose lock is therefore free.
func (a Approvals) endIfAbandoned(ctx context.Context, state *State) (*State, error) {
	ctx = context.WithoutCancel(ctx) // so that the lock is released
	lock, err := a.Store.TryLock(ctx, state.PlanID)
	if err != nil || lock == nil {
		return state, err
	}
	defer lock.Release()
	return a.update(ctx, state.PlanID, func(s *State) error {
		if s.Phase != PhaseApplying {
			return errNoUpdate
		}
		s.endAttempt(errServerDied)
		a.updateReverted(ctx, s)
		return nil
	})
}

// An Approval releases each request of a plan once, in order. Only [Approvals.Begin] makes
// one: the zero value is refused, and its copies are spent with it.
type Approval struct{ grant *grant }

type grant struct {
	mu sync.Mutex
	// steps are those that have not been released.
	steps []Step
}

// Redeem gives send the next step and its confirmed bytes, provided that current, a fresh
// read of its object, is as the plan found it. Otherwise all the remaining steps are spent.
//
// The step is spent too, unless send reports that XC rejected the request unread.
func (a Approval) Redeem(current object.Form, send func(step Step, body []byte) (turnedAway bool)) error {
	g := cmp.Or(a.grant, new(grant))
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.steps) == 0 {
		return fault.New(fault.ConfirmationRequired, "nobody has confirmed this write").Then("nothing was written")
	}
	step := g.steps[0]
	_, body, err := step.Rebuild(current)
	if err != nil {
		g.steps = nil
		return err
	}
	turnedAway := send(step, body)
	if !turnedAway {
		//guard:single-request g.steps[1:] => g.steps[0:]
		g.steps = g.steps[1:]
	}
	return nil
}
