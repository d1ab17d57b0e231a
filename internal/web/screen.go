package web

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A screen is one state of the page.
type screen struct {
	// name is for the style sheet and for tests.
	name, title string
	// viewer is empty unless someone has signed in.
	viewer service.Viewer
	// state, if set, is all that makes the script draw the screen anew when it changes.
	state any
	body  g.Node
}

func (s screen) digest() string { return object.Digest(object.Encode([]any{s.name, s.state})) }

func (s screen) document(simulated bool) g.Node {
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.TitleEl(g.Text(s.title+" · XC WAAP approvals")),
			h.Link(h.Rel("icon"), h.Href(base+"/assets/icon.svg")),
			h.Link(h.Rel("stylesheet"), h.Href(base+"/assets/page.css")),
			h.Script(h.Type("module"), h.Src(base+"/assets/page.js")),
		),
		h.Body(h.Data("screen", s.name), g.If(s.state != nil, h.Data("state", s.digest())),
			h.Header(h.Class("bar"),
				h.A(h.Class("brand"), h.Href(base), h.Img(h.Src(base+"/assets/icon.svg"), h.Alt("")), g.Text("XC WAAP approvals")),
				g.If(simulated, pill("plain", "Simulated")),
				g.If(s.viewer.Label != "", h.Div(h.Class("viewer"),
					h.Span(untrusted(s.viewer.Label)), action("sign-out", h.Button(h.Class("link"), g.Text("Sign out"))))),
			),
			h.Main(
				h.NoScript(notice("warn", g.Text("Passkeys need JavaScript."))),
				g.If(s.viewer.Lapsed, notice("warn", g.Text("You have lapsed as an approver, since this server has not seen a working XC token of yours for 30 days. "+
					"Use it once from your assistant, or run "), command("passkey list --server URL"), g.Text("."))),
				s.body,
			),
		),
	))
}

// untrusted is text that a tenant or an attacker may have written. Besides being escaped,
// it has no character that could hide or reorder its neighbours.
//
//guard:page-text g.Text( => g.Raw(
func untrusted(text string) g.Node { return g.Text(diff.ASCII(text)) }

// action is a form that the script sends. It has a place for what went wrong.
func action(name string, children ...g.Node) g.Node {
	return h.Form(h.Data("action", name), g.Group(children), h.P(h.Class("problem"), h.Role("alert")))
}

func primary(label string) g.Node { return h.Button(h.Class("primary"), g.Text(label)) }

func pill(tone, label string) g.Node { return h.Span(h.Class("pill "+tone), g.Text(label)) }

func notice(tone string, children ...g.Node) g.Node {
	return h.P(h.Class("notice "+tone), g.Group(children))
}

func quiet(children ...g.Node) g.Node { return h.P(h.Class("quiet"), g.Group(children)) }

func command(words string) g.Node { return h.Code(g.Text("f5xc-waap-mcp " + words)) }

// moment is a time, which the script puts into the reader's zone.
func moment(t time.Time) g.Node {
	return h.Time(h.DateTime(t.UTC().Format(time.RFC3339)), g.Text(t.UTC().Format("2 Jan 15:04 UTC")))
}

// timeLeft is counted down by the script, from the server's clock and not the browser's.
func timeLeft(deadline time.Time) g.Node {
	seconds := max(0, int(time.Until(deadline).Seconds()))
	return h.Span(h.Class("left"), h.Role("timer"), h.Data("left", strconv.Itoa(seconds)), g.Text(fmt.Sprintf("%d:%02d left", seconds/60, seconds%60)))
}

// sentence gives a clause its capital and its full stop.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + strings.TrimSuffix(clause[1:], ".") + "."
}

// small is a screen with one thing to say or to do.
func small(name, title string, children ...g.Node) screen {
	return screen{name: name, title: title, body: h.Section(h.Class("card small"), h.H1(g.Text(title)), g.Group(children))}
}

func signInScreen() screen {
	return small("sign-in", "Sign in to review changes",
		h.P(g.Text("Signing in approves nothing. It shows you what is waiting.")),
		action("sign-in", h.Button(h.Class("primary"), h.AutoFocus(), g.Text("Sign in with a passkey"))),
		quiet(g.Text("No passkey yet? Run "), command("passkey add"), g.Text(", with "), h.Code(g.Text("--server URL")), g.Text(" for a shared server.")),
	)
}

func failureScreen(err error) screen {
	failure := fault.From(err)
	var advice g.Group
	for i, part := range strings.Split(sentence(failure.Next), "`") {
		if i%2 == 0 {
			advice = append(advice, g.Text(part))
		} else {
			advice = append(advice, h.Code(g.Text(part)))
		}
	}
	s := small("failure", "The page cannot be shown", notice("bad", g.Text(sentence(failure.What))), h.P(advice))
	s.state = failure.Code
	return s
}

func errandScreen(e service.ErrandView) screen {
	user := h.Strong(untrusted(e.User))
	switch {
	case e.Remove != nil:
		return small("remove", "Remove a passkey",
			h.P(h.Strong(g.Text(cmp.Or(e.Remove.Name, "This passkey"))), g.Text(" will no longer work for "), user, g.Text(".")),
			quiet(h.Code(untrusted(e.Remove.ID)), g.Text(", added "), moment(e.Remove.Added)),
			g.If(e.Keys == 1, notice("warn", g.Text("It is your last one. Without it you confirm changes in your assistant's form again, and cannot approve for others."))),
			action("prove", primary("Confirm with a passkey")))
	case e.MustProve:
		return small("prove", "Add another passkey",
			h.P(user, g.Text(" has a passkey already. Use that one first, to show that this is you.")),
			action("prove", primary("Continue with my passkey")),
			quiet(g.Text("Lost it? The server's operator can run "), command("passkey revoke"), g.Text(".")))
	}
	return small("enrol", "Create a passkey",
		h.P(g.Text("For "), user, g.Text(". From then on your changes are approved only on this page, with your fingerprint, face or PIN.")),
		action("enrol",
			h.Label(h.For("name"), g.Text("Name it (optional)")),
			h.Input(h.ID("name"), h.Name("name"), h.MaxLength(strconv.Itoa(service.MaxKeyName)), h.Placeholder("Work laptop"), h.AutoComplete("off")),
			primary("Create passkey")))
}

func removedScreen() screen {
	return small("removed", "Passkey removed", h.P(g.Text("It no longer signs in or approves here. You can delete it from your device, and close this tab.")))
}

func noErrandScreen() screen {
	return small("no-link", "This link cannot be used",
		h.P(g.Text("A link works once, within ten minutes. For a new one, run "), command("passkey add"), g.Text(" or "), h.Code(g.Text("passkey remove")), g.Text(".")))
}
