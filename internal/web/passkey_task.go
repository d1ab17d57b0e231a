package web

import (
	"cmp"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

// taskScreen draws the step that the adding or removing of a passkey has reached.
func (p *Page) taskScreen(task service.TaskView) screen {
	var s screen
	switch {
	case task.Step == service.TaskAdded:
		return p.addedScreen()
	case task.Step == service.TaskRemoved:
		return removedScreen()
	case task.Remove != nil:
		s = removeScreen(task)
	case task.Step == service.TaskProve:
		s = proveScreen(task)
	default:
		s = enrolScreen(task)
	}
	s.state = task.Form
	return s
}

func taskAction(name string, task service.TaskView, children ...g.Node) g.Node {
	return action(name, hidden("task", task.Form.TaskID), hidden("subject", task.Form.Subject), g.Group(children))
}

func removeScreen(task service.TaskView) screen {
	const lastWarning = "It is your last one. Without it you confirm changes in your assistant's form again, and cannot approve for others."
	name := cmp.Or(task.Remove.Name, "This passkey")
	return smallScreen("remove", "Remove a passkey",
		h.P(h.Strong(g.Text(name)), g.Text(" will no longer work for "), h.Strong(untrusted(task.User)), g.Text(".")),
		quiet(h.Code(untrusted(task.Remove.ID)), g.Text(", added "), localTime(task.Remove.Added)),
		g.If(task.LastKey, notice(warnTone, g.Text(lastWarning))),
		taskAction("prove", task, primary("Confirm with a passkey")),
	)
}

func proveScreen(task service.TaskView) screen {
	return smallScreen("prove", "Add another passkey",
		h.P(h.Strong(untrusted(task.User)), g.Text(" has a passkey already. Use that one first, to show that this is you.")),
		taskAction("prove", task, primary("Continue with my passkey")),
		quiet(g.Text("Lost it? The server's operator can run "), command("passkey revoke"), g.Text(".")),
	)
}

func enrolScreen(task service.TaskView) screen {
	return smallScreen("enrol", "Create a passkey",
		h.P(g.Text("For "), h.Strong(untrusted(task.User)), g.Text(". From then on your changes are approved only on this page, with your fingerprint, face or PIN.")),
		taskAction("enrol", task,
			h.Label(h.For("name"), g.Text("Name it (optional)")),
			h.Input(h.ID("name"), h.Name("name"), h.MaxLength(strconv.Itoa(service.MaxKeyName)), h.Placeholder("Work laptop"), h.AutoComplete("off")),
			primary("Create passkey"),
		),
	)
}

func (p *Page) addedScreen() screen {
	return smallScreen("added", "Your passkey is ready",
		h.P(g.Text("Done. You can close this tab. When a change needs your approval, your assistant gives you a link.")),
		g.If(!p.Temporary, p.overviewLink()),
	)
}

func removedScreen() screen {
	return smallScreen("removed", "Passkey removed",
		h.P(g.Text("Done. It no longer signs in or approves here. You can delete it from your device, and close this tab.")),
	)
}

// noTaskScreen says why a link leads to no task. A valid link gets it too at first, because its
// code comes after the #, which a browser does not send. The script then hides the screen, and sends the code.
func noTaskScreen(err error) screen {
	failure := fault.From(err)
	return smallScreen("no-link", "This link cannot be used",
		h.P(h.ID("link-problem"), g.Text(sentence(failure.What))),
		h.P(withCode(sentence(failure.Next))),
	)
}
