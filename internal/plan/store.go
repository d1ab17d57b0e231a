package plan

import (
	"context"
	"errors"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// RecordVersion is the version of the stored form of a [Record].
const RecordVersion = 1

// A Record is what it takes to revert a plan that was applied.
type Record struct {
	Version int       `json:"format_version"`
	PlanID  string    `json:"plan_id"`
	Time    time.Time `json:"time"`
	Tenant  string    `json:"tenant"`
	Owner   string    `json:"owner"`
	User    string    `json:"user"`
	// Pending is set from just before the request leaves until it is read back.
	Pending bool          `json:"pending"`
	Target  object.Ref    `json:"target"`
	UID     string        `json:"uid"`
	Creates bool          `json:"creates,omitempty"`
	Changes []diff.Change `json:"changes"`
}

// DecodeRecord opens a stored record. One of another version is refused: what
// this build made of it could revert the wrong thing.
func DecodeRecord(data []byte) (*Record, error) {
	var head struct {
		Version int `json:"format_version"`
	}
	var r Record
	err := errors.Join(object.Decode(data, &head), object.Decode(data, &r))
	switch {
	case head.Version > RecordVersion:
		return nil, fault.New(fault.RollbackUnavailable, "the revert record has format version %d, and this server reads version %d", head.Version, RecordVersion).
			Then("use the newer server that wrote it, or undo the change in the XC console")
	case err != nil || r.Version != RecordVersion:
		return nil, fault.New(fault.RollbackUnavailable, "the revert record is damaged").
			Then("undo the change in the XC console; the audit trail has its diff").Because(err)
	}
	return &r, nil
}

// Records keeps revert records.
type Records interface {
	// Record returns nil if there is none.
	Record(ctx context.Context, planID string) (*Record, error)
	// PutRecord returns once the record is as durable as the store can make it.
	PutRecord(ctx context.Context, r *Record) error
	DeleteRecord(ctx context.Context, planID string) error
}

// A Store keeps the state of writes, for one process or for all replicas.
type Store interface {
	Records
	// Add keeps p until it expires, unless its owner has too many open plans.
	Add(ctx context.Context, p *Plan) error
	// Plan returns nil if there is no such open plan.
	Plan(ctx context.Context, id string) (*Plan, error)
	// Spend removes p, and reports true to exactly one of those who try.
	Spend(ctx context.Context, p *Plan) (bool, error)
	// Lock waits until nobody else holds the object. A lock whose holder died is
	// free again after lease.
	Lock(ctx context.Context, ref object.Ref, lease time.Duration) (unlock func(), err error)
}
