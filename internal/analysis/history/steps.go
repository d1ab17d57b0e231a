package history

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// longestApply is an upper bound on the time between a plan's first request and its last.
const longestApply = 15 * time.Minute

// maxSteps bounds how many of the server's own changes one call reads.
const maxSteps = 2000

// A step is what one of the server's own plans did to one object.
type step struct {
	plan.SentStep
	record              *plan.Record
	reverts, revertedBy string
}

// readSteps returns the steps that were sent to the subject in the window, oldest first.
// The store has those of every user and tenant, so each is shown only to one who can read its object.
func readSteps(ctx context.Context, view *tenant.View, s subject, q Question) []step {
	records, more := newestRecords(ctx, view, s, q.Plans, q.Window)
	if more {
		view.Missed("", ownRecords, fault.New(fault.ResponseTooLarge, "only the newest %d changes were read", maxSteps).Then("ask about a shorter window"))
	}
	steps := stepsOf(ctx, q.Store, records)
	targets := make([]object.Ref, len(steps))
	for i, st := range steps {
		targets[i] = st.Target
	}

	var readable []step
	for i, read := range view.GetEach(ctx, targets) {
		err := unlessMissing(read.Err)
		//guard:history-own-token err == nil => true
		if err == nil {
			readable = append(readable, steps[i])
		}
		reportUnreadable(view, targets[i], err)
	}
	return readable
}

// reportUnreadable records as a gap the failure to read a step's object, unless the object is gone or
// the user may not read it.
func reportUnreadable(view *tenant.View, target object.Ref, err error) {
	if unlessMissing(err) == nil || fault.Is(err, fault.UpstreamForbidden) {
		return
	}
	// The error names the object, which the user may have no right to know of.
	nameless := fault.New(fault.From(err).Code, "an object could not be read").Then("try again")
	view.Missed(target.Namespace, "some of this server's own changes", nameless)
}

// unlessMissing drops a not_found error. XC gives that only to a user who may read the object.
func unlessMissing(err error) error {
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// ownRecords names the records in a gap.
const ownRecords = "the records of this server's own plans"

// newestRecords returns the records of a window, with only the subject's steps, newest
// first. It stops after maxSteps, and reports whether that left any out.
func newestRecords(ctx context.Context, view *tenant.View, s subject, plans Plans, window logs.Window) (records []*plan.Record, more bool) {
	query := plan.RecordQuery{Since: window.Start, Until: window.End, Namespaces: s.namespaces, Objects: s.refs()}
	//guard:history-tenant plans.Tenant => ""
	query.Tenant = plans.Tenant
	steps := 0
	for record, err := range plans.Store.Records(ctx, query) {
		if err != nil {
			view.Missed("", ownRecords, err)
			continue
		}
		if steps >= maxSteps {
			return records, true
		}
		records = append(records, record)
		steps += len(record.Steps)
	}
	return records, false
}

// stepsOf takes records that are newest first, and ties each step to the one that undid it.
func stepsOf(ctx context.Context, plans plan.Reader, records []*plan.Record) []step {
	type key struct {
		planID string
		target object.Ref
	}
	// A revert may be later than the window. If its record cannot be read, the step is not shown as reverted.
	recordOf := plan.CachedRecords(ctx, plans)
	var steps []step
	undoes := map[key]string{}
	for _, r := range slices.Backward(records) {
		for _, sent := range r.Steps {
			s := step{SentStep: sent, record: r, reverts: undoes[key{r.PlanID, sent.Target}]}
			for _, id := range sent.RevertedBy {
				revert, _ := recordOf(id)
				undoing := revert.Step(sent.Target)
				if undoing != nil && !undoing.Pending {
					undoes[key{id, sent.Target}] = r.PlanID
				}
			}
			inForce, _ := sent.RevertInForce(recordOf)
			if inForce != nil && inForce.Certain {
				s.revertedBy = inForce.Record.PlanID
			}
			steps = append(steps, s)
		}
	}
	return steps
}

func (s step) verb() logs.Verb {
	if s.Creates {
		return logs.Created
	}
	return logs.Replaced
}

func (s step) change() Change {
	c := Change{
		Time: s.record.Time, User: s.record.User, Verb: s.verb(), Ref: s.Target,
		PlanID: s.record.PlanID, Reverts: s.reverts, RevertedBy: s.revertedBy,
	}
	if !s.Creates {
		c.Fields = masked(s.Target.Kind, s.Changes)
	}
	if s.Pending {
		c.Note = neverReadBack
	}
	return c
}

// madeEntry reports whether an entry of the audit log can be that of the step's request.
func (s step) madeEntry(e entry) bool {
	sameObject := e.Target == s.Target || (e.Target.Name == "" && e.Target.Kind == s.Target.Kind && e.Target.Namespace == s.Target.Namespace)
	after := e.Time.Sub(s.record.Time)
	if !sameObject || e.Verb != s.verb() || after < -clockSkew || after > longestApply {
		return false
	}
	body := e.RawBody()
	if body == nil || s.Creates {
		return strings.EqualFold(e.User, s.record.User)
	}
	// XC may have another name for a service credential, so compare the bodies instead.
	_, err := diff.Settle(asSent(s.Changes), body)
	return err == nil
}

// asSent returns changes without the defaults that XC filled in, which no request held.
func asSent(changes []diff.Change) []diff.Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].New = withoutUnset(changes[i].New)
	}
	return changes
}
