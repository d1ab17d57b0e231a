package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Request is one call of a tool. A front end that shows progress passes a context
// from progress.Listen.
type Request struct {
	Caller    Caller
	Tool      string
	Arguments json.RawMessage
	// Whole asks for all of the result, and not only as much as an assistant is given.
	Whole bool
	// Confirmation is how apply_plan reaches the person.
	Confirmation Confirmation

	// Client is what the calling program says that it is, for the audit trail.
	Client string
	// Traceparent is the caller's span, and Attributes are what the front end adds to the call's span.
	Traceparent string
	Attributes  []attribute.KeyValue
}

// A Result has either JSON or a Question.
type Result struct {
	// JSON is the tool's answer, masked: one object, which decodes into the type
	// that the tool returns.
	JSON json.RawMessage
	// Question is for the person. Their answer comes with the next call.
	Question *Question
}

// A call is a request on its way through the pipeline.
type call struct {
	Request
	tool tool.Tool
	// author is the caller as the change engine knows them. Each audit line of the call starts as a copy of its Line.
	author change.Caller
	// env is what the tool's handler gets.
	env     *tool.Call
	started time.Time
	// overQuota is set if a quota refused the call.
	overQuota bool
	// failedCheck is set if its result is a [verdict] that failed.
	failedCheck bool
}

// A verdict is the result of a command that checks something. Its call is audited as
// failed unless it passed, though the caller gets the result either way.
type verdict interface{ passed() bool }

func (c *call) appliesPlan() bool { return c.tool.Name == tools.ApplyPlan && c.tool.Writes() }

// Call runs a tool. Its error is a [*Failure].
func (s *Service) Call(ctx context.Context, req Request) (Result, error) {
	return s.call(ctx, &call{Request: req, tool: s.findTool(req.Tool)})
}

// Reject audits a call that its front end could not read, and counts it against the quota.
func (s *Service) Reject(ctx context.Context, req Request) {
	unreadable := refusingTool(s.findTool(req.Tool).Name, "the request is malformed, too long, or came before its session began")
	_, _ = s.call(ctx, &call{Request: req, tool: unreadable}) // the front end has an error of its own to give
}

// findTool returns the tool with a name. All unknown tools share one name, so that a caller
// cannot make up labels for spans and metrics.
func (s *Service) findTool(name string) tool.Tool {
	i := slices.IndexFunc(s.tools, func(t tool.Tool) bool { return t.Name == name })
	if i >= 0 {
		return s.tools[i]
	}
	return refusingTool("unknown", "there is no such tool")
}

// refusingTool returns a tool that refuses every call.
func refusingTool(name, why string) tool.Tool {
	return tool.Tool{Name: name, Read: func(context.Context, *tool.Call, json.RawMessage) (any, error) {
		return nil, fault.Invalid("%s", why).Then("see the list of tools")
	}}
}

// call is the pipeline. Every call is authenticated, checked against its quota, run,
// masked and audited, in that order. Refusals and panics are audited too.
func (s *Service) call(ctx context.Context, c *call) (Result, error) {
	ctx, leave := s.calls.enter(ctx)
	defer leave()
	c.started = time.Now()
	ctx, span := s.tracer.Start(tracing.Continue(ctx, c.Traceparent), "tools/call "+c.tool.Name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(c.Attributes...), trace.WithAttributes(
			attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", c.tool.Name),
		))
	c.env = &tool.Call{View: new(tenant.View)}
	c.author.Line = sharedLine(c, span)

	result, err := s.admitAndRun(ctx, c)
	err = s.auditCall(c, result, err)
	tracing.End(span, err)
	if err != nil {
		return Result{}, s.failure(c, err)
	}
	return result, nil
}

// admitAndRun identifies the caller, and then joins the call's job if it has one. Otherwise
// it checks the quota, and starts the work.
func (s *Service) admitAndRun(ctx context.Context, c *call) (_ Result, err error) {
	defer recoverAsError(&err)
	if err := s.identify(ctx, c); err != nil {
		return Result{}, err
	}
	running := s.jobs.find(keyOf(c))
	if running != nil && !c.Whole {
		c.author.Line.Joins = running.requestID
		return s.await(ctx, c, running)
	}
	if !s.answersQuestion(ctx, c) {
		user := c.author.User.Key()
		defer func() {
			if worthRetrying(err) {
				s.quota.Forgive(user, c.tool.Name, c.Arguments)
			}
		}()
		if err := s.quota.Admit(ctx, user, c.tool.Name, c.Arguments); err != nil {
			c.overQuota = true
			return Result{}, err
		}
	}
	if c.Whole { // a command line has no timeout, so it needs no background job
		return s.execute(ctx, c)
	}
	return s.await(ctx, c, s.startJob(ctx, c))
}

