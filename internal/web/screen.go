package web

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A screen is what the page shows at one moment.
type screen struct {
	// name is for the style sheet and for tests.
	name  string
	title string
	// viewer is empty unless someone has signed in.
	viewer service.Viewer
	// state is everything on the screen that can change. The script polls, and draws the screen
	// anew when it changes. A screen without a state is final, and the script stops polling.
	state any
	// pollEvery is how often the script polls. Zero means every second.
	pollEvery time.Duration
	body      g.Node
}

func (s screen) digest() string {
	return object.Digest(object.Encode([]any{s.name, s.viewer, s.state}))
}

// document puts a screen into the frame that all screens share.
func (p *Page) document(s screen) g.Node {
	icon := p.base + "/assets/icon.svg"
	pollEvery := cmp.Or(s.pollEvery, time.Second)
	polling := g.Group{h.Data("state", s.digest()), h.Data("poll", strconv.FormatInt(pollEvery.Milliseconds(), 10))}
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.TitleEl(g.Text(s.title+" · XC WAAP approvals")),
			h.Link(h.Rel("icon"), h.Href(icon)),
			h.Link(h.Rel("stylesheet"), h.Href(p.base+"/assets/page.css")),
			h.Script(h.Type("module"), h.Src(p.base+"/assets/page.js")),
		),
		h.Body(h.Data("screen", s.name), g.If(s.state != nil, polling),
			h.P(h.ID("offline"), h.Class("notice warn"), h.Role("status"), h.Hidden("")),
			h.Header(h.Class("bar"),
				h.A(h.Class("brand"), g.If(!p.Temporary, h.Href(p.base)), h.Img(h.Src(icon), h.Alt("")), g.Text("XC WAAP approvals")),
				g.If(p.service.Simulated(), pill(plainTone, "Simulated")),
				g.If(s.viewer.Label != "", viewerMenu(s.viewer)),
			),
			h.Main(
				h.NoScript(notice(warnTone, g.Text("Passkeys need JavaScript."))),
				g.If(s.viewer.Lapsed, p.lapsedNotice()),
				s.body,
			),
		),
	))
}

func viewerMenu(viewer service.Viewer) g.Node {
	return h.Div(h.Class("viewer"),
		h.Span(untrusted(viewer.Label)),
		action("sign-out", h.Button(h.Class("link"), g.Text("Sign out"))),
	)
}

func (p *Page) lapsedNotice() g.Node {
	return notice(warnTone,
		g.Text("You no longer count as an approver, since this server has not seen a working XC token of yours for 30 days. "),
		g.Text("Use your token once from your assistant, or run "), p.userCommand("passkey list"), g.Text("."),
	)
}

// userCommand shows a command that a user runs, as it must be typed for this server.
func (p *Page) userCommand(words string) g.Node {
	if public := p.service.Config().PublicURL; public != nil {
		words += " --server " + public.String()
	}
	return command(words)
}

func (p *Page) overviewLink() g.Node { return h.P(h.A(h.Href(p.base), g.Text("See all plans"))) }

// smallScreen is a screen with one thing to say or to do.
func smallScreen(name, title string, children ...g.Node) screen {
	body := h.Section(h.Class("card small"), h.H1(g.Text(title)), g.Group(children))
	return screen{name: name, title: title, body: body}
}

func (p *Page) signInScreen() screen {
	return smallScreen("sign-in", "Sign in to review changes",
		h.P(g.Text("Signing in approves nothing. It shows you what is waiting.")),
		action("sign-in", h.Button(h.Class("primary"), h.AutoFocus(), g.Text("Sign in with a passkey"))),
		quiet(g.Text("No passkey yet? Run "), p.userCommand("passkey add"), g.Text(".")),
	)
}

func failureScreen(err error) screen {
	failure := fault.From(err)
	s := smallScreen("failure", "The page cannot be shown",
		notice(badTone, g.Text(sentence(failure.What))),
		h.P(withCode(sentence(failure.Next))),
	)
	s.state = failure.Code
	return s
}

// withCode shows as code what the text has between backticks.
func withCode(text string) g.Node {
	var nodes g.Group
	for i, part := range strings.Split(text, "`") {
		if i%2 == 0 {
			nodes = append(nodes, g.Text(part))
		} else {
			nodes = append(nodes, h.Code(g.Text(part)))
		}
	}
	return nodes
}
