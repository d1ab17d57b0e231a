package web

import (
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func (p *Page) overviewScreen(o service.Overview) screen {
	var state []any
	for _, c := range o.Waiting {
		state = append(state, c.ID, c.Status)
	}
	for _, r := range o.Applied {
		state = append(state, r.PlanID, r.Revision)
	}
	return screen{name: "overview", title: "Waiting", viewer: o.Viewer, state: []any{state}, body: h.Div(h.Class("narrow"),
		h.H1(g.Text("Waiting")),
		g.If(o.Waiting == nil, h.P(h.Class("card quiet"), g.Text("Nothing is waiting. A plan appears here when an assistant asks to apply it."))),
		g.Map(o.Waiting, p.waitingRow),
		g.If(o.Applied != nil, h.H2(g.Text("Applied in the last seven days"))),
		g.Map(o.Applied, appliedRow),
	)}
}

func (p *Page) waitingRow(c service.CaseView) g.Node {
	status := pill("plain", "Waiting for others")
	if c.MayApprove {
		status = pill("call", "Needs you")
	} else if c.Status.Complete() {
		status = pill("good", "Approved")
	}
	return h.A(h.Class("card row"), h.Href(p.base+"?plan="+c.ID),
		h.Div(h.Class("tags"), status, riskPill(c.Review.HighRisk), timeLeft(c.Review.Deadline)),
		h.Strong(untrusted(headline(c.Summary))),
		h.Span(h.Class("quiet"), g.If(len(c.Summary) > 1, g.Text("And "+prose.Count(len(c.Summary)-1, "more effect")+". ")),
			g.Text("Asked by "), untrusted(c.Requester.Label), g.Text(", "), moment(c.Submission.At)),
	)
}

func appliedRow(r *plan.Record) g.Node {
	var targets []object.Ref
	for _, step := range r.Steps {
		targets = append(targets, step.Target)
	}
	return h.Details(h.Class("card"),
		h.Summary(h.Strong(untrusted(plan.Names(targets))), g.Text(" "), g.If(!whole(r), pill("warn", "Not seen to finish")),
			h.Span(h.Class("quiet by"), untrusted(r.User), g.Text(", "), moment(r.Time))),
		sentChanges(r),
	)
}

// whole reports whether every step of a plan was sent and read back.
func whole(r *plan.Record) bool {
	return len(r.Steps) == r.Planned && !slices.ContainsFunc(r.Steps, func(s plan.SentStep) bool { return s.Pending })
}

func sentChanges(r *plan.Record) g.Node {
	return g.Group{
		g.Map(r.Steps, func(step plan.SentStep) g.Node {
			return changeGroup(plan.Group{Targets: []object.Ref{step.Target}, Changes: step.Changes})
		}),
		quiet(g.Text("To undo it, ask your assistant to revert "), h.Code(untrusted(r.PlanID)), g.Text(".")),
	}
}
