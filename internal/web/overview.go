package web

import (
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// overviewScreen lists the plans that concern the viewer.
func (p *Page) overviewScreen(o service.Overview) screen {
	state := []any{o.Ended}
	for _, view := range o.Current {
		state = append(state, changingParts(view))
	}
	nothing := h.P(h.Class("card quiet"), g.Text("Nothing is waiting. A plan appears here when an assistant asks to apply it."))
	body := h.Div(h.Class("narrow"),
		h.H1(g.Text("Waiting")),
		g.If(len(o.Current) == 0, nothing),
		g.Map(o.Current, p.currentRow),
		g.If(len(o.Ended) > 0, h.H2(g.Text("Recently ended"))),
		g.Map(o.Ended, p.stateRow),
	)
	// The list reads the states of many plans, so it is asked for less often.
	return screen{name: "overview", title: "Waiting", viewer: o.Viewer, state: state, pollEvery: 4 * time.Second, body: body}
}

// currentRow draws a plan that has not ended.
func (p *Page) currentRow(view service.PlanView) g.Node {
	state := view.State
	if view.Open == nil {
		return p.stateRow(state)
	}
	status := pill(plainTone, "Waiting for others")
	if view.Open.MayApprove {
		status = pill(attentionTone, "Needs you")
	} else if view.Open.Status.Complete() {
		status = pill(goodTone, "Approved")
	}
	return p.row(state, status, timeLeft(state.Deadline()))
}

// stateRow draws a plan that is being applied, or has ended.
func (p *Page) stateRow(state *plan.State) g.Node {
	showsCount := state.Phase == plan.PhaseApplying || state.Phase == plan.PhasePartlyApplied
	details := h.Span(h.Class("quiet"), localTime(state.Since), g.If(showsCount, g.Text(". "+changedCount(state)+".")))
	return p.row(state, phaseLook(state).pill(), details)
}

// row is one plan of the list, as a link to its page.
func (p *Page) row(state *plan.State, status, details g.Node) g.Node {
	var about string
	if more := len(state.Summary) - 1; more > 0 {
		about = "And " + prose.Count(more, "more effect") + ". "
	}
	about += "Asked by " + state.Requester.Label + "."
	if state.SecondVote != nil {
		about += " Second approval by " + state.SecondVote.By.Label + "."
	}
	if state.Refusal != nil {
		about += " Refused by " + state.Refusal.By.Label + "."
	}
	return h.A(h.Class("card row"), h.Href(p.planPath(state.PlanID)),
		h.Div(h.Class("tags"), status, riskPill(state.HighRisk), details),
		h.Strong(untrusted(headline(state.Summary))),
		h.Span(h.Class("quiet"), untrusted(about)),
	)
}
