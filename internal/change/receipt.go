package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
)

// A Receipt is the result of a plan that was applied and read back.
type Receipt struct {
	Status  string   `json:"status"`
	PlanID  string   `json:"plan_id"`
	Summary []string `json:"summary"`
	Contents
	// The plan's hash is the first for one object, and the second for several.
	BodySHA256 string   `json:"body_sha256,omitempty"`
	PlanSHA256 string   `json:"plan_sha256,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	Revert     string   `json:"revert"`
	// Verify is how to see that the change took effect.
	Verify *plan.Call `json:"verify,omitempty"`
}

func (w *write) receipt() *Receipt {
	p := w.plan
	r := &Receipt{Status: string(applied), PlanID: p.ID, Summary: p.Summary, Contents: contentsOf(p), Warnings: w.warnings, Verify: p.Verify, Revert: w.revertAdvice()}
	if len(p.Steps) == 1 {
		r.BodySHA256 = p.SHA256()
	} else {
		r.PlanSHA256 = p.SHA256()
	}
	return r
}

func (w *write) revertAdvice() string {
	const undo = "plan_revert with this plan_id undoes it"
	switch steps := w.plan.Steps; {
	case !slices.ContainsFunc(steps, func(s plan.Step) bool { return !s.Creates }):
		return "A creation cannot be reverted; delete the object in the XC console."
	case w.recordBehind:
		return undo + ", as a high-risk plan, since its record could not be completed."
	case slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Creates }):
		return undo + ", but leaves what it created."
	}
	return undo + "."
}

// explain turns the failure that stopped a plan into what the caller is told.
func (w *write) explain(failure error) error {
	stopped := slices.IndexFunc(w.outcomes, func(o outcome) bool { return o != applied })
	switch result := w.outcomes[stopped]; {
	case stopped == 0 && (result == notSent || result == rejected):
		return unwritten(failure)
	case len(w.plan.Steps) == 1:
		return failure
	}
	targets := w.plan.Targets()
	done, rest := plan.Names(targets[:stopped]), plan.Names(targets[stopped+1:])
	const room = 1300 // of an error's text
	if len(done)+len(rest) > room && len(done) > len(rest) {
		done = "all " + prose.Count(stopped, "other object")
	} else if len(done)+len(rest) > room {
		rest = "all " + prose.Count(len(targets)-stopped-1, "other object")
	}
	parts := []string{fmt.Sprintf("%d of %d objects were changed", stopped, len(targets))}
	if w.outcomes[stopped] == unknown {
		parts[0] = "at least " + parts[0]
	}
	if done != "" {
		parts = append(parts, "applied: "+done)
	}
	parts = append(parts, fmt.Sprintf("%s: %s (%s)", w.outcomes[stopped], targets[stopped], fault.From(failure).Brief()))
	if rest != "" {
		parts = append(parts, "not_sent: "+rest)
	}
	return fault.New(fault.PartlyApplied, "%s", strings.Join(parts, ". ")).
		Then("the plan is spent: plan again to finish, or plan_revert with this plan_id undoes what took").Because(fault.From(failure).Cause)
}

// unwritten adds to err that nothing was written.
func unwritten(err error) error {
	const nothing = "nothing was written"
	failure := fault.From(err)
	if strings.HasPrefix(failure.Next, nothing) {
		return failure
	}
	return failure.Then("%s and the plan is spent; %s", nothing, failure.Next)
}
