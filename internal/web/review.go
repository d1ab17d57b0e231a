package web

import (
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

func (p *Page) caseScreen(c service.CaseView) (s screen) {
	switch {
	case c.ID == "":
		s = smallScreen("unknown", "There is no such plan for you",
			h.P(g.Text("It ended some time ago, or it is someone else's and does not need you.")), p.overviewLink())
	case c.Review == nil:
		s = p.endedScreen(c)
	default:
		s = screen{name: "review", title: "Review a change", body: review(c)}
	}
	s.viewer, s.state = c.Viewer, []any{c.Status, c.Subject, c.SwitchedOff, c.Record != nil && whole(c.Record)}
	return s
}

func headline(summary []string) string {
	if len(summary) == 0 {
		return "A change to the tenant"
	}
	return summary[0]
}

func effects(summary []string) g.Node {
	return g.Group{h.H1(untrusted(headline(summary))), bullets("effects", summary[min(1, len(summary)):])}
}

func bullets(class string, items []string) g.Node {
	return g.If(len(items) > 0, h.Ul(h.Class(class), g.Map(items, func(item string) g.Node { return h.Li(untrusted(sentence(item))) })))
}

func riskPill(high bool) g.Node {
	if high {
		return pill("bad", "High risk")
	}
	return pill("plain", "Standard risk")
}

// review puts the decision after the diff, for a phone and for the keyboard.
func review(c service.CaseView) g.Node {
	r := c.Review
	return h.Div(h.Class("review"),
		h.Header(h.Div(h.Class("tags"), riskPill(r.HighRisk), timeLeft(r.Deadline), h.Span(h.Class("quiet"), untrusted(r.Host))), effects(r.Summary)),
		h.Article(
			g.If(r.HighRisk, h.Section(h.Class("notice bad"), h.H2(g.Text("Why this is high risk")), bullets("reasons", r.Risks))),
			g.If(len(r.Warnings) > 0, h.Section(h.Class("notice warn"), h.H2(g.Text("Warnings")), bullets("reasons", r.Warnings))),
			impact(r.Impact),
			h.Section(h.Class("card"), h.H2(g.Text("The complete change")), g.Map(r.Groups, changeGroup), destination(r)),
		),
		h.Aside(request(c.Requester, c.Submission), h.Section(h.Class("card"), decision(c))),
	)
}

func request(requester plan.Person, s *plan.Submission) g.Node {
	why := quiet(g.Text("No reason was given."))
	if s.Reason != "" {
		why = g.Group{h.BlockQuote(g.Text(s.Reason)), quiet(g.Text("In the assistant's words, unchecked."))}
	}
	return h.Section(h.Class("card"), h.H2(g.Text("Who asked, and why")),
		h.P(h.Strong(untrusted(requester.Label)), g.Text(", "), moment(s.At), g.If(s.Client != "", g.Group{g.Text(", through "), untrusted(s.Client)})), why)
}

func destination(r *plan.Review) g.Node {
	return h.Dl(h.Class("facts"),
		g.If(len(r.Reverts) > 0, g.Group{h.Dt(g.Text("Reverts")), h.Dd(untrusted(strings.Join(r.Reverts, ", ")))}),
		h.Dt(g.Text("Sends")), h.Dd(g.Map(r.Requests, func(q plan.Request) g.Node { return h.Div(untrusted(q.Method + " " + q.Path)) })),
		h.Dt(g.Text("SHA-256")), h.Dd(untrusted(r.SHA256)),
	)
}

func decision(c service.CaseView) g.Node {
	title, words := "Waiting for others", "Nothing is written until everyone has approved."
	switch {
	case c.MayApprove:
		title, words = "Your decision", ""
	case c.Status.Complete():
		title, words = "Approved", "It is sent when the assistant next calls apply_plan. If the assistant has stopped waiting, tell it to go on."
	case c.Mine:
		words += " Nobody is notified, so send an approver this page's address."
	}
	second := "A second person"
	if len(c.Approvers) > 0 {
		second += ": " + strings.Join(c.Approvers, ", ")
	}
	return g.Group{
		h.H2(g.Text(title)),
		h.Ul(h.Class("votes"), vote(c.Requester.Label, c.Status.Owner), g.If(c.Status.NeedsSecond, vote(second, c.Status.Second))),
		g.If(words != "", h.P(g.Text(words))),
		g.If(c.SwitchedOff, notice("warn", g.Text("The write kill switch is on. Nothing is sent until the operator turns it off."))),
		g.If(c.MayApprove, action("approve", hidden("viewer", c.Viewer.ID), hidden("plan", c.ID), hidden("subject", c.Subject),
			g.If(c.Review.HighRisk, g.Group{
				h.Label(h.For("typed"), g.Text("Type "), h.Code(untrusted(c.Review.ObjectName)), g.Text(" to approve")),
				h.Input(h.ID("typed"), h.Name("typed"), h.Required(), h.AutoComplete("off"), g.Attr("autocapitalize", "none"), g.Attr("spellcheck", "false")),
			}),
			primary("Approve with passkey"))),
		h.Details(h.Class("refuse"), h.Summary(g.Text("Refuse…")), action("refuse", hidden("viewer", c.Viewer.ID), hidden("plan", c.ID),
			h.Label(h.For("reason"), g.Text("Your reason, for the assistant")),
			h.Textarea(h.ID("reason"), h.Name("reason"), h.Rows("3"), h.MaxLength(strconv.Itoa(service.MaxReason))),
			h.Button(h.Class("danger"), g.Text("Refuse and end this plan")))),
	}
}

func vote(awaited string, v *plan.Vote) g.Node {
	if v == nil {
		return h.Li(untrusted(awaited), h.Span(h.Class("quiet by"), g.Text("Not yet approved")))
	}
	how := "Approved with a passkey, "
	if v.Passkey == "" {
		how = "Confirmed in the form, "
	}
	return h.Li(h.Class("given"), untrusted(v.By.Label), h.Span(h.Class("quiet by"), g.Text(how), moment(v.At)))
}

func (p *Page) endedScreen(c service.CaseView) screen {
	var name, title string
	var tone tone
	var account, more g.Node
	switch {
	case c.Record != nil:
		name, title, tone = "applied", "Applied", "good"
		account = g.Group{g.Text("It was sent to XC and read back, "), moment(c.Record.Time), g.Text(".")}
		if !whole(c.Record) {
			name, title, tone = "unfinished", "Not seen to finish", "warn"
			account = g.Text("It is being sent, or it stopped part of the way. The assistant is told what took.")
		}
		more = h.Section(h.Class("card"), h.H2(g.Text("What changed")), sentChanges(c.Record))
	case c.Refusal != nil:
		name, title, tone = "refused", "Refused", "bad"
		account = g.Group{
			h.Strong(untrusted(c.Refusal.By.Label)), g.Text(" refused it, "), moment(c.Refusal.At), g.Text(". Nothing was written."),
			g.If(c.Refusal.Reason != "", h.Q(g.Text(c.Refusal.Reason))),
		}
	default:
		name, title, tone = "ended", "Ended", "plain"
		account = g.Text("This plan is no longer open, and there is no record of a write. It ran out of time, was replaced, or failed its last checks. The assistant can say which, and plan again.")
	}
	return screen{name: name, title: title, body: h.Div(h.Class("narrow"),
		h.Div(h.Class("tags"), pill(tone, title)), effects(c.Summary), notice(tone, account), request(c.Requester, c.Submission), more, p.overviewLink())}
}
