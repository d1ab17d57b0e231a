package plan

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A RecordQuery selects revert records, and steps within them. A field that is left empty
// selects everything. Records are never deleted, so name what you need: a store finds
// records by PlanID, Rule, Objects, Namespaces or time without reading the others.
type RecordQuery struct {
	PlanID string
	Tenant string
	// Owner is the [identity.User.Key] of the user who applied the plan.
	Owner string
	// Since and Until bound the time at which the plan was applied. Both are inclusive.
	Since time.Time
	Until time.Time

	// Namespaces selects the steps whose object is in one of them.
	Namespaces []string
	// Objects selects the steps that were sent to one of them.
	Objects []object.Ref
	// Rule selects the steps that added or changed a rule of this name.
	Rule string
}

// Covers reports whether t is between Since and Until.
func (q RecordQuery) Covers(t time.Time) bool {
	return !t.Before(q.Since) && (q.Until.IsZero() || !t.After(q.Until))
}

// Select returns a copy of r with only the steps that the query selects, or nil if it
// selects none. The copy is for reading: storing it would lose the other steps.
func (q RecordQuery) Select(r *Record) *Record {
	if !q.Covers(r.Time) || !emptyOr(q.PlanID, r.PlanID) || !emptyOr(q.Tenant, r.Tenant) || !emptyOr(q.Owner, r.Owner) {
		return nil
	}
	selected := *r
	selected.Steps = nil
	for _, step := range r.Steps {
		if q.selectsStep(step) {
			selected.Steps = append(selected.Steps, step)
		}
	}
	if selected.Steps == nil {
		return nil
	}
	return &selected
}

func emptyOr(wanted, actual string) bool { return wanted == "" || wanted == actual }

func (q RecordQuery) selectsStep(step SentStep) bool {
	if len(q.Namespaces) > 0 && !slices.Contains(q.Namespaces, step.Target.Namespace) {
		return false
	}
	if len(q.Objects) > 0 && !slices.Contains(q.Objects, step.Target) {
		return false
	}
	return q.Rule == "" || slices.Contains(step.RuleNames(), q.Rule)
}

// RuleNames returns the names of the rules that the step added to a list, or changed in one.
func (s SentStep) RuleNames() []string {
	var names []string
	for _, change := range diff.Itemize(s.Changes) {
		if name := object.RuleName(change.New); name != "" {
			names = append(names, name)
		}
		for _, part := range change.Path {
			if part.Rule {
				names = append(names, part.Key)
			}
		}
	}
	return names
}

// OwnRecords looks up the records of the plans that one user has applied, newest first.
type OwnRecords func(RecordQuery) iter.Seq[*Record]

// RecordsOf returns the [OwnRecords] of a user. It leaves out a record that cannot be read,
// so the change in it counts as someone else's, which is the careful reading.
func RecordsOf(ctx context.Context, store Reader, user identity.User) OwnRecords {
	return func(q RecordQuery) iter.Seq[*Record] {
		q.Tenant = user.Tenant
		//guard:own-records user.Key() => ""
		q.Owner = user.Key()
		return func(yield func(*Record) bool) {
			for record, err := range store.Records(ctx, q) {
				if err == nil && !yield(record) {
					return
				}
			}
		}
	}
}
