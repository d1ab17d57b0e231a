package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Undoing is a change that this server applied and that is no longer in force, though
// it has not expired and no later plan took it back. Someone else overwrote it.
type Undoing struct {
	PlanID string
	Target object.Ref
	// User applied the plan, at Applied.
	User    string
	Applied time.Time
	// Parts names what is gone, and InPart says that the rest of the change still holds.
	Parts  []string
	InPart bool
	// By has who overwrote it, or all who may have. It is empty if the audit log does not say.
	By []string
	// At is when. If the audit log does not say, it is when the object last changed.
	At time.Time

	// lost has the changes that the object no longer shows.
	lost []diff.Change
}

// Who says who overwrote the change.
func (u Undoing) Who() string {
	if len(u.By) == 0 {
		return "someone whom the audit log does not name"
	}
	return strings.Join(u.By, " or ")
}

// String is the whole finding.
func (u Undoing) String() string {
	extent := "is no longer in force"
	if u.InPart {
		extent = "is only partly in force"
	}
	return fmt.Sprintf("What %s applied to %s at %s (%s) %s: %s overwrote %s.",
		u.User, u.Target, logs.Stamp(u.Applied), u.PlanID, extent, u.Who(), prose.Few(u.Parts))
}

// longestRuleLife is how far back plans are looked at. XC lets a block last a year.
const longestRuleLife = 366 * logs.Day

// UndoneSince returns the changes to some namespaces that were overwritten after a time,
// oldest plan first. It looks at the newest [maxSteps] changes, so that its cost does not
// grow with the records, and any older ones are a gap. It makes no request unless a plan is still meant to be in force.
func UndoneSince(ctx context.Context, view *tenant.View, plans Plans, namespaces []string, since time.Time) []Undoing {
	lastYear := logs.Window{Start: view.Now.Add(-longestRuleLife)}
	records, more := newestRecords(ctx, view, subject{namespaces: namespaces}, plans, lastYear)
	if more {
		oldest := records[len(records)-1].Time
		tooMany := fault.New(fault.ResponseTooLarge, "only the newest %d were checked", maxSteps).
			Then("ask about one namespace, or call what_changed for one load balancer")
		view.Missed("", "whether this server's changes from before "+logs.Stamp(oldest)+" are still in force", tooMany)
	}
	var later []step // the records go up to now
	undone := undoings(ctx, view, stepsOf(ctx, plans.Store, records), later, since)
	return slices.DeleteFunc(undone, func(u Undoing) bool { return u.At.Before(since) || !plans.Shows(u.Target.Kind) })
}

// undoneAmong returns those of a window's steps that were overwritten.
func undoneAmong(ctx context.Context, view *tenant.View, s subject, q Question, steps []step) []Undoing {
	if len(steps) == 0 {
		return nil
	}
	records, more := newestRecords(ctx, view, s, q.Plans, logs.Window{Start: q.Window.End.Add(time.Nanosecond)})
	if more {
		// One of the later plans that were not read may have taken a step back.
		view.Missed("", "whether this server's changes are still in force", fault.New(fault.ResponseTooLarge, "too many plans were applied since").Then("name one load balancer"))
		return nil
	}
	return undoings(ctx, view, steps, stepsOf(ctx, q.Store, records), time.Time{})
}

// undoings compares steps, oldest first, with their objects. later are the steps that
// followed them all. It passes over the objects that have not changed since a time, that
// are gone, or that the user cannot read.
func undoings(ctx context.Context, view *tenant.View, steps, later []step, since time.Time) []Undoing {
	byTarget := map[object.Ref][]step{}
	for _, s := range later {
		byTarget[s.Target] = append(byTarget[s.Target], s)
	}
	var candidates []Undoing
	var targets []object.Ref
	for _, s := range slices.Backward(steps) {
		if expected := stillExpected(s, byTarget[s.Target], view.Now); len(expected) > 0 {
			candidates = append(candidates, Undoing{PlanID: s.record.PlanID, Target: s.Target, User: s.record.User, Applied: s.record.Time, lost: expected})
			targets = append(targets, s.Target)
		}
		byTarget[s.Target] = append(byTarget[s.Target], s)
	}

	var undone []Undoing
	for i, read := range slices.Backward(view.GetEach(ctx, targets)) {
		var spec object.Doc
		if read.Err != nil || read.Value.Decode(&spec) != nil {
			reportUnreadable(view, targets[i], read.Err)
			continue
		}
		u := candidates[i]
		expected := len(u.lost)
		u.lost = missingFrom(object.Doc{"spec": spec}, u.lost, view.Now)
		u.At = read.Value.Changed()
		if len(u.lost) == 0 || u.At.Before(since) {
			continue
		}
		u.InPart = len(u.lost) < expected
		u.Parts = prose.Each(diff.Views(u.lost), func(v diff.View) string { return v.Path })
		undone = append(undone, u)
	}
	findWhoOverwrote(ctx, view, undone, byTarget)
	return undone
}

