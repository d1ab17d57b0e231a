package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/web"
)

func (l lab) wantKeys(want int) {
	l.t.Helper()
	if ring, err := l.Service.Passkeys(l.t.Context(), caller(sim.Token)); err != nil || len(ring.Keys) != want {
		l.t.Fatalf("got %v, %v; want %d passkeys", ring, err, want)
	}
}

//proves:link-once identity: A link to enrol works once
//proves:passkey-to-add confirmation: A user who has a passkey needs it to add one; their token is not enough
//proves:signed-for-this-task confirmation: A signature for a plan changes no passkey
//proves:passkey-one-owner confirmation: One passkey cannot stand for two people
func TestItTakesAPasskeyToChangeOnesPasskeys(t *testing.T) {
	t.Parallel()
	l := shared(t, sample())
	early, link := l.browser(), l.link(sim.Token, service.KeyChange{})
	early.OK(early.Open(link))
	refused(t, l.browser().Open(link), fault.NotFound)
	made := early.Sign("enrol", nil)
	person := l.enrol(sim.Token)
	refused(t, early.Post("enrol", fields{"answer": made}), fault.Unauthenticated)
	refused(t, early.Post("enrol/begin", nil), fault.Unauthenticated)
	refused(t, early.Use("prove", nil), fault.Unauthenticated)

	twin := l.browser()
	twin.Device = new(*person.Device)
	twin.OK(twin.Open(l.link(sim.OtherToken, service.KeyChange{})))
	refused(t, twin.Use("enrol", nil), fault.Conflict)

	person.OK(person.Open(l.link(sim.Token, service.KeyChange{Remove: true})))
	reading := person.NewTab()
	refused(t, person.Post("prove", fields{"answer": reading.Sign("approve", reading.Ballot(l.submit(l.risky())))}), fault.Unauthenticated)
	l.wantKeys(1)

	phone := early.Device
	early.Device = person.Device
	early.OK(early.Use("prove", nil))
	early.Device = phone
	early.OK(early.Use("enrol", fields{"name": "Phone"}))
	refused(t, early.Post("enrol/begin", nil), fault.NotFound)
	l.wantKeys(2)

	early.OK(early.Open(l.link(sim.Token, service.KeyChange{Remove: true, Key: " LAPTOP"})))
	early.OK(early.Use("prove", nil))
	l.wantKeys(1)
	refused(t, person.Use("sign-in", nil), fault.Unauthenticated)
	if added, removed := l.Audit("passkey_added"), l.Audit("passkey_removed"); len(added) != 2 || removed[0].Get("passkey").Str != added[0].Get("passkey").Str {
		t.Errorf("the trail has %v and %v", added, removed)
	}
}

func TestTwoServersOnALaptopShareItsPasskeys(t *testing.T) {
	t.Parallel()
	tenant, dir := sample(), t.TempDir()
	start := func() lab { return lab{servertest.New(t, tenant, func(s *servertest.Setup) { s.StateDir = dir }), t} }
	first, other := start(), start()
	person := first.enrol(sim.Token)
	id := other.submit(other.risky())
	person.OK(person.Open(other.link(sim.Token, service.KeyChange{}))) // which leads to the other's port
	person.OK(person.Use("sign-in", nil))
	person.Approve(id)
	other.applied(id)

	revoked, err := first.Service.RevokePasskeys(t.Context(), " SecOps@example.com")
	if err != nil || revoked != 1 {
		t.Fatal(revoked, err)
	}
	contains(t, first.Audit("passkey_removed")[0].Raw, "by_operator", secops)
	other.OK(tools.ApplyPlan, args{"plan_id": other.routine("by form again")})
}

func TestTakingThePageAwayDoesNotBringBackTheForm(t *testing.T) {
	t.Parallel()
	tenant, dir := sample(), t.TempDir()
	shared(t, tenant, func(s *servertest.Setup) { s.StateDir = dir }).enrol(sim.Token)
	l := shared(t, tenant, func(s *servertest.Setup) { s.StateDir, s.PublicURL = dir, "" })
	contains(t, l.Fail(tools.ApplyPlan, args{"plan_id": l.risky()}, fault.ConfirmationRequired), "F5XC_MCP_PUBLIC_URL")
	if reply := l.browser().Do(http.MethodGet, service.PagePath, nil); reply.Status != http.StatusNotFound {
		t.Errorf("the page answers %d", reply.Status)
	}
	l.NoWrites()
}

func remote(t *testing.T, address, token string) web.Remote {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	return web.Remote{URL: &url.URL{Scheme: "http", Host: "localhost:" + u.Port()}, Token: secret.New(token)}
}

func TestASharedServerGivesALinkOnlyForAToken(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), func(s *servertest.Setup) { s.PublicURL = "http://localhost" })
	for _, token := range []string{"", "simulated-wrong-token"} {
		if _, err := remote(t, l.URL, token).PasskeyLink(t.Context(), service.KeyChange{}); !fault.Is(err, fault.Unauthenticated) {
			t.Errorf("%q gave %v", token, err)
		}
	}
	ring, err := remote(t, l.URL, sim.Token).PasskeyLink(t.Context(), service.KeyChange{})
	must(t, err)
	l.browser().Enrol(ring.Link)
	if ring, err = remote(t, l.URL, sim.Token).Passkeys(t.Context()); err != nil || len(ring.Keys) != 1 || ring.Keys[0].Name != "Laptop" {
		t.Errorf("got %v, %v", ring, err)
	}
}

//proves:keyring-redirect secrets: The passkey commands send the token only to the server that was named
func TestTheTokenFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	named := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer named.Close()
	if _, err := remote(t, named.URL, sim.Token).Passkeys(t.Context()); err == nil {
		t.Error("a redirect passed for an answer")
	}
}
