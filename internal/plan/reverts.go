package plan

import (
	"context"
	"slices"
)

// A Revert is a later plan's request that undid a step, or may have.
type Revert struct {
	// Record is the later plan's.
	Record *Record
	// Certain is false if that request, or one that set out to undo it, was never read back.
	Certain bool
}

// A RecordLookup returns the revert record of a plan, or nil if it has none.
type RecordLookup func(planID string) (*Record, error)

// CachedRecords returns a [RecordLookup] that reads each record from the store only once.
func CachedRecords(ctx context.Context, store Reader) RecordLookup {
	cache := map[string]*Record{}
	return func(planID string) (*Record, error) {
		if record, cached := cache[planID]; cached {
			return record, nil
		}
		record, err := store.Record(ctx, planID)
		if err == nil {
			cache[planID] = record
		}
		return record, err
	}
}

// RevertInForce returns the revert by which the step is undone now, or nil. A revert that has
// itself been reverted does not count, because that put the step's change back.
func (s SentStep) RevertInForce(records RecordLookup) (*Revert, error) {
	return s.revertInForce(records, nil)
}

// revertInForce takes the ids of the reverts that led to s, so that damaged records which
// name each other cannot make it loop.
func (s SentStep) revertInForce(records RecordLookup, chain []string) (*Revert, error) {
	var uncertain *Revert
	for _, id := range s.RevertedBy {
		record, err := records(id)
		if err != nil {
			return nil, err
		}
		undoing := record.Step(s.Target)
		if undoing == nil || slices.Contains(chain, id) { // nil means that it was never sent
			continue
		}
		redoing, err := undoing.revertInForce(records, append(chain, id))
		if err != nil {
			return nil, err
		}
		if redoing == nil && !undoing.Pending {
			return &Revert{Record: record, Certain: true}, nil
		}
		if redoing == nil || !redoing.Certain {
			uncertain = &Revert{Record: record}
		}
	}
	return uncertain, nil
}

// updateReverted brings up to date the state of each plan that revert set out to undo. Such a
// plan may be a revert too, so it goes on to the plans that those undid.
func (a Approvals) updateReverted(ctx context.Context, revert *State) {
	ids := revert.reverts()
	for i := 0; i < len(ids); i++ { // ids grows
		id := ids[i]
		_, _ = a.State(ctx, id) // this ends its attempt, if the server that applied it has died
		state, err := a.update(ctx, id, func(s *State) error {
			records := CachedRecords(ctx, a.Store)
			record, err := records(id)
			if err != nil {
				return err
			}
			if record == nil {
				return errNoUpdate
			}
			return s.countReverts(record, records)
		})
		// An old plan has no stored state to update, and gets one from the records when it is read.
		if err == nil {
			ids = union(ids, state.reverts())
		}
	}
}

// reverts returns the ids of the plans that this one undoes.
func (s *State) reverts() []string {
	var ids []string
	for _, o := range s.Objects {
		ids = union(ids, o.Reverts)
	}
	return ids
}

// countReverts sets the result of each object, and the phase, by the reverts that are in force.
// record is the plan's own.
func (s *State) countReverts(record *Record, records RecordLookup) error {
	s.RevertedBy = nil
	changeRemains := false
	for i := range s.Objects {
		o := &s.Objects[i]
		step := record.Step(o.Target)
		if step == nil {
			continue
		}
		revert, err := step.RevertInForce(records)
		if err != nil {
			return err
		}
		switch {
		case revert == nil:
			if o.Result == ResultReverted || o.Result == ResultUnknown {
				o.Result = step.result()
			}
			// A revert leaves what a plan created, and an object whose change never arrived.
			if !o.Creates && (o.Result == ResultApplied || o.Partial) {
				changeRemains = true
			}
		case revert.Certain:
			o.Result = ResultReverted
			o.Partial = false
			s.RevertedBy = union(s.RevertedBy, []string{revert.Record.PlanID})
		default:
			o.Result = ResultUnknown
			o.Partial = false
			changeRemains = true
		}
	}

	if len(s.RevertedBy) > 0 && !changeRemains {
		s.enter(PhaseReverted)
	} else if s.Phase == PhaseReverted {
		s.Phase = record.phase()
		s.Since = record.Time
	}
	return nil
}

// stateOfRecord returns as much of a plan's state as revert records tell.
func stateOfRecord(ctx context.Context, store Reader, record *Record) (*State, error) {
	state := &State{
		Version: StateVersion, PlanID: record.PlanID, Phase: record.phase(), Since: record.Time, Created: record.Time,
		Requester: Person{User: record.Owner, Label: record.User}, Planned: record.Planned,
	}
	for _, step := range record.Steps {
		state.Objects = append(state.Objects, ObjectState{Target: step.Target, Creates: step.Creates, Result: step.result()})
	}
	records := CachedRecords(ctx, store)
	if err := state.countReverts(record, records); err != nil {
		return nil, err
	}
	if state.Phase == PhaseReverted {
		revert, _ := records(state.RevertedBy[len(state.RevertedBy)-1]) // it is cached
		state.Since = revert.Time
	}
	return state, nil
}

// phase returns the plan's phase, leaving aside any reverts.
func (r *Record) phase() Phase {
	pending := slices.ContainsFunc(r.Steps, func(s SentStep) bool { return s.Pending })
	if pending || len(r.Steps) < r.Planned {
		return PhasePartlyApplied
	}
	return PhaseApplied
}

// result returns the step's result, leaving aside any reverts.
func (s SentStep) result() Result {
	if s.Pending {
		return ResultUnknown
	}
	return ResultApplied
}
