package plan

import (
	"context"
	"iter"
	"time"
)

// A Reader looks up open plans and revert records. They are those of every user, and
// may be of other tenants and namespaces: see [Load] and [Record.Tenant].
type Reader interface {
	// Plan returns nil if there is no such open plan.
	Plan(ctx context.Context, id string) (*Plan, error)
	// State returns nil if none is stored. [Approvals.State] also brings it up to date.
	State(ctx context.Context, id string) (*State, error)
	// Record returns nil if there is none.
	Record(ctx context.Context, planID string) (*Record, error)
	// Records yields what the query selects, newest first, and reads each record only when
	// it is asked for. It yields an error in place of a record that cannot be read.
	Records(ctx context.Context, q RecordQuery) iter.Seq2[*Record, error]
}

// A Store keeps the state of writes, for one process or for all replicas.
type Store interface {
	Reader
	// Add keeps p until it expires, unless its owner has too many open plans.
	Add(ctx context.Context, p *Plan) error
	// Remove drops a plan of owner's that has ended. Its state stays.
	Remove(ctx context.Context, owner, id string) error
	// SwapState stores s, unless there is a stored state that is not the revision just before
	// it. It reports whether it did, so of several racing changes exactly one succeeds.
	SwapState(ctx context.Context, s *State) (bool, error)
	// StatesChangedSince returns plan ids, most recently changed first.
	StatesChangedSince(ctx context.Context, since time.Time) ([]string, error)
	// TryLock takes all of the named locks, or returns nil if any is held. They are held
	// until they are released, or at most [LockLease] longer than this process lives.
	TryLock(ctx context.Context, names ...string) (Lock, error)
	// PutRecord returns once the record is as durable as the store can make it.
	PutRecord(ctx context.Context, r *Record) error
	DeleteRecord(ctx context.Context, planID string) error
}

// LockLease is the longest that a lock outlasts a holder that has died.
const LockLease = 5 * time.Second

// A Lock is held by one attempt at a time.
type Lock interface {
	// Renew fails if someone else has the lock, as can happen once its holder has been cut
	// off for longer than [LockLease].
	Renew(ctx context.Context) error
	Release()
}
