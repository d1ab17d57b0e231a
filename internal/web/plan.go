package web

import (
	"net/url"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// planScreen draws a plan in whichever phase it is.
func (p *Page) planScreen(view service.PlanView) screen {
	var s screen
	switch {
	case view.State == nil:
		s = smallScreen("unknown", "There is no such plan for you",
			h.P(g.Text("If the assistant has not asked to apply it yet, it appears here as soon as it needs you.")),
			h.P(g.Text("Otherwise the link is incomplete, or the plan is someone else's and does not need you.")),
			p.overviewLink(),
		)
	case view.Open != nil:
		s = screen{name: "review", title: "Review a change", body: review(view)}
	default:
		s = screen{name: string(view.State.Phase), title: phaseLook(view.State).label, body: p.outcome(view)}
	}
	s.viewer = view.Viewer
	s.state = changingParts(view)
	return s
}

// changingParts returns the parts of a view that can change while its page is open.
func changingParts(view service.PlanView) []any {
	parts := []any{view.State, len(view.Changed), len(view.MayHaveChanged)}
	if open := view.Open; open != nil {
		parts = append(parts, open.Subject, open.Status, open.MayApprove, open.AbleApprovers, open.SwitchedOff)
	}
	return parts
}

func (p *Page) planLink(id string) g.Node { return h.A(h.Href(p.planPath(id)), h.Code(untrusted(id))) }

func (p *Page) planPath(id string) string { return p.base + "?plan=" + url.QueryEscape(id) }

// A look is the colour and the label with which a phase or a result is shown.
type look struct {
	tone  tone
	label string
}

func (l look) pill() g.Node { return pill(l.tone, l.label) }

var phaseLooks = map[plan.Phase]look{
	plan.PhaseWaiting:       {plainTone, "Waiting"},
	plan.PhaseApproved:      {goodTone, "Approved"},
	plan.PhaseApplying:      {attentionTone, "Being applied"},
	plan.PhaseApplied:       {goodTone, "Applied"},
	plan.PhasePartlyApplied: {warnTone, "Partly applied"},
	plan.PhaseRefused:       {badTone, "Refused"},
	plan.PhaseExpired:       {plainTone, "Expired"},
	plan.PhaseReplaced:      {plainTone, "Replaced"},
	plan.PhaseStale:         {warnTone, "Stale"},
	plan.PhaseFailed:        {badTone, "Failed"},
	plan.PhaseReverted:      {plainTone, "Reverted"},
}

// onlyUnknown reports whether XC may have changed an object, and has changed none for certain.
func onlyUnknown(state *plan.State) bool {
	return state.Count(plan.ResultApplied, plan.ResultReverted) == 0 && state.Count(plan.ResultUnknown) > 0
}

func phaseLook(state *plan.State) look {
	if state.Phase == plan.PhasePartlyApplied && onlyUnknown(state) {
		return look{warnTone, "Outcome unknown"}
	}
	return phaseLooks[state.Phase]
}

func riskPill(high bool) g.Node {
	if high {
		return pill(badTone, "High risk")
	}
	return pill(plainTone, "Standard risk")
}

// headline is a plan's riskiest effect. A plan that an earlier release applied has no summary.
func headline(summary []string) string {
	if len(summary) == 0 {
		return "A change to the tenant"
	}
	return summary[0]
}

// effects shows what a plan does: the headline, and then the rest.
func effects(summary []string) g.Node {
	const longHeadline = 160
	others := summary[min(1, len(summary)):]
	heading := h.H1(g.If(len(headline(summary)) > longHeadline, h.Class("long")), untrusted(headline(summary)))
	return g.Group{heading, bullets("effects", others)}
}

func bullets(class string, items []string) g.Node {
	if len(items) == 0 {
		return nil
	}
	return h.Ul(h.Class(class), g.Map(items, func(item string) g.Node { return h.Li(untrusted(sentence(item))) }))
}

// card is a section with a title.
func card(title string, children ...g.Node) g.Node {
	return h.Section(h.Class("card"), h.H2(g.Text(title)), g.Group(children))
}

// whoAndWhy says who asked for a plan, and what the assistant gave as the reason.
func whoAndWhy(state *plan.State) g.Node {
	who := h.Strong(untrusted(state.Requester.Label))
	submission := state.Submission
	if submission == nil {
		return h.P(who, g.Text(", "), localTime(state.Created))
	}
	why := quiet(g.Text("No reason was given."))
	if submission.Reason != "" {
		why = g.Group{h.BlockQuote(g.Text(submission.Reason)), quiet(g.Text("In the assistant's words, unchecked."))}
	}
	through := g.If(submission.Client != "", g.Group{g.Text(", through "), untrusted(submission.Client)})
	return g.Group{h.P(who, g.Text(", "), localTime(submission.At), through), why}
}

// castVotes returns the approvals that a plan got.
func castVotes(state *plan.State) []*plan.Vote {
	return slices.DeleteFunc([]*plan.Vote{state.OwnerVote, state.SecondVote}, func(v *plan.Vote) bool { return v == nil })
}

func givenVote(v *plan.Vote) g.Node {
	how := "Approved with a passkey, "
	if v.Passkey == "" {
		how = "Confirmed in the form, "
	}
	return h.Li(h.Class("given"), untrusted(v.By.Label), h.Span(h.Class("quiet by"), g.Text(how), localTime(v.At)))
}

// nameList lists objects or sites in columns. A long list is folded. The script uses id to keep it open.
func nameList(id, noun string, items []string) g.Node {
	const maxUnfolded = 24
	list := h.Ul(h.Class("names"), g.Map(items, func(item string) g.Node { return h.Li(untrusted(item)) }))
	if len(items) <= maxUnfolded {
		return list
	}
	return h.Details(h.ID(id), h.Summary(g.Text("Show all "+prose.Count(len(items), noun))), list)
}
