package plan

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// Add stores a new plan and its state, and then calls writeAudit. If the plan was made by adding
// to an open one, the older plan is ended last, so that it stays usable if an earlier step fails.
func (a Approvals) Add(ctx context.Context, p *Plan, requester Person, replaces *Plan, writeAudit func() error) error {
	if err := a.Store.Add(ctx, p); err != nil {
		return err
	}
	if _, err := a.Store.SwapState(ctx, newState(p, requester, a.Policy.NeedsSecond(p))); err != nil {
		return err
	}

	failure := writeAudit()
	if failure == nil && replaces != nil {
		failure = a.replace(ctx, replaces, p)
	}
	if failure != nil {
		// If this fails too, the plan expires without anyone having learnt its id.
		_, _ = a.updateOpen(ctx, p.ID, func(s *State) error {
			s.Problem = problemOf(failure)
			s.enter(PhaseFailed)
			return nil
		})
	}
	return failure
}

// replace ends an open plan in favour of its successor.
func (a Approvals) replace(ctx context.Context, old, successor *Plan) error {
	_, err := a.updateOpen(ctx, old.ID, func(s *State) error {
		s.ReplacedBy = successor.ID
		//guard:old-id-ends s.enter(PhaseReplaced) =>
		s.enter(PhaseReplaced)
		return nil
	})
	return err
}

// Load returns the open plan with the given id, if it is user's. For a plan of theirs that
// is not open, the error says what became of it.
func Load(ctx context.Context, store Reader, id string, user identity.User) (*Plan, error) {
	if !ValidID(id) {
		return nil, errUnknown
	}
	// The plan is read first. It is removed after its state ends, so the state can explain its absence.
	p, err := store.Plan(ctx, id)
	if err != nil {
		return nil, err
	}
	state, err := readState(ctx, store, id)
	if err != nil {
		return nil, err
	}
	if state == nil {
		return nil, errUnknown
	}
	state.endIfLate()
	switch {
	case !state.Phase.Open() && state.Requester.User == user.Key():
		return nil, state.notOpen()
	// A shared store can hold anything, and a plan with no step would pass for a success.
	case !state.Phase.Open(), p == nil, len(p.Steps) == 0:
		return nil, errUnknown
	//guard:owner p.Owner != user.Key() => false
	case p.Owner != user.Key():
		return nil, fault.New(fault.PlanUserMismatch, "the plan was made by another user").Then("nothing was written; make your own plan")
	}
	return p, nil
}

// Reader returns the store, with each state brought up to date as by [Approvals.State].
func (a Approvals) Reader() Reader { return currentStates{Reader: a.Store, approvals: a} }

type currentStates struct {
	Reader
	approvals Approvals
}

func (c currentStates) State(ctx context.Context, id string) (*State, error) {
	return c.approvals.State(ctx, id)
}

// State returns a plan's state, or nil if there is no such plan. A plan's deadline can pass, or the
// server that applies it can die, without its state being updated. So State first stores either
// event, if it has happened.
func (a Approvals) State(ctx context.Context, id string) (*State, error) {
	if !ValidID(id) {
		return nil, nil
	}
	state, err := readState(ctx, a.Store, id)
	if err != nil || state == nil {
		return nil, err
	}
	if state.Phase == PhaseApplying {
		state, err = a.endIfAbandoned(ctx, state)
		if err != nil {
			return nil, err
		}
	}
	isLate := state.clone().endIfLate()
	if !isLate {
		return state, nil
	}
	return a.update(ctx, id, func(s *State) error {
		if !s.endIfLate() {
			return errNoUpdate
		}
		return nil
	})
}

// States yields the [Approvals.State] of each plan whose state has changed since the given
// time, the latest first. It yields an error in place of one that cannot be read.
func (a Approvals) States(ctx context.Context, since time.Time) iter.Seq2[*State, error] {
	return func(yield func(*State, error) bool) {
		ids, err := a.Store.StatesChangedSince(ctx, since)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, id := range ids {
			state, err := a.State(ctx, id)
			if state == nil && err == nil {
				continue
			}
			if !yield(state, err) {
				return
			}
		}
	}
}

// EndStale ends an open plan, and its approvals with it, if a check of it failed with
// [fault.PlanStale]. Any other failure leaves it open.
func (a Approvals) EndStale(ctx context.Context, p *Plan, failure error) {
	//guard:stale-ends-votes !fault.Is(failure, fault.PlanStale) => !fault.Is(failure, fault.Internal)
	if !fault.Is(failure, fault.PlanStale) {
		return
	}
	// If this fails, the plan has ended already, or the next check finds it stale again.
	_, _ = a.updateOpen(ctx, p.ID, func(s *State) error {
		s.Problem = problemOf(failure)
		s.enter(PhaseStale)
		return nil
	})
}

// readState falls back on the revert record, which outlasts the stored state.
func readState(ctx context.Context, store Reader, id string) (*State, error) {
	state, err := store.State(ctx, id)
	if err != nil || state != nil {
		return state, err
	}
	record, err := store.Record(ctx, id)
	if err != nil || record == nil {
		return nil, err
	}
	return stateOfRecord(ctx, store, record)
}

// errNoUpdate is how an edit tells [Approvals.update] that there is nothing to store.
var errNoUpdate = errors.New("the state needs no update")

// update is the one way in which a stored state changes. It applies edit to the current
// state, and starts again if another call or replica changed that in the meantime.
func (a Approvals) update(ctx context.Context, id string, edit func(*State) error) (*State, error) {
	for {
		before, err := a.Store.State(ctx, id)
		if err != nil {
			return nil, err
		}
		if before == nil {
			return nil, errUnknown
		}
		after := before.clone()
		err = edit(after)
		if errors.Is(err, errNoUpdate) {
			return before, nil
		}
		if err != nil {
			return nil, err
		}
		after.Revision++
		swapped, err := a.Store.SwapState(ctx, after)
		if err != nil {
			return nil, err
		}
		if !swapped {
			continue
		}
		if after.Phase.Ended() && !before.Phase.Ended() {
			_ = a.Store.Remove(ctx, after.Requester.User, id) // it cannot be used, and expires anyway
		}
		for _, observe := range a.Observers {
			observe(before, after)
		}
		return after, nil
	}
}

// updateOpen is [Approvals.update] for a plan that must be open.
func (a Approvals) updateOpen(ctx context.Context, id string, edit func(*State) error) (*State, error) {
	return a.update(ctx, id, func(s *State) error {
		s.endIfLate()
		//guard:single-answer !s.Phase.Open() => false
		if !s.Phase.Open() {
			return s.notOpen()
		}
		return edit(s)
	})
}
