package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The two eras of the protocol confirm differently, and only the older one has sessions.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// Endpoint is one way to reach a server.
type Endpoint struct {
	url       string
	transport http.RoundTripper
}

// Status returns the status of a GET.
func Status(t *testing.T, client *http.Client, url string) (int, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	Check(t, err)
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// Answers reports an error unless a GET of path, without a token, has this status.
func (e Endpoint) Answers(t *testing.T, path string, want int) error {
	t.Helper()
	got, err := Status(t, &http.Client{Transport: e.transport}, e.url+path)
	if err == nil && got != want {
		err = fmt.Errorf("GET %s: status %d, want %d", path, got, want)
	}
	return err
}

// Await waits until the server behind the endpoint asks for a token.
func (e Endpoint) Await(t *testing.T) {
	t.Helper()
	Eventually(t, func() error { return e.Answers(t, "/mcp", http.StatusUnauthorized) })
}

// Client is an MCP client whose user confirms every change to the firewall prod/api-waf.
type Client struct{ *mcp.ClientSession }

// Connect waits for the server and connects to it.
func (e Endpoint) Connect(t *testing.T, protocol string) Client {
	t.Helper()
	e.Await(t)
	return connect(t, protocol, &mcp.StreamableClientTransport{Endpoint: e.url + "/mcp", HTTPClient: &http.Client{Transport: withToken{e.transport}}})
}

// Launch starts a server as a desktop client does, and connects to it over stdio.
func Launch(t *testing.T, server *exec.Cmd) Client {
	t.Helper()
	server.Stderr = t.Output()
	return connect(t, Modern, &mcp.CommandTransport{Command: server})
}

func connect(t *testing.T, protocol string, transport mcp.Transport) Client {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "deploy-test", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: confirm})
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	Check(t, err)
	t.Cleanup(func() { _ = session.Close() }) // The test may have ended the server.
	if got := session.InitializeResult().ProtocolVersion; got != protocol {
		t.Fatalf("the server speaks protocol %s, want %s", got, protocol)
	}
	return Client{session}
}

type withToken struct{ next http.RoundTripper }

func (w withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("X-F5XC-API-Token", Token)
	return w.next.RoundTrip(request)
}

var sha256Hex = regexp.MustCompile(`\b[0-9a-f]{64}\b`)

func confirm(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	hash := sha256Hex.FindString(request.Params.Message)
	if hash == "" {
		return nil, fmt.Errorf("the confirmation shows no hash:\n%s", request.Params.Message)
	}
	answer := map[string]any{"object_name": "api-waf"}
	if strings.Contains(request.Params.Message, "HIGH RISK") {
		answer["hash_prefix"] = hash[:8]
	}
	return &mcp.ElicitResult{Action: "accept", Content: answer}, nil
}

// Call returns a tool's text, or its refusal as an error.
func (c Client) Call(t *testing.T, tool string, arguments map[string]any) (string, error) {
	t.Helper()
	result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	Check(t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}

// Plan is a plan's id.
type Plan string

// PlanBlocking plans to switch the firewall to blocking.
func (c Client) PlanBlocking(t *testing.T) Plan {
	t.Helper()
	return c.plan(t, "plan_set_waf_mode", Blocking())
}

// Blocking returns the arguments with which plan_set_waf_mode switches the firewall to blocking.
func Blocking() map[string]any {
	return map[string]any{"namespace": "prod", "name": "api-waf", "mode": "blocking"}
}

// PlanRevert plans to undo an applied plan.
func (c Client) PlanRevert(t *testing.T, applied Plan) Plan {
	t.Helper()
	return c.plan(t, "plan_revert", map[string]any{"plan_id": applied})
}

func (c Client) plan(t *testing.T, tool string, arguments map[string]any) Plan {
	t.Helper()
	text, err := c.Call(t, tool, arguments)
	Check(t, err)
	return Decode[struct {
		ID Plan `json:"plan_id"`
	}](t, text).ID
}

// Apply confirms and applies a plan.
func (c Client) Apply(t *testing.T, plan Plan) error {
	t.Helper()
	_, err := c.Call(t, "apply_plan", map[string]any{"plan_id": plan})
	return err
}

// WantRefusal ends the test unless err is a tool's refusal with this code.
func WantRefusal(t *testing.T, err error, code string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), code+":") {
		t.Fatalf("got %v, want %s", err, code)
	}
}
