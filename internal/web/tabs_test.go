package web_test

import (
	"slices"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/pagetest"
)

// withKeys enrols a passkey of each name, and returns a browser with the first one's device.
func (l lab) withKeys(names ...string) *pagetest.Browser {
	l.t.Helper()
	person := l.browser()
	for i, name := range names {
		tab := l.tab(person, sim.Token, service.KeyChange{})
		if i > 0 {
			tab.OK(tab.Use("prove", nil))
			tab.Device = pagetest.NewDevice()
		}
		tab.OK(tab.Use("enrol", fields{"name": name}))
	}
	return person
}

// tab opens a new link in a new tab of a browser.
func (l lab) tab(browser *pagetest.Browser, token string, change service.KeyChange) *pagetest.Browser {
	l.t.Helper()
	tab := browser.NewTab()
	tab.OK(tab.Open(l.link(token, change)))
	return tab
}

func removal(key string) service.KeyChange { return service.KeyChange{Remove: true, Key: key} }

func (l lab) wantKeyNames(token string, want ...string) {
	l.t.Helper()
	ring, err := l.Service.Passkeys(l.t.Context(), caller(token))
	must(l.t, err)
	var got []string
	for _, key := range ring.Keys {
		got = append(got, key.Name)
	}
	if !slices.Equal(got, want) {
		l.t.Errorf("the passkeys are %q, want %q", got, want)
	}
}

func TestATabRemovesThePasskeyThatItShows(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.withKeys("Own", "A", "B")
	first := l.tab(person, sim.Token, removal("A"))
	other := l.tab(person, sim.Token, removal("B"))
	first.OK(first.Use("prove", nil))
	l.wantKeyNames(sim.Token, "Own", "B")
	contains(t, first.Reload(), `data-screen="removed"`)
	contains(t, other.Reload(), `data-screen="remove"`, "<strong>B</strong>")
	other.OK(other.Use("prove", nil))
	l.wantKeyNames(sim.Token, "Own")
}

func TestATabThatAddsAPasskeyRemovesNone(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.withKeys("Own", "A")
	adding := l.tab(person, sim.Token, service.KeyChange{})
	l.tab(person, sim.Token, removal("A"))
	adding.OK(adding.Use("prove", nil))
	l.wantKeyNames(sim.Token, "Own", "A")
	contains(t, adding.Reload(), `data-screen="enrol"`)
}

func TestATabEnrolsTheUserThatItShows(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	browser := l.browser()
	first := l.tab(browser, sim.Token, service.KeyChange{})
	l.tab(browser, sim.OtherToken, service.KeyChange{})
	first.OK(first.Use("enrol", fields{"name": "Own"}))
	l.wantKeyNames(sim.Token, "Own")
	l.wantKeyNames(sim.OtherToken)
}

//proves:task-as-shown confirmation: The last passkey is removed only by a form that said it was the last
func TestTheLastPasskeyIsNotRemovedWithoutItsWarning(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.withKeys("Own", "A")
	first := l.tab(person, sim.Token, removal("A"))
	last := l.tab(person, sim.Token, removal("Own"))
	first.OK(first.Use("prove", nil))
	refused(t, last.Post("prove/begin", nil), fault.Conflict)
	contains(t, last.Reload(), "your last one")
	last.OK(last.Use("prove", nil))
	l.wantKeyNames(sim.Token)
}

//proves:viewer-as-shown identity: A form acts only in the name of the user that its page shows
func TestATabActsOnlyAsTheUserThatItShows(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), second("all", oncall))
	person := l.enrol(sim.Token)
	id := l.submit(l.risky())
	person.Read(id)
	colleague := person.NewTab()
	colleague.Device = pagetest.NewDevice()
	colleague.Enrol(l.link(sim.OtherToken, service.KeyChange{}))
	refused(t, person.Post("refuse", nil), fault.Conflict)
	l.unapplied(id, fault.ApprovalPending)
}

func TestSigningOutEndsAHalfFinishedEnrolment(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.withKeys("Own")
	adding := l.tab(person, sim.Token, service.KeyChange{})
	adding.OK(adding.Use("prove", nil))
	person.OK(person.Post("sign-out", nil))
	refused(t, adding.Post("enrol/begin", nil), fault.NotFound)
}

func TestAPasskeysNameCountsBeforeTheStartOfAnID(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	person := l.withKeys("Own")
	ring, err := l.Service.Passkeys(t.Context(), caller(sim.Token))
	must(t, err)
	name := ring.Keys[0].ID[:1]
	adding := l.tab(person, sim.Token, service.KeyChange{})
	adding.OK(adding.Use("prove", nil))
	adding.Device = pagetest.NewDevice()
	adding.OK(adding.Use("enrol", fields{"name": name}))

	removing := l.tab(person, sim.Token, removal(name))
	removing.OK(removing.Use("prove", nil))
	l.wantKeyNames(sim.Token, "Own")
}
