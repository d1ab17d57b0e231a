package mcpserver

import (
	"context"
	"encoding/json"
	"runtime/debug"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// register builds the one MCP server that all sessions share.
func (s *Server) register() {
	enabled := s.service.Tools()
	instructions := tools.Instructions(enabled)
	if s.service.Simulated() {
		instructions = "This tenant is SIMULATED, for trying the server out. " + instructions
	}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: tracing.Service, Title: "F5 XC WAAP", Version: s.service.Version()}, &mcp.ServerOptions{
		Instructions: instructions,
		// The lists never change, so no client needs to hold a stream open.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}},
	})
	s.mcp.AddReceivingMiddleware(s.receive)
	for _, t := range enabled {
		s.mcp.AddTool(describe(t), func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return s.call(ctx, req), nil
		})
	}
	for _, prompt := range tools.Prompts() {
		if prompt.Usable(enabled) {
			s.addPrompt(prompt)
		}
	}
}

func describe(t tool.Tool) *mcp.Tool {
	// Planning changes nothing at XC. All that a tool can reach is the one tenant.
	annotations := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: t.Read != nil, OpenWorldHint: new(false)}
	if t.Name == tools.ApplyPlan {
		annotations.ReadOnlyHint = false
		annotations.DestructiveHint = new(true)
	}
	// The schema is encoded once, here. The SDK marshals it in every call, to look for header annotations.
	schema := json.RawMessage(object.Encode(t.Schema()))
	return &mcp.Tool{Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: schema, Annotations: annotations}
}

func (s *Server) addPrompt(p tools.Prompt) {
	s.mcp.AddPrompt(&mcp.Prompt{
		Name: p.Name, Title: p.Title, Description: p.Description,
		Arguments: []*mcp.PromptArgument{{Name: p.Argument, Description: p.ArgumentHelp, Required: p.Required}},
	}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		argument := req.Params.Arguments[p.Argument]
		if p.Required && strings.TrimSpace(argument) == "" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: p.Argument + " is required"}
		}
		message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: p.Text(argument, s.service.Tools())}}
		return &mcp.GetPromptResult{Description: p.Description, Messages: []*mcp.PromptMessage{message}}, nil
	})
}

// receive sees every request before the SDK dispatches it.
func (s *Server) receive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if p := recover(); p != nil {
				s.log.Error("a request failed", "method", method, "panic", p, "stack", string(debug.Stack()))
				result = nil
				err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error"}
			}
		}()
		releaseSession := s.sessions.use(req)
		defer releaseSession()
		hello, ok := req.GetParams().(*mcp.InitializeParams)
		if ok && hello != nil {
			// If initialize asks for a newer version, the SDK answers with an older one, but then
			// behaves as in the newer. Lowering the version that was asked for prevents that.
			hello.ProtocolVersion = min(hello.ProtocolVersion, lastOlderProtocol)
		}
		call, isCall := req.(*mcp.CallToolRequest)
		if isCall && !tool.Among(s.service.Tools(), call.Params.Name) {
			// The tool is unknown. This call only audits the attempt: the reply is the protocol
			// error that MCP requires, which next gives.
			s.call(ctx, call)
		}
		return next(ctx, method, req)
	}
}
