package mcpserver_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	listWAFs   = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_objects","arguments":{"kind":"app_firewall","namespace":"prod"}}}`
)

type reply struct {
	status        int
	body, session string
	header        http.Header
}

// do makes a request by hand. headers are names and values in turn.
func do(t *testing.T, method, url, body string, headers ...string) reply {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for header := range slices.Chunk(headers, 2) {
		req.Header.Set(header[0], header[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, string(text), resp.Header.Get("Mcp-Session-Id"), resp.Header}
}

func post(t *testing.T, s *servertest.Server, token, body string, headers ...string) reply {
	t.Helper()
	return do(t, http.MethodPost, s.URL+"/mcp", body, append(headers, mcpserver.TokenHeader, token)...)
}

//proves:token-first identity: Without a token that XC accepts, a request gets 401 and opens no session
func TestOnlyNamedUsersGetASession(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	s.Tenant.AddUser("disabled", sim.User{Email: "gone@example.com", Disabled: true})
	s.Tenant.AddUser("nameless", sim.User{})
	for token, status := range map[string]int{"": 401, "made-up": 401, sim.ServiceToken: 401, "disabled": 401, "nameless": 403} {
		if got := post(t, s, token, initialize); got.status != status || got.session != "" {
			t.Errorf("%q: %+v, want %d and no session", token, got, status)
		}
	}
	mend := s.Tenant.Inject(sim.Fault{Op: catalog.Whoami, Status: http.StatusForbidden})
	wantIn(t, post(t, s, sim.OtherToken, initialize).body, "identity_unavailable: ")
	mend()
	if got := post(t, s, sim.OtherToken, initialize); got.session == "" {
		t.Errorf("a 403 was remembered: %+v", got)
	}
	if lines := s.Audit("auth_refused"); len(lines) != 6 || strings.Contains(s.Stderr(), "made-up") {
		t.Errorf("want six refusals and no token in:\n%s", s.Stderr())
	}
	s.NoWrites()
}

//proves:session-owner transport: A session belongs to the user who opened it
func TestASessionBelongsToItsUser(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	for _, token := range []string{"first", "rotated"} {
		s.Tenant.AddUser(token, sim.User{UUID: "one-uuid", Email: token + "@example.com"})
	}
	session := post(t, s, "first", initialize).session
	for _, method := range []string{http.MethodPost, http.MethodDelete} {
		if got := do(t, method, s.URL+"/mcp", listWAFs, mcpserver.TokenHeader, sim.OtherToken, "Mcp-Session-Id", session); got.status != http.StatusForbidden {
			t.Errorf("another user's %s: %+v", method, got)
		}
	}
	wantAudit(t, s, "auth_refused", "email", "oncall@example.com", "oncall@example.com")

	wantIn(t, post(t, s, "rotated", listWAFs, "Mcp-Session-Id", session).body, "strict")
	if requests := s.Tenant.Requests(); requests[len(requests)-1].Token != "rotated" {
		t.Error("the request did not go to XC with its own token")
	}
	s.NoWrites()
}

func TestARotatedTokenKeepsItsPlansAndItsQuota(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern), func(s *setup) { s.Rate = "2" })
	for _, token := range []string{"first", "rotated"} {
		s.Tenant.AddUser(token, sim.User{UUID: "one-uuid"})
	}
	first, rotated := s.Connect("first"), s.Connect("rotated")
	rotated.OK("apply_plan", servertest.PlanID(first.OK("plan_set_waf_mode", toBlocking)))
	first.Fail("get_object", getWAF, fault.RateLimited)
	if token := s.Tenant.Writes()[0].Token; token != "rotated" {
		t.Errorf("the write went with token %q", token)
	}
}

//proves:host transport: A foreign `Host` gets 403, which stops DNS rebinding
//proves:origin transport: A foreign `Origin` gets 403
func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	t.Parallel()
	plain := start(t, servertest.Over(servertest.HTTPOlder))
	listed := start(t, servertest.Over(servertest.HTTPOlder), func(s *setup) {
		s.AllowedHosts, s.AllowedOrigins = "127.0.0.1, MCP.example.com, alt.example.com:8443", "https://app.example.com"
	})
	for _, c := range []struct {
		header, value string
		plain, listed bool
	}{
		{"Host", "localhost:8765", true, false},
		{"Host", "[::1]:8765", true, false},
		{"Host", "mcp.example.com", false, true},
		{"Host", "Mcp.Example.com:443", false, true},
		{"Host", "alt.example.com:8443", false, true},
		{"Host", "alt.example.com", false, false},
		{"Host", "localhost.example.net", false, false},
		{"Origin", "http://localhost:6274", true, false},
		{"Origin", "https://app.example.com", false, true},
		{"Origin", "http://app.example.com", false, false},
		{"Origin", "null", false, false},
	} {
		for s, accepted := range map[*servertest.Server]bool{plain: c.plain, listed: c.listed} {
			if got := post(t, s, sim.Token, initialize, c.header, c.value); got.status != map[bool]int{true: 200, false: 403}[accepted] {
				t.Errorf("%s: %s (listed: %v) got %d", c.header, c.value, s == listed, got.status)
			}
		}
	}
}

func TestAFloodOfTokensLocksNobodyOut(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern), func(s *setup) { s.AuthRate, s.IdentityCacheTTL = "5", "0" })
	statuses := map[int]int{}
	for i := range 200 {
		statuses[post(t, s, fmt.Sprint("made-up-", i), initialize).status]++
	}
	if statuses[http.StatusTooManyRequests] < 190 || len(s.Tenant.Requests()) > 15 || len(s.Audit("auth_refused")) > 50 {
		t.Errorf("statuses %v, %d requests to XC, %d audit lines", statuses, len(s.Tenant.Requests()), len(s.Audit("auth_refused")))
	}
	post(t, s, sim.Token, "not JSON")
	wantIn(t, s.Stderr(), `"email":"secops@example.com"`) // the flood hides no user's refusal
	s.OK("get_object", getWAF)                            // its token is checked again, outside the budget
}

func TestAbandonedSessionsPushOutOnlyTheirOwnKind(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	other := s.Connect(sim.OtherToken)
	first := post(t, s, sim.Token, initialize).session
	for i := range 40 {
		post(t, s, sim.Token, initialize)
		if i%10 == 0 {
			s.OK("get_object", getWAF) // a session in use stays
		}
	}
	eventually(t, "the first session to end", func() bool {
		return post(t, s, sim.Token, listWAFs, "Mcp-Session-Id", first).status == http.StatusNotFound
	})
	s.OK("get_object", getWAF)
	other.OK("get_object", getWAF)
}

func TestOversizedAndMalformedBodiesAreRefused(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	post(t, s, sim.Token, initialize+strings.Repeat(" ", 1<<20))
	post(t, s, sim.Token, "not JSON")
	wantAudit(t, s, "auth_refused", "http_status", "413", "400")
	s.OK("get_object", getWAF)
}

func TestProbesNeedNoTokenAndNameNoUser(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern))
	s.OK("get_object", getWAF)
	for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/metrics": `f5xc_mcp_tool_calls_total{code="ok",tool="get_object"} 1`} {
		got := do(t, http.MethodGet, s.URL+path, "", "Host", "192.0.2.10:8765")
		if wantIn(t, got.body, want); got.status != http.StatusOK || strings.Contains(got.body, "secops") {
			t.Errorf("%s: %+v", path, got)
		}
	}
}
