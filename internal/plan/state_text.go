package plan

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

var (
	errUnknown = fault.New(fault.PlanUnknownOrExpired, "there is no plan with this id: it ended long ago, or never existed").
			Then("this call wrote nothing; plan again")
	errHalfTTL    = Stale("over half of the ttl has passed since the plan was made")
	errServerDied = fault.New(fault.ServerStopped, "the server stopped while it was applying the plan")
)

// Stale is the refusal of a plan that no longer fits the tenant.
func Stale(format string, args ...any) *fault.Error {
	return fault.New(fault.PlanStale, format, args...).Then("nothing was written; plan again")
}

// Changed is [Stale] for a plan one of whose objects someone else has changed.
func Changed(target object.Ref) *fault.Error {
	return Stale("%s changed after the plan was made", target).Because(changedObject{target})
}

// A changedObject is the cause of a [Changed] error.
type changedObject struct{ target object.Ref }

func (c changedObject) Error() string { return c.target.String() + " has changed" }

func problemOf(err error) *Problem {
	failure := fault.From(err)
	changed, _ := errors.AsType[changedObject](err)
	return &Problem{Code: failure.Code, Text: sanitize.Text(failure.What, sanitize.MaxText), Object: changed.target}
}

// Describe says where the plan stands, in words that can follow "this plan".
func (s *State) Describe() string {
	since := s.Since.UTC().Format(time.RFC3339)
	switch s.Phase {
	case PhaseWaiting:
		return "waits for approval by " + s.awaited()
	case PhaseApproved:
		return "is approved, and waits for " + s.Requester.Label + " to call apply_plan"
	case PhaseApplying:
		return fmt.Sprintf("is being applied: %d of %d objects are changed so far", s.Count(ResultApplied), s.Planned)
	case PhaseApplied:
		if s.Count(ResultApplied) < s.Planned { // a revert has undone a part
			return "was applied at " + since + ". " + s.Outcomes()
		}
		return "was applied at " + since
	case PhasePartlyApplied:
		return "was partly applied, and stopped at " + since + s.cause() + ". " + s.Outcomes()
	case PhaseRefused:
		return s.Refusal.describe()
	case PhaseExpired:
		return "expired at " + since
	case PhaseReplaced:
		return "was added to, and replaced by " + s.ReplacedBy
	case PhaseStale:
		return "went stale at " + since + s.cause()
	case PhaseReverted:
		text := "was applied, and then reverted by " + strings.Join(s.RevertedBy, " and ")
		if s.Count(ResultUnknown) > 0 { // the revert found nothing to undo there, and the change may still show
			text += ". " + s.Outcomes()
		}
		return text
	default:
		return "failed at " + since + s.cause()
	}
}

func (s *State) awaited() string {
	switch {
	case s.OwnerVote == nil && s.NeedsSecond && s.SecondVote == nil:
		return s.Requester.Label + " and by a second person"
	case s.OwnerVote != nil && s.NeedsSecond:
		return "a second person"
	default:
		return s.Requester.Label
	}
}

func (s *State) cause() string {
	if s.Problem == nil {
		return ""
	}
	return fmt.Sprintf(" (%s: %s)", s.Problem.Code, s.Problem.Text)
}

func (r *Refusal) describe() string {
	switch {
	case r.Outcome != Refused:
		return fmt.Sprintf("was not confirmed by %s (%s)", r.By.Label, r.Outcome)
	case r.Reason == "":
		return "was refused by " + r.By.Label + ", who gave no reason"
	default:
		return "was refused by " + r.By.Label + ", saying " + strconv.Quote(r.Reason)
	}
}

// Outcomes says how many objects were changed, and lists the objects under each result. A
// list that would not fit into an error is given as its first and last object.
func (s *State) Outcomes() string {
	const maxListLength = 600
	headline := fmt.Sprintf("%d of %d objects were changed", s.Count(ResultApplied, ResultReverted), s.Planned)
	if unknown := s.Count(ResultUnknown); unknown > 0 {
		headline = fmt.Sprintf("%d of %d objects were changed, and XC may have changed %d more", s.Count(ResultApplied, ResultReverted), s.Planned, unknown)
	}
	parts := []string{headline}
	for _, result := range []Result{ResultApplied, ResultReverted, ResultUnknown, ResultNotApplied, ResultRejected, ResultNotSent} {
		targets := s.ObjectsWith(result)
		if len(targets) == 0 {
			continue
		}
		names := Names(targets)
		if len(names) > maxListLength {
			names = fmt.Sprintf("%d objects in the plan's order, from %s to %s", len(targets), targets[0], targets[len(targets)-1].ID())
		}
		parts = append(parts, string(result)+": "+names)
	}
	return strings.Join(parts, ". ")
}

// notOpen is the error for whoever tries to use a plan that is not open.
func (s *State) notOpen() error {
	code := fault.PlanUnknownOrExpired
	next := "nothing was written; plan again"
	switch s.Phase {
	case PhaseApplying:
		code = fault.StillWorking
		next = "the work goes on; call apply_plan again in a minute to learn how it ended"
	case PhaseApplied, PhaseReverted:
		next = "it was already applied, so it was not sent again; read the object with get_object"
	case PhasePartlyApplied:
		next = "it was not sent again; plan again to finish, or plan_revert with this plan_id undoes what took effect"
	case PhaseReplaced:
		next = "nothing was written; use that plan"
	case PhaseRefused:
		if s.Refusal.Outcome == Refused {
			code = fault.ApprovalRefused
		}
		next = "nothing was written and the plan has ended; tell the person, and plan again only if they ask"
	case PhaseStale:
		// A plan that someone answered gave plan_stale to that call, and is now simply over. If nobody
		// answered, or its ttl ran down, this may be the first call to learn that it is stale.
		unanswered := s.OwnerVote == nil && s.Submission == nil
		if unanswered || s.Since.Equal(s.StaleAt) {
			code = fault.PlanStale
		}
	}
	return fault.New(code, "this plan %s", s.Describe()).Then("%s", next)
}
