package mcpserver

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
)

const callMethod = "tools/call"

// An arrival is what a transport knows about the messages that it hands to the SDK, such as
// who sent them. It is attached to the messages, and not to a context: in an HTTP session,
// a handler's context belongs to the request that opened the session.
type arrival struct {
	caller service.Caller
	// network is OpenTelemetry's word for the transport.
	network string
	// listening ends when the client can no longer answer a confirmation dialog.
	listening context.Context
	// calls counts the tool calls that reached the service. The SDK turns a malformed one away
	// without telling us.
	calls atomic.Int32
}

const arrivalKey = "arrival"

// tokenInfo wraps a in the one thing that the SDK passes on to handlers. The user's
// key binds a session to the user who opened it.
func (a *arrival) tokenInfo() *auth.TokenInfo {
	//guard:session-owner UserID: a.caller.User().Key() => UserID: "anyone"
	return &auth.TokenInfo{UserID: a.caller.User().Key(), Extra: map[string]any{arrivalKey: a}}
}

// arrivalOf returns the arrival of a request. Both transports attach one. If it is missing, this
// panics, so that no call runs without a known caller.
func arrivalOf(req *mcp.CallToolRequest) *arrival {
	return req.Extra.TokenInfo.Extra[arrivalKey].(*arrival)
}

func (a *arrival) request(tool string) service.Request {
	return service.Request{Caller: a.caller, Tool: tool, Attributes: []attribute.KeyValue{
		attribute.String("mcp.method.name", callMethod), attribute.String("network.transport", a.network),
	}}
}

// call puts one tools/call into the service's terms, and its result into MCP's.
func (s *Server) call(ctx context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
	from := arrivalOf(req)
	from.calls.Add(1)
	request := from.request(req.Params.Name)
	request.Arguments = req.Params.Arguments
	request.Confirmation = confirmation(req)
	request.Attributes = append(request.Attributes, attribute.String("mcp.protocol.version", req.ProtocolVersion()))
	parent, _ := req.Params.Meta["traceparent"].(string)
	request.Traceparent = cmp.Or(parent, req.Extra.Header.Get("Traceparent"))
	if client := req.ClientInfo(); client != nil {
		request.Client = strings.TrimSpace(client.Name + " " + client.Version)
	}

	ctx, finish := withProgress(ctx, req)
	defer finish()
	result, err := s.service.Call(ctx, request)
	switch {
	case err != nil:
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
	case result.Question != nil:
		return &mcp.CallToolResult{RequestState: result.Question.Challenge, InputRequests: mcp.InputRequestMap{questionKey: form(result.Question)}}
	default:
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(result.JSON)}}}
	}
}
