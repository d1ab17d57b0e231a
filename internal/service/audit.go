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

// sharedLine holds what all audit lines of a call share, before its user is known.
func sharedLine(c *call, span trace.Span) audit.Line {
	const maxClientName = 100
	line := audit.Line{RequestID: strings.ToLower(rand.Text()), Tool: cmp.Or(toolName.FindString(c.Tool), c.tool.Name)}
	if !containsToken([]byte(c.Client), c.Caller.token) {
		line.Client = sanitize.Text(c.Client, maxClientName)
	}
	if traced := span.SpanContext(); traced.HasTraceID() {
		line.TraceID = traced.TraceID().String()
	}
	return line
}

// auditCall audits and counts a call that ended with err, and returns the error that the caller gets.
func (s *Service) auditCall(c *call, result Result, err error) error {
	err = s.writeOutcome(audit.ToolCall, c, result, err)
	s.metrics.Call(c.tool.Name, c.errorCode(err), time.Since(c.started))
	return err
}

// errorCode is empty for a call that succeeded.
func (c *call) errorCode(err error) fault.Code {
	switch {
	case err != nil:
		return fault.From(err).Code
	case c.failedCheck:
		return fault.CheckFailed
	}
	return ""
}

// writeOutcome audits how a call, or its job, ended. It returns err, or else the
// failure to write the line: what cannot be audited fails.
func (s *Service) writeOutcome(event audit.Event, c *call, result Result, err error) error {
	line := c.author.Line
	line.Event = event
	line.DurationMS = new(time.Since(c.started).Milliseconds())
	line.ErrorCode = c.errorCode(err)
	asking := result.Question != nil
	switch {
	case line.ErrorCode != "":
		line.Status = "error"
	case asking:
		line.Status = "input_required"
	default:
		line.Status = "ok"
	}
	if c.overQuota && s.overQuota.absorb(c.author.User.Key(), line) {
		return err
	}
	auditErr := s.audit.Write(line)
	switch {
	case auditErr == nil || line.ErrorCode == fault.AuditUnavailable:
		return err
	case c.tool.Name == tools.ApplyPlan && !asking:
		return change.Unaudited(auditErr, err)
	}
	return auditErr
}

// A Failure is an error whose text is fit to be shown. [fault.From] gives its code.
type Failure struct {
	text  string
	fault *fault.Error
}

func (f *Failure) Error() string { return f.text }

func (f *Failure) Unwrap() error { return f.fault }

// RetryAfter is how long XC asked us to wait, or else the minute in which our own
// quotas refill.
func (f *Failure) RetryAfter() time.Duration {
	if refusal, ok := errors.AsType[*xc.Refusal](f); ok && refusal.Wait > 0 {
		return refusal.Wait
	}
	return time.Minute
}

func newFailure(err error) *Failure {
	e := fault.From(err)
	return &Failure{text: sanitize.Text(e.Error(), sanitize.MaxText), fault: e}
}

// failure returns the error that the caller is shown, and logs its cause for the operator.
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
