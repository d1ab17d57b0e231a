package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

const (
	// modernProtocol is the first version in which a server asks by returning its
	// question, and the client calls again with the answer.
	modernProtocol = "2026-07-28"
	// lastOlderProtocol is the newest that begins with initialize.
	lastOlderProtocol = "2025-11-25"

	questionKey = "confirm"
	nameField   = "object_name"
	hashField   = "hash_prefix"
)

// confirmation says how the person behind a call of apply_plan is reached.
func confirmation(req *mcp.CallToolRequest) (c service.Confirmation) {
	if req.Params.Name != tools.ApplyPlan {
		return c
	}
	client := req.ClientCapabilities()
	c.CanAsk = canShowForms(client)
	c.CanOpen = client != nil && client.Elicitation != nil && client.Elicitation.URL != nil
	if req.Params.RequestState != "" || len(req.Params.InputResponses) > 0 {
		reply, _ := req.Params.InputResponses[questionKey].(*mcp.ElicitResult)
		c.Answer = new(answerOf(req.Params.RequestState, reply))
	}
	handshake := req.Session.InitializeParams()
	if handshake != nil && handshake.ProtocolVersion < modernProtocol {
		c.Ask = func(ctx context.Context, q *service.Question) plan.Answer { return elicit(ctx, req, q) }
	}
	return c
}

// canShowForms reports whether a client can show a form. In MCP, one that declares elicitation
// and names no mode can.
func canShowForms(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// form puts a question as MCP asks it: as a link to the approval page, or as fields to type into.
func form(q *service.Question) *mcp.ElicitParams {
	if q.Link != "" {
		return &mcp.ElicitParams{Mode: "url", Message: q.Dialog, URL: q.Link}
	}
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	ask := func(field, title, description string) {
		schema.Properties[field] = &jsonschema.Schema{Type: "string", Title: title, Description: description}
		schema.Required = append(schema.Required, field)
	}
	ask(nameField, "Object name", fmt.Sprintf("Type %s to apply exactly this change", q.ObjectName))
	if q.HighRisk {
		ask(hashField, "Hash prefix", fmt.Sprintf("Type the first %d characters of the SHA-256 on the last line", plan.HashPrefixLength))
	}
	schema.PropertyOrder = schema.Required
	return &mcp.ElicitParams{Mode: "form", Message: q.Dialog, RequestedSchema: schema}
}

// elicit puts the question to an older client. The SDK could do it, but would wait
// for ever, and a question that is never answered would not be audited.
func elicit(ctx context.Context, req *mcp.CallToolRequest, q *service.Question) plan.Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(arrivalOf(req).listening, cancel)
	defer stopWatching()
	// Sending the question does not heed ctx, and blocks if the client reads nothing.
	answered := make(chan plan.Answer, 1)
	go func() {
		question := form(q)
		if q.Link != "" {
			question.ElicitationID = rand.Text() // only the older protocol has one
		}
		reply, err := req.Session.Elicit(ctx, question)
		refusal, ok := errors.AsType[*jsonrpc.Error](err)
		if ok && refusal.Code == jsonrpc.CodeMethodNotFound {
			answered <- plan.Answer{Nonce: q.Challenge, Action: string(plan.UnsupportedClient)}
		} else if err == nil || ctx.Err() == nil {
			answered <- answerOf(q.Challenge, reply)
		}
	}()
	select {
	case answer := <-answered:
		return answer
	case <-ctx.Done():
		return plan.Answer{Nonce: q.Challenge}
	}
}

// answerOf reads a reply, which may be missing or have fields of the wrong type.
func answerOf(nonce string, reply *mcp.ElicitResult) plan.Answer {
	if reply == nil {
		return plan.Answer{Nonce: nonce, Action: "malformed"}
	}
	name, _ := reply.Content[nameField].(string)
	hash, _ := reply.Content[hashField].(string)
	return plan.Answer{Nonce: nonce, Action: reply.Action, ObjectName: name, HashPrefix: hash}
}
