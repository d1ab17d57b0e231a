package change

import (
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

// A Receipt is the result of a plan that was applied and read back.
type Receipt struct {
	Status  string   `json:"status"`
	PlanID  string   `json:"plan_id"`
	Summary []string `json:"summary"`
	Contents
	// The plan's hash is in BodySHA256 if it has one object, and in PlanSHA256 if it has several.
	BodySHA256 string   `json:"body_sha256,omitempty"`
	PlanSHA256 string   `json:"plan_sha256,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	Revert     string   `json:"revert"`
	// Terraform is as in a [Proposal].
	Terraform []string `json:"terraform,omitempty"`
	// Verify is how to see that the change took effect.
	Verify *plan.Call `json:"verify,omitempty"`
}

func (w *write) receipt() *Receipt {
	p := w.plan
	r := &Receipt{
		Status: string(plan.PhaseApplied), PlanID: p.ID, Summary: p.Summary, Contents: contentsOf(p),
		Warnings: w.warnings, Verify: p.Verify, Terraform: p.Terraform, Revert: w.revertAdvice(),
	}
	if len(p.Steps) == 1 {
		r.BodySHA256 = p.SHA256()
	} else {
		r.PlanSHA256 = p.SHA256()
	}
	return r
}

func (w *write) revertAdvice() string {
	const undo = "plan_revert with this plan_id undoes it"
	creations := 0
	for _, step := range w.plan.Steps {
		if step.Creates {
			creations++
		}
	}
	switch {
	case creations == len(w.plan.Steps):
		return "A creation cannot be reverted; delete the object in the XC console."
	case w.recordBehind:
		return undo + ", as a high-risk plan, since its record could not be completed."
	case creations > 0:
		return undo + ", but leaves what it created."
	}
	return undo + "."
}

// explain turns the failure that stopped an attempt into what the caller is told. It goes by
// the plan's state after the attempt, so that the error agrees with the page and the audit trail.
func explain(state *plan.State, err error) error {
	failure := fault.From(err)
	switch state.Phase {
	case plan.PhaseApproved:
		retry := "call apply_plan again before " + state.Deadline().UTC().Format(time.RFC3339)
		if failure.Code == fault.UpstreamQuotaFull {
			retry = failure.Next + "; then " + retry
		}
		return failure.Then("nothing was written, and the approval still holds: %s", retry)
	case plan.PhaseFailed:
		return withPlanEnded(failure)
	case plan.PhasePartlyApplied:
		if state.Planned == 1 {
			return failure.Then("%s; the plan's state is %s", failure.Next, state.Phase)
		}
		next := "the plan has ended: plan again to finish, or plan_revert with this plan_id undoes what took effect"
		if state.Count(plan.ResultUnknown) > 0 {
			next = "XC may still change the unknown object, so read it in a minute; " + next
		}
		return fault.New(fault.PartlyApplied, "%s. It stopped with %s", state.Outcomes(), failure.Brief()).Then("%s", next).Because(failure.Cause)
	default:
		return failure
	}
}

// withNothingWritten adds to the advice of err that nothing was written.
func withNothingWritten(err error) error {
	failure := fault.From(err)
	return failure.Then("nothing was written; %s", failure.Next)
}

// withPlanEnded is [withNothingWritten] for a plan that err has ended.
func withPlanEnded(err error) error {
	failure := fault.From(err)
	return failure.Then("nothing was written and the plan has ended; %s", failure.Next)
}
