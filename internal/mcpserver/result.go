package mcpserver

import "github.com/modelcontextprotocol/go-sdk/mcp"

// A textResult is an [mcp.CallToolResult] that holds one text. The SDK's own types marshal
// themselves at each level, and encoding/json then checks all of the text again each time,
// which costs more than making most results does.
type textResult struct {
	mcp.ResultBase
	Content    []textContent `json:"content"`
	IsError    bool          `json:"isError,omitempty"`
	ResultType string        `json:"resultType,omitempty"`
}

type textContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// forTheWire returns a tool's answer as a [textResult], and any other result as it is.
func forTheWire(req mcp.Request, result mcp.Result) mcp.Result {
	answer, ok := result.(*mcp.CallToolResult)
	if !ok || answer == nil || len(answer.Content) != 1 || answer.Meta != nil || answer.StructuredContent != nil {
		return result
	}
	content, ok := answer.Content[0].(*mcp.TextContent)
	if !ok {
		return result
	}
	wire := &textResult{Content: []textContent{{"text", content.Text}}, IsError: answer.IsError}
	if req.(*mcp.CallToolRequest).ProtocolVersion() >= modernProtocol {
		wire.ResultType = "complete"
	}
	return wire
}
