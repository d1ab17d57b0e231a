// Package history says who changed a site or anything that it depends on, and how. It
// joins XC's audit log, the records of the server's own plans and the objects' own dates.
// A value is given only where one of them holds it, with its secrets masked, and only to
// a user whose own token can read it.
//
// The subject of a question is the objects that it is about. An entry is a write in XC's audit
// log, and a step is a write by one of the server's plans. A step usually has an entry too,
// and the two then make one [Change].
package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Question says which changes are wanted, and who asks.
type Question struct {
	Window logs.Window
	// Site is a load balancer. If it is zero, the question is about Namespace and the
	// namespace "shared". If that is empty too, it is about all allowed namespaces.
	Site      object.Ref
	Namespace string

	Plans
}

// Plans are the records of the server's own plans, as one user may see them.
type Plans struct {
	Store plan.Reader
	// Tenant is the user's, and Topics are those whose objects may be shown.
	Tenant string
	Topics []catalog.Topic
}

// A Change is one write to one object.
type Change struct {
	Time time.Time `json:"time"`
	// User is empty if only the object's own date tells of the change.
	User string    `json:"user,omitempty"`
	Verb logs.Verb `json:"action"`
	object.Ref
	Fields []diff.View `json:"fields,omitempty"`
	// Note says what is not known.
	Note string `json:"note,omitempty"`

	// PlanID is set for the server's own changes. Reverts and RevertedBy name other plans.
	PlanID     string `json:"plan_id,omitempty"`
	Reverts    string `json:"reverts,omitempty"`
	RevertedBy string `json:"reverted_by,omitempty"`
	// UndoneBy says who overwrote a plan's change, if it is no longer in force: see [Undoing].
	UndoneBy string `json:"undone_by,omitempty"`
	// UndoneInPart says that some of the change still holds.
	UndoneInPart bool `json:"undone_in_part,omitempty"`
}

// Revertible reports whether the change is a plan's, and is still to be undone. To undo
// a revert would be to make its change again.
func (c Change) Revertible() bool {
	return c.PlanID != "" && c.Reverts == "" && c.RevertedBy == "" && c.UndoneBy == "" && c.Verb == logs.Replaced
}

// The notes.
const (
	earlierUnknown = "earlier value unknown"
	noDifference   = "saved without a difference"
	notInTheLog    = "earlier value unknown: the audit log lacks this change. It shows only in the object's modification time, which XC also updates by itself"
	notShown       = "the fields of this kind are not shown"
	neverReadBack  = "sent and never read back, so it may not have taken effect"
)

// Changes returns the changes of a window, newest first. What it could not read is among
// the view's gaps. It fails if the site cannot be read or, without one, if there is no
// audit log and nothing else to tell.
func Changes(ctx context.Context, view *tenant.View, q Question) ([]Change, error) {
	s, err := subjectOf(ctx, view, q)
	if err != nil {
		return nil, err
	}
	view.NoteRetention(q.Window, logs.AuditLogs.Source)
	var log []entry
	var steps []step
	readEntries := func() (err error) {
		log, err = readLog(ctx, view, s, q.Window)
		return err
	}
	readPlanSteps := func() error {
		steps = readSteps(ctx, view, s, q)
		return nil
	}
	err = fanout.All(readEntries, readPlanSteps)
	changes := join(log, steps)
	markUndone(changes, undoneAmong(ctx, view, s, q, steps))
	changes = append(changes, s.unlogged(changes, q.Window)...)
	if err != nil && len(changes) == 0 && s.objects == nil {
		return nil, err
	}
	for i, c := range changes {
		//guard:history-kinds !q.Shows(c.Kind) => false
		if c.Fields != nil && !q.Shows(c.Kind) {
			changes[i].Fields = nil
			changes[i].Note = notShown
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return b.Time.Compare(a.Time) })
	return changes, nil
}

func markUndone(changes []Change, undone []Undoing) {
	for _, u := range undone {
		i := slices.IndexFunc(changes, func(c Change) bool { return c.PlanID == u.PlanID && c.Ref == u.Target })
		if i >= 0 {
			changes[i].UndoneBy = u.Who()
			changes[i].UndoneInPart = u.InPart
		}
	}
}

// Shows reports whether the fields of a kind may be shown.
func (p Plans) Shows(kind catalog.Kind) bool {
	// The one kind without a topic is the list of a namespace's policies.
	return !kind.Sensitive() && slices.Contains(p.Topics, cmp.Or(kind.Topic(), catalog.Policies))
}

// join makes one change of each step and its entry in the log, and one of each step or entry
// that has no counterpart. Both lists are oldest first.
func join(log []entry, steps []step) []Change {
	var changes []Change
	for _, s := range steps {
		c := s.change()
		if i := slices.IndexFunc(log, s.madeEntry); i >= 0 {
			c.Time = log[i].Time
			c.Note = ""
			log = slices.Delete(log, i, i+1)
		}
		changes = append(changes, c)
	}
	for _, e := range log {
		changes = append(changes, e.change())
	}
	return changes
}
