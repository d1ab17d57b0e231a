package plan

import (
	"context"
	"iter"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Reader looks up open plans and revert records. They are those of every user, and
// may be of other tenants and namespaces: see [Load] and [Record.Tenant].
type Reader interface {
	// Plan returns nil if there is no such open plan.
	Plan(ctx context.Context, id string) (*Plan, error)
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
	// Spend removes p, and reports true to exactly one of those who try.
	Spend(ctx context.Context, p *Plan) (bool, error)
	// Lock waits until nobody else holds the object. A lock whose holder died is
	// free again after lease.
	Lock(ctx context.Context, ref object.Ref, lease time.Duration) (unlock func(), err error)
	// PutRecord returns once the record is as durable as the store can make it.
	PutRecord(ctx context.Context, r *Record) error
	DeleteRecord(ctx context.Context, planID string) error
}
