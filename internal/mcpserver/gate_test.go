package mcpserver_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

//proves:address-header identity: A header names the caller's address only if the operator says that it does
func TestWrongTokensSpendTheBudgetOfTheirAddress(t *testing.T) {
	t.Parallel()
	for header, c := range map[string]struct {
		newcomer int
		address  string
	}{
		"":                {http.StatusTooManyRequests, "127.0.0.1"},
		"X-Forwarded-For": {http.StatusOK, "192.0.2.1"},
	} {
		s := start(t, servertest.Over(servertest.HTTPOlder), func(s *setup) { s.AddressHeader, s.AuthRate = header, "1" })
		for i := range 35 {
			post(t, s, fmt.Sprint("made-up-", i), initialize, "X-Forwarded-For", fmt.Sprintf("198.51.100.%d, 192.0.2.1", i))
		}
		if got := post(t, s, sim.OtherToken, initialize, "X-Forwarded-For", "192.0.2.2"); got.status != c.newcomer {
			t.Errorf("trusting %q, a newcomer got %+v", header, got)
		}
		if got := s.Audit("auth_refused")[1]; got.Get("client_address").Str != c.address || got.Get("refusal").Str != "sender_budget" {
			t.Errorf("trusting %q, the trail has %s", header, got)
		}
	}
}

func TestTheTrailTellsRefusalsApart(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	post(t, s, "", initialize)
	post(t, s, "made-up", initialize)
	wantIn(t, post(t, s, "${F5XC_API_TOKEN}", initialize).body, "not expanded")
	post(t, s, sim.ServiceToken, initialize)
	post(t, s, sim.Token, initialize, "Origin", "https://elsewhere.example")
	wantAudit(t, s, "auth_refused", "refusal", "token_missing", "token_refused", "token_malformed", "service_credential", "foreign_origin")
}

func TestEveryRefusalIsCountedByTheTimeOfAStop(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	for range 60 {
		post(t, s, "", initialize)
	}
	s.Stop()
	counted := int64(0)
	for _, line := range s.Audit("auth_refused") {
		counted += 1 + line.Get("suppressed").Int()
	}
	if all := s.Audit(""); counted != 60 || all[len(all)-1].Get("event").Str != "server_stopped" {
		t.Errorf("%d refusals are counted in:\n%s", counted, s.Stderr())
	}
}

func TestXCsWaitIsPassedOn(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	s.Tenant.Inject(sim.Fault{Op: catalog.Whoami, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"120"}}})
	if got := post(t, s, sim.OtherToken, initialize); got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") != "120" {
		t.Errorf("got %+v", got)
	}
}

func TestABrowserOnAnAllowedOriginIsServed(t *testing.T) {
	t.Parallel()
	const page = "https://app.example.com"
	s := start(t, servertest.Over(servertest.HTTPOlder), func(s *setup) { s.AllowedOrigins = page })
	preflight := func(origin string) reply {
		return do(t, http.MethodOptions, s.URL+"/mcp", "", "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", mcpserver.TokenHeader)
	}
	asked := preflight(page)
	if asked.status != http.StatusNoContent || asked.header.Get("Access-Control-Allow-Headers") != "*, Authorization" {
		t.Errorf("the preflight got %+v", asked)
	}
	opened := post(t, s, sim.Token, initialize, "Origin", page, "Sec-Fetch-Site", "cross-site")
	if wantIn(t, opened.header.Get("Access-Control-Expose-Headers"), "Mcp-Session-Id"); opened.session == "" {
		t.Errorf("the request got %+v", opened)
	}
	for _, got := range []reply{asked, opened, post(t, s, "", initialize, "Origin", page)} {
		if got.header.Get("Access-Control-Allow-Origin") != page {
			t.Errorf("the page cannot read %+v", got)
		}
	}
	if got := preflight("https://elsewhere.example"); got.status != http.StatusForbidden || got.header.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("another origin got %+v", got)
	}
}

func TestAnUnreadableCallOverHTTPIsAnsweredAndAudited(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPOlder))
	const malformed = `{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"apply_plan","_meta":5}}`
	session := post(t, s, sim.Token, "\ufeff"+strings.Replace(initialize, "2025-11-25", "2025-03-26", 1)).session
	wantIn(t, post(t, s, sim.Token, listWAFs).body, `"error"`) // before initialize
	wantIn(t, post(t, s, sim.Token, malformed, "Mcp-Session-Id", session).body, `"error"`)
	wantIn(t, post(t, s, sim.Token, "["+notice+","+malformed+","+listWAFs+"]", "Mcp-Session-Id", session).body, `"error"`, "strict")
	wantAudit(t, s, "tool_call", "tool", "list_objects", "apply_plan", "list_objects", "unknown")
	wantAudit(t, s, "tool_call", "status", "error", "error", "ok", "error")
}

func TestAStalledClientCannotHoldUpAStop(t *testing.T) {
	s := start(t, servertest.Over(servertest.HTTPModern))
	conn := hold(t, s, fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\n%s: %s\r\nExpect: 100-continue\r\nContent-Length: 99\r\n\r\n", mcpserver.TokenHeader, sim.Token))
	if _, err := conn.Read(make([]byte, 1)); err != nil { // the server now waits for the body
		t.Fatal(err)
	}
	started := time.Now()
	if s.Stop(); time.Since(started) > 20*time.Second {
		t.Errorf("the stop took %v", time.Since(started))
	}
	wantAudit(t, s, "", "event", "server_started", "auth_refused", "server_stopped")
}