// execute runs the tool, and masks its result.
func (s *Service) execute(ctx context.Context, c *call) (_ Result, err error) {
	defer recoverAsError(&err)
	defer func() {
		c.author.Line.Ref = c.env.Target()
		c.author.Line.Subject = c.env.Subject
	}()
	value, err := s.run(ctx, c)
	if fault.Is(err, fault.Unauthenticated) {
		s.users.Expire(c.Caller.token)
	}
	if err != nil {
		return Result{}, err
	}
	switch value := value.(type) {
	case *Question:
		return Result{Question: value}, nil
	case verdict:
		c.failedCheck = !value.passed()
	}
	text, err := c.env.Encode(value, s.options.Simulated)
	return Result{JSON: text}, err
}

// recoverAsError must be deferred.
func recoverAsError(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
	}
}

func (s *Service) identify(ctx context.Context, c *call) (err error) {
	c.Caller, err = s.Identify(ctx, c.Caller)
	c.author.User = c.Caller.user
	c.author.XC = s.xc.Reader(c.Caller.token)
	c.author.Line = c.Caller.addTo(c.author.Line)
	if ctx.Err() != nil {
		return interruption(ctx)
	}
	c.author.Line.Refusal = identity.Reason(err)
	return err
}

// worthRetrying reports whether the same call could succeed next time. The quota then does
// not take a repeat of it for an assistant that is stuck in a loop.
func worthRetrying(err error) bool {
	return err != nil && slices.Contains([]fault.Code{
		fault.RateLimited, fault.Cancelled, fault.StateUnavailable, fault.ResponseInvalid, fault.ApprovalPending, fault.StillWorking,
		fault.UpstreamRateLimited, fault.UpstreamTimeout, fault.UpstreamUnreachable, fault.UpstreamError,
	}, fault.From(err).Code)
}

func (s *Service) run(ctx context.Context, c *call) (any, error) {
	if containsToken(c.Arguments, c.Caller.token) {
		return nil, fault.Invalid("the arguments hold your API token").Then("leave it out, and replace it: the model has seen it")
	}
	if c.appliesPlan() {
		return s.applyPlan(ctx, c)
	}
	c.env = &tool.Call{
		View: &tenant.View{XC: c.author.XC, Now: time.Now().UTC(), Limits: s.config.Limits},
		User: c.author.User, Plans: s.approvals.Reader(), Topics: s.config.Topics, Tools: s.tools, Whole: c.Whole,
		Guarantees: guarantee.File(s.config.Guarantees),
	}
	limit := maxReadTime
	if c.Whole {
		limit = maxCommandTime
	}
	return runReadOnly(ctx, limit, func(ctx context.Context) (any, error) {
		if c.tool.Read != nil {
			return c.tool.Read(ctx, c.env, c.Arguments)
		}
		return s.propose(ctx, c)
	})
}

func (s *Service) propose(ctx context.Context, c *call) (*change.Proposal, error) {
	c.env.HasPasskey = s.changes.HasPasskey(ctx, c.author)
	proposal, err := s.changes.Propose(ctx, c.author, c.env.View, func(ctx context.Context) (plan.Batch, error) {
		batch, err := c.tool.Plan(ctx, c.env, c.Arguments)
		if err == nil {
			batch.Reason, err = oneLine("reason", batch.Reason, MaxReason)
		}
		return batch, err
	})
	if err == nil {
		c.author.Line.PlanID = proposal.PlanID
		c.env.SetTarget(proposal.Ref)
	}
	return proposal, err
}

// maxCommandTime bounds the reads of a command. The person at the terminal sees its progress, and can stop it sooner.
const maxCommandTime = 12 * time.Hour

// runReadOnly runs a part of a call that writes nothing to XC, within a time limit. If the call
// is interrupted, the result is dropped, since it would blame XC for whatever was left unread.
func runReadOnly[T any](ctx context.Context, limit time.Duration, read func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	value, err := read(limited)
	if ctx.Err() != nil {
		var none T
		return none, interruption(ctx)
	}
	return value, err
}

// containsToken reports whether the token is in text. From there it would be copied into
// errors, plans and the audit trail.
func containsToken(text []byte, token secret.Token) bool {
	const shortest = 16 // anything shorter could be there by chance
	var tree any
	if bytes.ContainsRune(text, '\\') && json.Unmarshal(text, &tree) == nil {
		text = object.Encode(tree) // without needless escapes
	}
	return len(token.Reveal()) >= shortest && bytes.Contains(text, []byte(token.Reveal()))
}
