package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// toolName is what the audit trail may repeat of a name that is not registered.
var toolName = regexp.MustCompile(`^[a-z_]{1,64}$`)

// A call is one tools/call on its way through the pipeline.
type call struct {
	change.Caller
	req   *mcp.CallToolRequest
	tool  tool.Tool
	token secret.Token
	env   tool.Call
}

// call is the pipeline: identity, quota, the tool, sanitising, and then the audit
// line, which refusals and panics reach too.
func (s *Server) call(ctx context.Context, req *mcp.CallToolRequest, t tool.Tool) *mcp.CallToolResult {
	defer s.calls.enter(ctx)()
	started := time.Now()
	ctx, span := s.startSpan(ctx, req, t)
	c := &call{req: req, tool: t, env: tool.Call{View: new(tenant.View)}}
	c.Line = audit.Line{RequestID: strings.ToLower(rand.Text()), Tool: cmp.Or(toolName.FindString(req.Params.Name), t.Name)}
	if traced := span.SpanContext(); traced.HasTraceID() {
		c.Line.TraceID = traced.TraceID().String()
	}

	result, err := s.answer(ctx, c)
	err = s.record(c, result, err, time.Since(started))
	telemetry.End(span, err)
	if err != nil {
		return s.refusal(c, err)
	}
	return result
}

func (s *Server) answer(ctx context.Context, c *call) (_ *mcp.CallToolResult, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = panicked(p)
		}
	}()
	if err := s.identify(ctx, c); err != nil {
		return nil, err
	}
	if !s.answersQuestion(ctx, c) {
		if err := s.quota.Admit(ctx, c.User.Key(), c.tool.Name, c.req.Params.Arguments); err != nil {
			return nil, err
		}
	}
	value, err := s.run(ctx, c)
	if fault.Is(err, fault.Unauthenticated) {
		s.users.Doubt(c.token)
	}
	if err != nil {
		return nil, err
	}
	if q, ok := value.(question); ok {
		return q.result(), nil
	}
	text, err := tool.Encode(value, c.env.Incomplete(), s.options.Simulated)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
}

// identify takes the caller from this very request: in an older-protocol session,
// ctx still belongs to the request that opened it.
func (s *Server) identify(ctx context.Context, c *call) (err error) {
	if extra := c.req.Extra; extra != nil {
		c.token, c.User = secret.New(extra.Header.Get(TokenHeader)), userOf(extra)
	} else {
		c.token = s.config.Token
		c.User, err = s.users.Resolve(ctx, c.token)
	}
	c.XC = s.xc.Reader(c.token)
	c.Line = attributed(c.Line, c.User)
	return err
}

func attributed(line audit.Line, user identity.User) audit.Line {
	line.User, line.Email, line.UserUUID = cmp.Or(user.Name, user.Label()), user.Email, user.UUID
	return line
}

func (s *Server) run(ctx context.Context, c *call) (any, error) {
	if holds(c.req.Params.Arguments, c.token) {
		return nil, fault.Invalid("the arguments hold your API token").Then("leave it out, and replace it: the model has seen it")
	}
	if c.tool.Name == tools.ApplyPlan {
		return s.applyPlan(ctx, c)
	}
	ctx, cancel := s.withDeadline(ctx)
	defer cancel()
	c.env = tool.Call{
		View: &tenant.View{XC: c.XC, Now: time.Now().UTC(), Limits: s.config.Limits},
		User: c.User, Record: s.store.Record, Topics: s.config.Topics, Tools: s.options.Tools,
	}
	if c.tool.Read != nil {
		return c.tool.Read(ctx, &c.env, c.req.Params.Arguments)
	}
	proposal, err := s.changes.Propose(ctx, c.Caller, func(ctx context.Context) (plan.Draft, error) {
		return c.tool.Plan(ctx, &c.env, c.req.Params.Arguments)
	})
	if err == nil {
		c.Line.PlanID, c.env.Target = proposal.PlanID, proposal.Ref
	}
	return proposal, err
}

// holds reports whether the token is in an argument, from where it would go on to
// errors, plans and the audit trail.
func holds(arguments []byte, token secret.Token) bool {
	const shortest = 16 // anything shorter could be there by chance
	var tree any
	if bytes.ContainsRune(arguments, '\\') && json.Unmarshal(arguments, &tree) == nil {
		arguments = object.Encode(tree) // without needless escapes
	}
	return len(token.Reveal()) >= shortest && bytes.Contains(arguments, []byte(token.Reveal()))
}

// withDeadline bounds a call's reads. By default that is 50 s, so that what was
// read is returned before the usual client gives up, at 60.
func (s *Server) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout*5/2)
	forget := context.AfterFunc(s.calls.reads, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

// record audits and counts a call that ended with err, and returns the error that
// the caller gets: a call that cannot be audited fails.
func (s *Server) record(c *call, result *mcp.CallToolResult, err error, took time.Duration) error {
	line := c.Line
	line.Event, line.Ref, line.Status, line.DurationMS = audit.ToolCall, c.env.Target, "ok", took.Milliseconds()
	asking := err == nil && result.InputRequests != nil
	if asking {
		line.Status = "input_required"
	} else if err != nil {
		line.Status, line.ErrorCode = "error", fault.From(err).Code
	}
	if auditErr := s.audit.Write(line); auditErr != nil && line.ErrorCode != fault.AuditUnavailable {
		if c.tool.Name == tools.ApplyPlan && !asking {
			auditErr = change.Unaudited(auditErr, err)
		}
		err, line.ErrorCode = auditErr, fault.AuditUnavailable
	}
	s.metrics.Call(c.tool.Name, line.ErrorCode, took)
	return err
}

// refusal shows the model the error, and the operator its cause.
func (s *Server) refusal(c *call, err error) *mcp.CallToolResult {
	failure := fault.From(err)
	if failure.Cause != nil {
		const maxCause = 8000
		log := s.log.Warn
		if failure.Code == fault.NotFound {
			log = s.log.Debug
		}
		log("a call failed", "request_id", c.Line.RequestID, "tool", c.tool.Name, "code", failure.Code, "cause", sanitize.Text(failure.Cause.Error(), maxCause))
	}
	text := sanitize.Text(failure.Error(), sanitize.MaxText)
	if s.options.Simulated {
		text += " (simulated tenant)"
	}
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (s *Server) startSpan(ctx context.Context, req *mcp.CallToolRequest, t tool.Tool) (context.Context, trace.Span) {
	parent, _ := req.Params.Meta["traceparent"].(string)
	transport := "pipe"
	if req.Extra != nil {
		parent, transport = cmp.Or(parent, req.Extra.Header.Get("Traceparent")), "tcp"
	}
	return s.tracer.Start(telemetry.Continue(ctx, parent), "tools/call "+t.Name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
		attribute.String("mcp.method.name", "tools/call"),
		attribute.String("mcp.protocol.version", req.ProtocolVersion()),
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", t.Name),
		attribute.String("network.transport", transport),
	))
}

func panicked(p any) error { return fmt.Errorf("panic: %v\n%s", p, debug.Stack()) }

// unknownTool stands for any name that is not registered, so that a caller cannot
// make up labels for spans and metrics.
var unknownTool = tool.Tool{Name: "unknown", Read: func(context.Context, *tool.Call, json.RawMessage) (any, error) {
	return nil, fault.Invalid("there is no such tool")
}}
