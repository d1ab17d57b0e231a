package service

import (
	"cmp"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// toolName is what the audit trail may repeat of a name that is not registered.
var toolName = regexp.MustCompile(`^[a-z_]{1,64}$`)

// firstLine holds what all audit lines of a call share, before its user is known.
func firstLine(c *call, span trace.Span) audit.Line {
	const maxClientName = 100
	line := audit.Line{RequestID: strings.ToLower(rand.Text()), Tool: cmp.Or(toolName.FindString(c.Tool), c.tool.Name)}
	if !holds([]byte(c.Client), c.Caller.token) {
		line.Client = sanitize.Text(c.Client, maxClientName)
	}
	if traced := span.SpanContext(); traced.HasTraceID() {
		line.TraceID = traced.TraceID().String()
	}
	return line
}

// record audits and counts a call that ended with err, and returns the error that
// the caller gets: a call that cannot be audited fails.
func (s *Service) record(c *call, result Result, err error, took time.Duration) error {
	line := c.author.Line
	line.Event, line.Status, line.DurationMS = audit.ToolCall, "ok", new(took.Milliseconds())
	line.Ref, line.Subject = c.env.Target(), c.env.Subject
	asking := result.Question != nil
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

// A Failure is an error whose text is fit to be shown. [fault.From] gives its code.
type Failure struct {
	text  string
	fault *fault.Error
}

func (f *Failure) Error() string { return f.text }

func (f *Failure) Unwrap() error { return f.fault }

// RetryAfter is how long XC asked to be left alone, or else the minute in which our
// own budgets refill.
func (f *Failure) RetryAfter() time.Duration {
	if refusal, ok := errors.AsType[*xc.Refusal](f); ok && refusal.Wait > 0 {
		return refusal.Wait
	}
	return time.Minute
}

func newFailure(err error) *Failure {
	e := fault.From(err)
	return &Failure{sanitize.Text(e.Error(), sanitize.MaxText), e}
}

// failure shows the caller the error, and the operator its cause.
func (s *Service) failure(c *call, err error) *Failure {
	f := newFailure(err)
	if cause := f.fault.Cause; cause != nil {
		const maxCause = 8000
		log := s.log.Warn
		if f.fault.Code == fault.NotFound {
			log = s.log.Debug
		}
		log("a call failed", "request_id", c.author.Line.RequestID, "tool", c.tool.Name, "code", f.fault.Code, "cause", sanitize.Text(cause.Error(), maxCause))
	}
	if s.options.Simulated {
		f.text += " (simulated tenant)"
	}
	return f
}
