package servertest

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

// Args are a tool's arguments.
type Args = map[string]any

// A Person answers a confirmation form.
type Person func(ctx context.Context, form *mcp.ElicitParams) *mcp.ElicitResult

var (
	dialogTarget = regexp.MustCompile(`(?m)^Target: (?:\S+ \S+/)?(\S+|\d+ objects)$`)
	dialogHash   = regexp.MustCompile(`SHA-256: ([0-9a-f]{64})$`)
)

// Hash returns the hash that ends a dialog.
func Hash(dialog string) string { return dialogHash.FindStringSubmatch(dialog)[1] }

// Approve is the person who reads the dialog and types what it asks for.
func Approve(_ context.Context, form *mcp.ElicitParams) *mcp.ElicitResult {
	content := map[string]any{"object_name": dialogTarget.FindStringSubmatch(form.Message)[1]}
	if strings.HasPrefix(form.Message, "!!! HIGH RISK !!!") {
		content["hash_prefix"] = Hash(form.Message)[:plan.HashPrefixLength]
	}
	return &mcp.ElicitResult{Action: "accept", Content: content}
}

// A Client is one MCP session.
type Client struct {
	Session *mcp.ClientSession
	// Hangup drops a stdio connection without a word.
	Hangup func()

	t       testing.TB
	mu      sync.Mutex
	person  Person
	dialogs []string
}

// Connect opens another session. Over stdio the token is the server's own. The
// client approves every dialog until it is told otherwise.
func (s *Server) Connect(token string, edits ...func(*mcp.ClientOptions)) *Client {
	s.t.Helper()
	c := &Client{t: s.t, person: Approve}
	options := &mcp.ClientOptions{ElicitationHandler: c.elicit}
	for _, edit := range edits {
		edit(options)
	}
	var transport mcp.Transport
	if s.setup.Pairing.HTTP {
		base := &http.Transport{}
		cleanup(s.t, base.CloseIdleConnections)
		transport = &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: withToken{token, base}}, MaxRetries: -1}
	} else {
		serverIn, clientOut := io.Pipe()
		clientIn, serverOut := io.Pipe()
		s.serve(func(ctx context.Context) error { return s.server.ServeStream(ctx, serverIn, serverOut) })
		transport = &mcp.IOTransport{Reader: clientIn, Writer: clientOut}
		c.Hangup = func() {
			_ = clientOut.Close()
			_ = clientIn.Close()
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "servertest", Version: "test"}, options)
	var err error
	c.Session, err = client.Connect(s.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: s.setup.Pairing.Protocol})
	must(s.t, err)
	cleanup(s.t, func() { _ = c.Session.Close() })
	if got := c.Session.InitializeResult().ProtocolVersion; got != s.setup.Pairing.Protocol {
		s.t.Fatalf("the session speaks %s, not %s", got, s.setup.Pairing.Protocol)
	}
	return c
}

type withToken struct {
	token string
	base  http.RoundTripper
}

func (w withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(mcpserver.TokenHeader, w.token)
	return w.base.RoundTrip(r)
}

// Seat puts another person in front of the client's dialogs.
func (c *Client) Seat(person Person) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.person = person
}

// Dialogs returns the text of every dialog that was shown.
func (c *Client) Dialogs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dialogs
}

func (c *Client) elicit(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	c.mu.Lock()
	person := c.person
	c.dialogs = append(c.dialogs, req.Params.Message)
	c.mu.Unlock()
	return person(ctx, req.Params), nil
}

// Call returns the text of a tool's result, and whether it is a tool error. It
// may be used from any goroutine.
func (c *Client) Call(name string, args any) (text string, isError bool) {
	c.t.Helper()
	result, err := c.Session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		c.t.Errorf("%s: %v", name, err)
		return err.Error(), true
	}
	text = Text(result)
	if len(text) > tool.MaxResultBytes || !result.IsError && (!gjson.Valid(text) || text[0] != '{') {
		c.t.Errorf("%s did not return one JSON object within the limit: %d bytes, %.200s", name, len(text), text)
	}
	return text, result.IsError
}

// Text returns a result's text.
func Text(result *mcp.CallToolResult) string {
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// OK calls a tool that must succeed.
func (c *Client) OK(name string, args any) gjson.Result {
	c.t.Helper()
	text, isError := c.Call(name, args)
	if isError {
		c.t.Fatalf("%s %v: %s", name, args, text)
	}
	return gjson.Parse(text)
}

// Patiently is [Client.Call], made again for as long as the answer is still_working.
func (c *Client) Patiently(name string, args any) (text string, isError bool) {
	c.t.Helper()
	for {
		text, isError = c.Call(name, args)
		if !isError || !strings.HasPrefix(text, string(fault.StillWorking)) {
			return text, isError
		}
	}
}

// Fail calls a tool that must fail with code, and returns the error's text.
func (c *Client) Fail(name string, args any, code fault.Code) string {
	c.t.Helper()
	text, isError := c.Call(name, args)
	if !isError || !strings.HasPrefix(text, string(code)+": ") || !strings.Contains(text, "; ") {
		c.t.Fatalf("%s %v: got %.600s\nwant %s: what happened; what to do", name, args, text, code)
	}
	return text
}

// PlanID returns the arguments of apply_plan and plan_revert for a plan.
func PlanID(planned gjson.Result) Args { return Args{"plan_id": planned.Get("plan_id").Str} }

// Change makes a plan, applies it, and returns the plan.
func (c *Client) Change(name string, args any) gjson.Result {
	c.t.Helper()
	planned := c.OK(name, args)
	c.OK(tools.ApplyPlan, PlanID(planned))
	return planned
}
