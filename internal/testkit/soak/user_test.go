package soak_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

var userName = regexp.MustCompile(`user-\d+`)

// stormErrors are all that a misbehaving tenant excuses.
var stormErrors = []fault.Code{
	fault.UpstreamRateLimited, fault.UpstreamTimeout, fault.UpstreamUnreachable, fault.ResponseInvalid,
	fault.NotApplied, fault.OutcomeUnknown, fault.PartlyApplied, fault.PlanStale, fault.NoChange,
}

// A user is one person, with their own token, connection and MCP session.
type user struct {
	t           *testing.T
	tenant      *tenant
	name, token string
	transport   http.Transport
	session     *mcp.ClientSession
	// objects is how many the plan in hand changes.
	objects atomic.Uint64

	// calls counts the tools/call requests that the server accepted. confirmed and applied count objects.
	calls, failed, confirmed, applied atomic.Uint64
}

func (u *user) connect(url, protocol string) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "soak"}, &mcp.ClientOptions{ElicitationHandler: u.confirm})
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: u}, DisableStandaloneSSE: true}
	if u.session, err = client.Connect(u.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol}); err != nil {
		return err
	}
	if got := u.session.InitializeResult().ProtocolVersion; got != protocol {
		u.t.Errorf("%s speaks %s, not %s", u.name, got, protocol)
	}
	return nil
}

// RoundTrip sends again what was refused because the tenant failed whoami. Any
// other refusal is a lockout.
func (u *user) RoundTrip(r *http.Request) (*http.Response, error) {
	var message []byte
	if r.Body != nil {
		message, _ = io.ReadAll(r.Body) // it is in memory
	}
	for {
		attempt := r.Clone(r.Context())
		attempt.Header.Set(mcpserver.TokenHeader, u.token)
		attempt.Body = io.NopCloser(bytes.NewReader(message))
		resp, err := u.transport.RoundTrip(attempt)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode < http.StatusBadRequest {
			if gjson.GetBytes(message, "method").Str == "tools/call" {
				u.calls.Add(1)
			}
			return resp, nil
		}
		if refusal := drain(resp); !excused(refusal) {
			u.t.Errorf("%s was locked out: %s, %s", u.name, resp.Status, refusal)
			return resp, nil
		}
	}
}

func excused(text string) bool {
	code, _, _ := strings.Cut(text, ":")
	// The tenant's stalls also hold up the calls that wait their turn to read whole namespaces.
	waitedTooLong := strings.Contains(text, "ran out of time while it waited for others")
	// Now and then, every attempt of one read meets a 503.
	everyAttemptFailed := strings.Contains(text, "XC answered 503")
	return slices.Contains(stormErrors, fault.Code(code)) || waitedTooLong || everyAttemptFailed
}

func drain(resp *http.Response) string {
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // what is cut short matches nothing
	return string(text)
}

func (u *user) confirm(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	u.see(req.Params.Message)
	u.confirmed.Add(u.objects.Load())
	return servertest.Approve(ctx, req.Params), nil
}

func (u *user) call(tool string, args servertest.Args) (text string, ok bool) {
	result, err := u.session.CallTool(u.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		u.t.Errorf("%s, %s: %v", u.name, tool, err)
		return "", false
	}
	text = servertest.Text(result)
	u.see(text)
	if result.IsError {
		u.failed.Add(1)
		if !excused(text) {
			u.t.Errorf("%s, %s: %s", u.name, tool, text)
		}
	}
	return text, !result.IsError
}

// see fails the test if text was meant for someone else.
func (u *user) see(text string) {
	if slices.ContainsFunc(userName.FindAllString(text, -1), func(name string) bool { return name != u.name }) {
		u.t.Errorf("%s was shown: %s", u.name, text)
	}
}
