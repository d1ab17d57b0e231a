package mcpserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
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

// applyPlan asks the person to confirm a plan, or acts on their answer.
func (s *Server) applyPlan(ctx context.Context, c *call) (any, error) {
	p, err := s.planOf(ctx, c)
	if err != nil {
		return nil, err
	}
	if answer, ok := answerIn(c.req.Params); ok {
		return s.changes.Apply(ctx, c.Caller, p, func(context.Context) plan.Answer { return answer })
	}
	reads, cancel := s.withDeadline(ctx)
	defer cancel()
	//guard:capability canShowForms(c.req.ClientCapabilities()) => true
	dialog, err := s.changes.Dialog(reads, c.Caller, p, canShowForms(c.req.ClientCapabilities()))
	if err != nil {
		return nil, err
	}
	q := question{p, dialog}
	if opened := c.req.Session.InitializeParams(); opened == nil || opened.ProtocolVersion >= modernProtocol {
		return q, nil
	}
	return s.changes.Apply(ctx, c.Caller, p, func(ctx context.Context) plan.Answer { return s.elicit(ctx, c.req.Session, q) })
}

func (s *Server) planOf(ctx context.Context, c *call) (*plan.Plan, error) {
	in, err := tool.Decode[tools.PlanArgs](c.req.Params.Arguments)
	if err != nil {
		return nil, err
	}
	if plan.ValidID(string(in.PlanID)) {
		c.Line.PlanID = string(in.PlanID)
	}
	p, err := s.changes.Plan(ctx, c.Caller, string(in.PlanID))
	if err == nil {
		c.env.Target = p.Target
	}
	return p, err
}

// answersQuestion reports whether the call is the second round of a confirmation,
// which is free: a person's answer must not be lost to a quota.
func (s *Server) answersQuestion(ctx context.Context, c *call) bool {
	answer, ok := answerIn(c.req.Params)
	if !ok || c.tool.Name != tools.ApplyPlan {
		return false
	}
	p, err := s.planOf(ctx, c)
	return err == nil && p.Asked(answer)
}

func canShowForms(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// A question is a plan's confirmation form.
type question struct {
	plan   *plan.Plan
	dialog string
}

func (q question) form() *mcp.ElicitParams {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	ask := func(field, title, description string) {
		schema.Properties[field] = &jsonschema.Schema{Type: "string", Title: title, Description: description}
		schema.Required = append(schema.Required, field)
	}
	ask(nameField, "Object name", fmt.Sprintf("Type %s to apply exactly this change", q.plan.Target.Name))
	if q.plan.HighRisk() {
		ask(hashField, "Hash prefix", fmt.Sprintf("Type the first %d characters of the SHA-256 on the last line", plan.HashPrefixLength))
	}
	schema.PropertyOrder = schema.Required
	return &mcp.ElicitParams{Mode: "form", Message: q.dialog, RequestedSchema: schema}
}

// result puts the question to a modern client.
func (q question) result() *mcp.CallToolResult {
	return &mcp.CallToolResult{RequestState: q.plan.Challenge(), InputRequests: mcp.InputRequestMap{questionKey: q.form()}}
}

// elicit puts the question to an older client, and waits no longer than the plan
// lives. The SDK could do it, but would wait for ever and tell nobody of silence.
func (s *Server) elicit(ctx context.Context, session *mcp.ServerSession, q question) plan.Answer {
	ctx, cancel := context.WithDeadline(ctx, q.plan.Expires)
	defer cancel()
	defer context.AfterFunc(s.calls.dialogs, cancel)()
	reply, err := session.Elicit(ctx, q.form())
	if err != nil && ctx.Err() != nil {
		return plan.Answer{Nonce: q.plan.Challenge()}
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
		return plan.Answer{Nonce: q.plan.Challenge(), Action: string(plan.UnsupportedClient)}
	}
	return answerOf(q.plan.Challenge(), reply)
}

// answerIn returns the answer that a call carries, solicited or not.
func answerIn(params *mcp.CallToolParamsRaw) (plan.Answer, bool) {
	reply, _ := params.InputResponses[questionKey].(*mcp.ElicitResult)
	return answerOf(params.RequestState, reply), params.RequestState != "" || len(params.InputResponses) > 0
}

// answerOf trusts neither the presence of a reply nor the types in it.
func answerOf(nonce string, reply *mcp.ElicitResult) plan.Answer {
	if reply == nil {
		return plan.Answer{Nonce: nonce, Action: "malformed"}
	}
	name, _ := reply.Content[nameField].(string)
	hash, _ := reply.Content[hashField].(string)
	return plan.Answer{Nonce: nonce, Action: reply.Action, ObjectName: name, HashPrefix: hash}
}
