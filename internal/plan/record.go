package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// RecordVersion is the version of the stored form of a [Record].
const RecordVersion = 2

// A Record holds what is needed to revert a plan that was applied, in whole or in part.
type Record struct {
	Version int `json:"format_version"`
	// Revision grows with each write, so that of two copies the newer can be told.
	Revision int       `json:"revision"`
	PlanID   string    `json:"plan_id"`
	Time     time.Time `json:"time"`
	Tenant   string    `json:"tenant"`
	Owner    string    `json:"owner"`
	User     string    `json:"user"`
	// Steps are those that took effect or may have, in the order in which they were sent.
	Steps []SentStep `json:"steps"`
	// Planned is how many steps the plan had.
	Planned int `json:"planned"`
}

// A SentStep is the part of a record that is about one object.
type SentStep struct {
	// Pending is set from just before the request leaves until it is read back.
	Pending bool          `json:"pending"`
	Target  object.Ref    `json:"target"`
	UID     string        `json:"uid"`
	Creates bool          `json:"creates,omitempty"`
	Changes []diff.Change `json:"changes"`
	// RevertedBy lists the plans that set out to undo the step. Each one's own record
	// says whether it did.
	RevertedBy []string `json:"reverted_by,omitempty"`
}

// Step returns the record's step for an object. It returns nil if there is none, or if r is nil.
func (r *Record) Step(target object.Ref) *SentStep {
	if r == nil {
		return nil
	}
	i := slices.IndexFunc(r.Steps, func(s SentStep) bool { return s.Target == target })
	if i < 0 {
		return nil
	}
	return &r.Steps[i]
}

// DecodeRecord opens a stored record of this version or an earlier one. A later one
// is refused: misreading it could revert the wrong thing.
func DecodeRecord(data []byte) (*Record, error) {
	var head struct {
		Version int `json:"format_version"`
	}
	headErr := object.Decode(data, &head)
	if head.Version > RecordVersion {
		return nil, fault.New(fault.RollbackUnavailable, "the revert record has format version %d, and this server reads up to version %d", head.Version, RecordVersion).
			Then("use the newer server that wrote it, or undo the change in the XC console")
	}
	var r Record
	err := errors.Join(headErr, object.Decode(data, &r))
	if head.Version == 1 { // it had one step, whose fields stood beside the record's own
		r.Version = RecordVersion
		r.Planned = 1
		r.Steps = make([]SentStep, 1)
		err = errors.Join(err, object.Decode(data, &r.Steps[0]))
	}
	if err != nil || r.Version != RecordVersion || len(r.Steps) == 0 {
		return nil, fault.New(fault.RollbackUnavailable, "the revert record is damaged").
			Then("undo the change in the XC console; the audit trail has its diff").Because(err)
	}
	return &r, nil
}