// stillExpected returns the parts of a step that should be in force: all but those that
// have expired, or that one of the later steps has changed again.
func stillExpected(s step, later []step, now time.Time) []diff.Change {
	// To undo a revert is to make the change again, which needs no warning.
	if s.Pending || s.Creates || s.revertedBy != "" || s.reverts != "" {
		return nil
	}
	var changedLater []diff.Change
	for _, other := range later {
		changedLater = append(changedLater, diff.Parts(other.Changes)...)
	}
	return slices.DeleteFunc(diff.Parts(s.Changes), func(c diff.Change) bool {
		overlaps := func(other diff.Change) bool { return diff.Overlaps(c, other) }
		return hasExpired(c.New, now) || (c.Op == diff.Remove && hasExpired(c.Old, now)) || slices.ContainsFunc(changedLater, overlaps)
	})
}

// hasExpired reports whether an expiry has passed. The value is a rule, or the expiry itself.
func hasExpired(value any, now time.Time) bool {
	for _, expiry := range []any{value, object.At[any](value, rules.ExpiryMember), object.At[any](value, "spec", rules.ExpiryMember)} {
		text, _ := expiry.(string)
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return at.Before(now)
		}
	}
	return false
}

// missingFrom returns the changes whose effect an object lacks. A rule counts under any
// name and with any expiry, since a team may have copied it into its own code.
func missingFrom(doc object.Doc, changes []diff.Change, now time.Time) []diff.Change {
	isLive := func(rule any) bool { return !hasExpired(rule, now) && !object.At[bool](rule, "metadata", "disable") }
	return slices.DeleteFunc(slices.Clone(changes), func(c diff.Change) bool {
		return diff.Holds(c, doc, []string{"metadata", rules.ExpiryMember}, isLive)
	})
}

// findWhoOverwrote searches the audit log of each namespace once. own has the steps of each object.
func findWhoOverwrote(ctx context.Context, view *tenant.View, undone []Undoing, own map[object.Ref][]step) {
	searches := map[string]logs.WriteSearch{}
	oldest := view.Now.Add(-min(logs.AuditLogs.Retention, view.Limits.MaxWindow))
	for _, u := range undone {
		search, started := searches[u.Target.Namespace]
		if !started { // the oldest plan comes first
			search = logs.WriteSearch{Namespace: u.Target.Namespace, Bodies: true, Window: logs.Window{Start: u.Applied.Add(-clockSkew), End: view.Now}}
			if search.Window.Start.Before(oldest) {
				search.Window.Start = oldest
			}
		}
		search.Near = append(search.Near, u.Target)
		searches[u.Target.Namespace] = search
	}
	for namespace, search := range searches {
		found, err := Writes(ctx, view, search)
		view.Tolerate(namespace, "who overwrote this server's changes", err)
		for i := range undone {
			undone[i].findCause(found.Records, own[undone[i].Target], view.Now)
		}
	}
}

// findCause finds the write that undid a change, among writes that are newest first. A write
// whose body the log lacks may have been the one.
func (u *Undoing) findCause(writes []logs.Write, own []step, now time.Time) {
	certain := false // a write's body has shown that the change was gone
	for _, w := range slices.Backward(writes) {
		if w.Target != u.Target || w.Time.Before(u.Applied.Add(-clockSkew)) {
			continue
		}
		body := w.RawBody()
		if body != nil && len(missingFrom(body, u.lost, now)) == 0 {
			// It was in force after this write, so no earlier one undid it for good.
			u.By = nil
			certain = false
			continue
		}
		isOwn := slices.ContainsFunc(own, func(s step) bool { return s.madeEntry(entry{Write: w}) })
		if isOwn || certain {
			continue
		}
		if len(u.By) == 0 {
			u.At = w.Time
		}
		if !slices.Contains(u.By, w.User) {
			u.By = append(u.By, w.User)
		}
		certain = body != nil
	}
}
