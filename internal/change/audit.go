package change

import (
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
)

// line starts the audit line of an event for step i. Each event of a plan has a line
// for each object, so that a search for an object finds all that was done to it.
func (c Caller) line(event audit.Event, p *plan.Plan, i int) audit.Line {
	step := p.Steps[i]
	line := c.Line
	line.Event = event
	line.PlanID = p.ID
	line.Ref = step.Target
	line.Risk = p.Risk()
	line.RiskReasons = p.Reasons()
	line.Reverts = strings.Join(step.Reverts, ",")
	if len(p.Steps) > 1 {
		line.Step = i + 1
		line.Steps = len(p.Steps)
	}
	return line
}

// requestLine is a line with all that identifies the step's request.
func (c Caller) requestLine(event audit.Event, p *plan.Plan, i int, outcome string) audit.Line {
	step := p.Steps[i]
	line := c.line(event, p, i)
	line.Outcome = outcome
	line.Method = step.Op().Method()
	line.Path = step.Path()
	line.BodySHA256 = step.BodySHA256
	if len(p.Steps) > 1 {
		line.PlanSHA256 = p.SHA256()
	}
	return line
}

func (e *Engine) auditCreation(c Caller, p *plan.Plan, replaces string) error {
	for i, step := range p.Steps {
		line := c.line(audit.PlanCreated, p, i)
		line.State = string(plan.PhaseWaiting)
		line.Changes = diff.Views(step.Changes)
		line.Replaces = replaces
		line.Reason = strings.Join(p.Why, "; ")
		if err := e.audit.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// auditOutcome puts an approval on disk with all that identifies its requests:
// after a crash, those lines tell what may have been sent.
func (e *Engine) auditOutcome(c Caller, p *plan.Plan, o plan.Outcome) error {
	if o == plan.AwaitingSecond {
		return e.auditVote(c, p, firstApprover)
	}
	for i := range p.Steps {
		if o != plan.Approved {
			line := c.line(audit.PlanConfirmation, p, i)
			line.Outcome = string(o)
			if err := e.audit.Write(line); err != nil {
				return err
			}
			continue
		}
		line := c.requestLine(audit.PlanConfirmation, p, i, string(o))
		//guard:audit-first e.audit.Commit(line); err != nil => e.audit.Commit(line); false
		if err := e.audit.Commit(line); err != nil {
			return withPlanEnded(err)
		}
	}
	return nil
}

// The audit trail's words for whose approval a line is about.
const (
	firstApprover  = "first"
	secondApprover = "second"
)

// auditVote puts on disk one person's approval of a plan that stays open.
func (e *Engine) auditVote(c Caller, p *plan.Plan, role string) error {
	for i := range p.Steps {
		if err := e.audit.Commit(c.requestLine(audit.PlanApproval, p, i, role)); err != nil {
			return err
		}
	}
	return nil
}

// auditStep puts a step's outcome on disk before the next one starts, so that a crash
// leaves at most one in doubt.
func (e *Engine) auditStep(c Caller, p *plan.Plan, i int, result plan.Result, err error) error {
	line := c.requestLine(audit.PlanApplied, p, i, string(result))
	if err != nil {
		line.ErrorCode = fault.From(err).Code
	}
	if result == plan.ResultApplied && i < len(p.Steps)-1 {
		return e.audit.Commit(line)
	}
	return e.audit.Write(line)
}

// Unaudited is the failure to audit an apply that ended with applyErr. It says how
// the apply ended, since otherwise a write that took effect would look like one that did not.
func Unaudited(auditErr, applyErr error) error {
	failure := *fault.From(auditErr)
	if applyErr == nil {
		failure.What = "the change WAS applied and read back, but " + failure.What
	} else {
		failure.What += ", and the apply ended with " + fault.From(applyErr).Brief()
	}
	return &failure
}

// AuditStates returns an observer for [plan.Approvals] that writes a line whenever a plan
// enters a phase. No write waits for such a line, and losing one stops nothing.
func AuditStates(log *audit.Log) func(before, after *plan.State) {
	return func(before, after *plan.State) {
		if before.Phase == after.Phase {
			return
		}
		line := audit.Line{
			Event: audit.PlanState, PlanID: after.PlanID, State: string(after.Phase), Detail: "The plan " + after.Describe(),
			Requester: after.Requester.Label, ReplacedBy: after.ReplacedBy, RevertedBy: strings.Join(after.RevertedBy, ","),
		}
		if after.Problem != nil {
			line.ErrorCode = after.Problem.Code
			line.Ref = after.Problem.Object
		}
		_ = log.Write(line)
	}
}
