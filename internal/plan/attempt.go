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

// Begin starts an attempt at a plan that everyone has approved, once writeAudit has been told
// of the votes. Until they have, the error is [ErrWaiting]. The caller must call [Attempt.End].
func (a Approvals) Begin(ctx context.Context, p *Plan, owner Person, writeAudit func(ApprovalStatus) error) (*Attempt, error) {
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
	if err := writeAudit(status); err != nil {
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

// RecordRevision returns the revision number at which this attempt's revert record starts.
// It must be above that of any earlier attempt's record, since a replica may still have a copy
// of one, and of two copies the higher revision wins. The state's revision is high enough,
// because an attempt stores the state at least as often as the record.
func (at *Attempt) RecordRevision() int { return at.state.Revision }

// LockObjects waits until no other attempt holds any of the plan's objects, or until ctx
// ends. It takes them all at once, so plans that overlap cannot wait for each other.
func (at *Attempt) LockObjects(ctx context.Context) error {
	var names []string
	for _, o := range at.state.Objects {
		names = append(names, o.Target.String())
	}
	for {
		// A request that is cancelled could take the lock without our learning of it.
		lock, err := at.approvals.Store.TryLock(context.WithoutCancel(ctx), names...)
		if err != nil {
			return err
		}
		if lock != nil {
			at.locks = append(at.locks, lock)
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
func (at *Attempt) CheckCurrent(ctx context.Context) error {
	for _, lock := range at.locks {
		//guard:lock-still-held lock.Renew(ctx); err != nil => lock.Renew(ctx); false
		if err := lock.Renew(ctx); err != nil {
			return err
		}
	}
	return at.store(ctx, at.state)
}

// Sending stores that the request of step i is about to leave. If it fails, the request
// must not be sent.
func (at *Attempt) Sending(ctx context.Context, i int) error {
	at.state.Objects[i].Result = ResultSending
	return at.store(ctx, at.state)
}

// Done stores the result of step i. partial says that XC kept only a part of its change.
func (at *Attempt) Done(ctx context.Context, i int, result Result, partial bool) {
	at.state.Objects[i].Result = result
	at.state.Objects[i].Partial = partial
	_ = at.store(ctx, at.state) // the next call stores it too, and until then the result counts as unknown
}

// End finishes the attempt, frees its locks, and returns the plan's state. failure is what
// stopped it, if anything did. The plan is open again if nothing was sent and the failure
// is a temporary one (see [fault.Temporary]), or if a full quota kept XC from writing anything.
func (at *Attempt) End(ctx context.Context, failure error) *State {
	at.state.endAttempt(failure)
	at.approvals.updateReverted(ctx, at.state)
	_ = at.store(ctx, at.state) // otherwise the next reader ends it, as for a server that died
	at.Release()
	return at.state
}

// Release frees the attempt's locks. Deferred, it makes an attempt that panics count as
// one whose server died.
func (at *Attempt) Release() {
	for _, lock := range slices.Backward(at.locks) {
		lock.Release()
	}
	at.locks = nil
}

var errOverruled = fault.New(fault.StateUnavailable, "this server lost touch with the others, and they ended its attempt").
	Then("call apply_plan again to learn the plan's state")

// store replaces the stored state, provided that this attempt is still the current one.
func (at *Attempt) store(ctx context.Context, state *State) error {
	_, err := at.approvals.update(ctx, state.PlanID, func(stored *State) error {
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
		_, err = at.approvals.Store.SwapState(ctx, state)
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
// one: the zero value is refused, and its copies share its count of what was released.
type Approval struct{ grant *grant }

// A grant is the state that all copies of an [Approval] share.
type grant struct {
	mu sync.Mutex
	// steps are those that have not been released.
	steps []Step
}

// Redeem gives send the next step and its confirmed bytes, provided that current, a fresh
// read of its object, is as the plan found it. Otherwise no further step is ever released.
//
// A step is released only once, unless send reports that XC answered it with a rate limit.
func (a Approval) Redeem(current object.Form, send func(step Step, body []byte) (rateLimited bool)) error {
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
	rateLimited := send(step, body)
	if !rateLimited {
		//guard:single-request g.steps[1:] => g.steps[0:]
		g.steps = g.steps[1:]
	}
	return nil
}
