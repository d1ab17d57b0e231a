package web

import (
	"fmt"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// outcome draws a plan that is being applied, or has ended. What became of it comes first,
// because its summary says only what it set out to do.
func (p *Page) outcome(view service.PlanView) g.Node {
	state := view.State
	phase := phaseLook(state)
	changedTitle := "What changed"
	if state.Count(plan.ResultReverted) > 0 {
		changedTitle = "What changed, before the revert"
	}
	return h.Div(h.Class("narrow"),
		h.Section(h.Class("notice "+string(phase.tone)), h.Role("status"), h.H2(g.Text(phase.label)), p.explanation(state)),
		h.Div(h.Class("tags"), g.If(len(state.Summary) > 0, riskPill(state.HighRisk)), h.Span(h.Class("quiet"), untrusted(state.PlanID))),
		effects(state.Summary),
		objectResults(state),
		g.If(len(view.MayHaveChanged) > 0, card("What may have changed", g.Map(view.MayHaveChanged, changeGroup))),
		g.If(len(view.Changed) > 0, card(changedTitle, g.Map(view.Changed, changeGroup))),
		card("Who asked, and why", whoAndWhy(state), h.Ul(h.Class("votes"), g.Map(castVotes(state), givenVote))),
		p.overviewLink(),
	)
}

const nothingWritten = "Nothing was written."

// explanation says how a plan reached its phase, and what can be done next.
func (p *Page) explanation(state *plan.State) g.Node {
	const canPlanAgain = nothingWritten + " The assistant can plan again."
	// happened completes a sentence with the time at which the plan reached its phase.
	happened := func(what string) g.Node {
		return g.Group{g.Text(what + " on "), localTime(state.Since), g.Text(". ")}
	}
	switch state.Phase {
	case plan.PhaseApplying:
		changed := strconv.Itoa(state.Count(plan.ResultApplied))
		return g.Group{
			h.P(g.Text(changedCount(state) + " so far. Each is sent to XC and read back.")),
			h.Progress(h.Max(strconv.Itoa(state.Planned)), h.Value(changed), h.Aria("label", "Objects changed")),
		}
	case plan.PhaseApplied:
		return g.Group{h.P(happened("It was sent to XC and read back")), p.undoAdvice(state)}
	case plan.PhasePartlyApplied:
		return g.Group{
			h.P(h.Strong(g.Text(changedCount(state)+". ")), happened("It stopped")),
			cause(state.Problem),
			p.undoAdvice(state),
			g.If(onlyUnknown(state), quiet(withCode("The assistant and the audit trail call this state `partly_applied`."))),
		}
	case plan.PhaseRefused:
		return refusal(state.Refusal)
	case plan.PhaseExpired:
		return h.P(happened("Its time ran out"), g.Text(canPlanAgain))
	case plan.PhaseReplaced:
		return g.Group{
			h.P(happened("The assistant added to it"), g.Text(nothingWritten)),
			h.P(g.Text("The larger plan, "), p.planLink(state.ReplacedBy), g.Text(", needs its own approval once the assistant asks to apply it.")),
		}
	case plan.PhaseStale:
		return g.Group{h.P(happened("It was found to be out of date"), g.Text(canPlanAgain)), cause(state.Problem)}
	case plan.PhaseReverted:
		return g.Group{h.P(happened("It was applied, and was undone")), p.undoAdvice(state)}
	default:
		return g.Group{h.P(happened("It stopped"), g.Text("Nothing was changed.")), cause(state.Problem)}
	}
}

// changedCount gives, for example, "4 of 12 objects changed for certain, and XC may have changed 1".
func changedCount(state *plan.State) string {
	text := fmt.Sprintf("%d of %s changed", state.Count(plan.ResultApplied, plan.ResultReverted), prose.Count(state.Planned, "object"))
	if unknown := state.Count(plan.ResultUnknown); unknown > 0 {
		text += fmt.Sprintf(" for certain, and XC may have changed %d", unknown)
	}
	return text
}

func cause(problem *plan.Problem) g.Node {
	if problem == nil {
		return nil
	}
	return h.P(g.Text("The reason: "), untrusted(problem.Text+"."))
}

func refusal(r *plan.Refusal) g.Node {
	what := " refused it on "
	if r.Outcome != plan.Refused {
		what = " did not confirm it in the assistant's form on "
	}
	return h.P(
		h.Strong(untrusted(r.By.Label)), g.Text(what), localTime(r.At), g.Text(". "+nothingWritten),
		g.If(r.Reason != "", h.Q(g.Text(r.Reason))),
	)
}

// undoAdvice links the plans that undid this one, and says how to undo what is left.
func (p *Page) undoAdvice(state *plan.State) g.Node {
	var advice g.Group
	for _, id := range state.RevertedBy {
		advice = append(advice, h.P(g.Text("Reverted by "), p.planLink(id)))
	}
	if state.CanRevert() {
		advice = append(advice, h.P(g.Text("To undo it, ask your assistant to revert "), h.Code(untrusted(state.PlanID)), g.Text(".")))
	}
	created := func(o plan.ObjectState) bool { return o.Creates && o.Result == plan.ResultApplied }
	if slices.ContainsFunc(state.Objects, created) {
		advice = append(advice, h.P(g.Text("What it created stays. Only the XC console can delete an object.")))
	}
	return advice
}

// A resultGroup is the objects of a plan that had the same result.
type resultGroup struct {
	look
	meaning string
	has     func(plan.ObjectState) bool
}

// hasResult leaves out the objects of which XC stored only a part. They have a group of their own.
func hasResult(result plan.Result) func(plan.ObjectState) bool {
	return func(o plan.ObjectState) bool { return o.Result == result && !o.Partial }
}

// resultGroups are in the order shown: those that need attention come first.
var resultGroups = []resultGroup{
	{look{attentionTone, "Being sent"}, "", hasResult(plan.ResultSending)},
	{look{warnTone, "Unknown"}, "XC may have made the change, or may still make it. Have the assistant read the object.", hasResult(plan.ResultUnknown)},
	{look{warnTone, "Partly changed"}, "XC stored only a part of the change.", func(o plan.ObjectState) bool { return o.Partial }},
	{look{badTone, "Rejected"}, "XC refused the request.", hasResult(plan.ResultRejected)},
	{look{badTone, "Not changed"}, "It was sent, and the object does not show the change.", hasResult(plan.ResultNotApplied)},
	{look{goodTone, "Changed"}, "", hasResult(plan.ResultApplied)},
	{look{plainTone, "Reverted"}, "", hasResult(plan.ResultReverted)},
	{look{plainTone, "Not sent"}, "", hasResult(plan.ResultNotSent)},
}

// objectResults lists every object under what became of it.
func objectResults(state *plan.State) g.Node {
	// The kind is left out if there are several objects and they all have the same one.
	nameOf := object.Ref.ID
	otherKind := func(o plan.ObjectState) bool { return o.Target.Kind != state.Objects[0].Target.Kind }
	if len(state.Objects) == 1 || slices.ContainsFunc(state.Objects, otherKind) {
		nameOf = object.Ref.String
	}
	var groups g.Group
	for i, result := range resultGroups {
		var objects []string
		for _, o := range state.Objects {
			if result.has(o) {
				objects = append(objects, nameOf(o.Target))
			}
		}
		if len(objects) == 0 {
			continue
		}
		groups = append(groups, h.Div(h.Class("result"),
			h.Div(h.Class("tags"), result.pill(), h.Span(g.Text(prose.Count(len(objects), "object"))), h.Span(h.Class("quiet"), g.Text(result.meaning))),
			nameList(fmt.Sprint("result-", i), "object", objects),
		))
	}
	return card("Each object", groups)
}
