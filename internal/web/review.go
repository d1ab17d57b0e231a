package web

import (
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// review draws a plan that can still be approved or refused. The decision comes last, so that
// on a phone, and by keyboard, people pass the diff on their way to it.
func review(view service.PlanView) g.Node {
	open := view.Open
	r := open.Review
	tags := h.Div(h.Class("tags"),
		g.If(open.Status.Complete(), pill(goodTone, "Approved")),
		riskPill(r.HighRisk),
		siteCount(r.Sites),
		timeLeft(r.Deadline),
		h.Span(h.Class("quiet"), untrusted(r.Host)),
	)
	return h.Div(h.Class("review"),
		h.Header(obstacles(view), tags, effects(r.Summary)),
		h.Article(
			g.If(r.HighRisk, reasons(badTone, "Why this is high risk", r.Risks)),
			g.If(len(r.Warnings) > 0, reasons(warnTone, "Warnings", r.Warnings)),
			affectedSites(r.Sites),
			impact(r.Impact),
			card("The complete change", g.Map(r.Groups, changeGroup), g.Map(r.Notes, changeNote), requestDetails(r)),
		),
		h.Aside(card("Who asked, and why", whoAndWhy(view.State)), decision(view)),
	)
}

func changeNote(text string) g.Node { return h.P(h.Class("quiet"), g.Text(text)) }

func reasons(t tone, title string, items []string) g.Node {
	return h.Section(h.Class("notice "+string(t)), h.H2(g.Text(title)), bullets("reasons", items))
}

// siteCount says how many sites the plan affects. If there is one, it names it.
func siteCount(sites []string) g.Node {
	switch len(sites) {
	case 0:
		return nil
	case 1:
		return h.Span(h.Class("pill plain wraps"), untrusted("1 load balancer: "+sites[0]))
	}
	return pill(plainTone, prose.Count(len(sites), "load balancer"))
}

// affectedSites names the several sites that a plan affects, including those that only use what it changes.
func affectedSites(sites []string) g.Node {
	if len(sites) < 2 {
		return nil
	}
	return card("It reaches "+prose.Count(len(sites), "load balancer"), nameList("sites", "load balancer", sites))
}

// obstacles say, before anything else, what keeps the plan from being applied.
func obstacles(view service.PlanView) g.Node {
	open := view.Open
	var notices g.Group
	awaitsSecond := open.Status.NeedsSecond && open.Status.Second == nil
	if awaitsSecond && len(open.Approvers) == 0 {
		notices = append(notices, notice(badTone,
			h.Strong(g.Text("Nobody can approve this plan. ")),
			g.Text("It needs a second person, and its requester is the only approver. Someone else must ask for it, or the operator must list another approver."),
		))
	} else if awaitsSecond && len(open.AbleApprovers) == 0 {
		notices = append(notices, notice(warnTone,
			h.Strong(g.Text("Nobody can give the second approval yet. ")),
			g.Text("An approver needs a passkey here, and must have used their XC token here within 30 days. These are listed: "),
			untrusted(strings.Join(open.Approvers, ", ")+"."),
		))
	}
	if open.SwitchedOff {
		notices = append(notices, notice(warnTone,
			h.Strong(g.Text("The write kill switch is on. ")), g.Text("Nothing is sent until the operator turns it off."),
		))
	}
	if problem := view.State.Problem; problem != nil {
		notices = append(notices, notice(warnTone,
			h.Strong(g.Text("The last attempt stopped before it sent anything. ")), untrusted(sentence(problem.Text)),
			g.Text(" The approval still holds, so the assistant can try again."),
		))
	}
	return notices
}

// requestDetails says which requests carry the change, and gives the hash that a passkey signs.
func requestDetails(r plan.Review) g.Node {
	const maxUnfolded = 3
	var requests g.Node = g.Map(r.Requests, func(q plan.Request) g.Node { return h.Div(untrusted(q.Method + " " + q.Path)) })
	if len(r.Requests) > maxUnfolded {
		requests = h.Details(h.ID("requests"), h.Summary(g.Text(prose.Count(len(r.Requests), "request"))), requests)
	}
	return h.Dl(h.Class("facts"),
		g.If(len(r.Reverts) > 0, definition("Reverts", untrusted(strings.Join(r.Reverts, ", ")))),
		definition("Sends", requests),
		definition("SHA-256", untrusted(r.SHA256)),
	)
}

func definition(name string, value g.Node) g.Node { return g.Group{h.Dt(g.Text(name)), h.Dd(value)} }

// decision shows who has approved, and the forms that the viewer may send.
func decision(view service.PlanView) g.Node {
	open := view.Open
	hiddenFields := g.Group{hidden("viewer", view.Viewer.ID), hidden("plan", view.State.PlanID)}
	refuse := refuseForm(hiddenFields)
	switch {
	case open.MayApprove:
		return card("Your decision", votes(view), approveForm(open, hiddenFields), refuse)
	case open.Status.Complete():
		next := "It is sent when the assistant next calls apply_plan. If the assistant has stopped waiting, tell it to go on."
		return card("Approved", votes(view), h.P(g.Text(next)), refuse)
	}
	next := "Nothing is written until everyone has approved."
	if open.Mine && len(open.Approvers) > 0 {
		if open.Notified {
			next += " A message with this page's address goes to the approvers' chat."
		} else {
			next += " Nobody is notified, so send an approver this page's address."
		}
	}
	return card("Waiting for others", votes(view), h.P(g.Text(next)), refuse)
}

// votes lists the approvals that the plan needs, given or not.
func votes(view service.PlanView) g.Node {
	status := view.Open.Status
	second := "A second person"
	if able := view.Open.AbleApprovers; len(able) > 0 {
		second += ": " + strings.Join(able, " or ")
	}
	return h.Ul(h.Class("votes"),
		vote(view.State.Requester.Label, status.Owner),
		g.If(status.NeedsSecond, vote(second, status.Second)),
	)
}

// vote draws an approval that was given or, if v is nil, names the person who is awaited.
func vote(awaited string, v *plan.Vote) g.Node {
	if v != nil {
		return givenVote(v)
	}
	return h.Li(untrusted(awaited), h.Span(h.Class("quiet by"), g.Text("Not yet approved")))
}

func approveForm(open *service.OpenPlan, hiddenFields g.Node) g.Node {
	typeName := g.Group{
		h.Label(h.For("typed"), g.Text("Type "), h.Code(untrusted(open.Review.ObjectName)), g.Text(" to approve")),
		h.Input(h.ID("typed"), h.Name("typed"), h.Required(), h.AutoComplete("off"), g.Attr("autocapitalize", "none"), g.Attr("spellcheck", "false")),
	}
	return action("approve", hiddenFields, hidden("subject", open.Subject), g.If(open.Review.HighRisk, typeName), primary("Approve with passkey"))
}

func refuseForm(hiddenFields g.Node) g.Node {
	return h.Details(h.ID("refusal"), h.Class("refuse"), h.Summary(g.Text("Refuse…")),
		action("refuse", hiddenFields,
			h.Label(h.For("reason"), g.Text("Your reason, for the assistant")),
			h.Textarea(h.ID("reason"), h.Name("reason"), h.Rows("3"), h.MaxLength(strconv.Itoa(service.MaxReason))),
			h.Button(h.Class("danger"), g.Text("Refuse and end this plan")),
		),
	)
}
