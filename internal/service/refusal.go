package service

import (
	"cmp"
	"sync"

	"golang.org/x/time/rate"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// Refusals are audited at this rate at most, so that a flood cannot fill the disk.
const (
	refusalsPerSecond = 1
	refusalBurst      = 20
)

// A Refusal is a request that a front end rejected before it became a call.
type Refusal struct {
	Caller     Caller
	Err        error
	HTTPStatus int
	// Reason is the cause as the audit trail names it. It may be empty if Err came from
	// [Service.Identify], whose errors carry their own.
	Reason string
}

// Refuse audits and counts a refusal, and returns what its caller may be told.
func (s *Service) Refuse(r Refusal) *Failure {
	f := newFailure(r.Err)
	s.metrics.Refusal(f.fault.Code)
	line := r.Caller.addTo(audit.Line{
		Event: audit.AuthRefused, Status: "error", ErrorCode: f.fault.Code,
		HTTPStatus: r.HTTPStatus, Refusal: cmp.Or(r.Reason, identity.Reason(r.Err)),
	})
	limiter := s.refusals.named
	if r.Caller.user == (identity.User{}) {
		limiter = s.refusals.anonymous
	}
	if line, ok := limiter.pass(line); ok {
		s.auditOrLog(line)
	}
	return f
}

// flushRefusals writes the count of the refusals that have had no line yet.
func (s *Service) flushRefusals() {
	for _, limiter := range []*throttle{s.refusals.named, s.refusals.anonymous} {
		if line, ok := limiter.flush(); ok {
			s.auditOrLog(line)
		}
	}
}

// auditOrLog writes an audit line whose failure cannot be reported to a caller, and so is logged.
func (s *Service) auditOrLog(line audit.Line) {
	if err := s.audit.Write(line); err != nil {
		s.log.Error("an event could not be audited", "event", line.Event, "cause", fault.From(err).Cause)
	}
}

// refusals has two budgets, so that a flood without tokens cannot hide what a user tried.
type refusals struct{ anonymous, named *throttle }

func newRefusals() refusals {
	return refusals{
		anonymous: &throttle{budget: rate.NewLimiter(refusalsPerSecond, refusalBurst)},
		named:     &throttle{budget: rate.NewLimiter(refusalsPerSecond, refusalBurst)},
	}
}

// A throttle limits the rate of audit lines. Each line that passes carries the count of those
// that were held back before it.
type throttle struct {
	budget *rate.Limiter

	mu     sync.Mutex
	held   uint64
	latest audit.Line
}

func (t *throttle) pass(line audit.Line) (audit.Line, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.budget.Allow() {
		t.held++
		t.latest = line
		return line, false
	}
	line.Suppressed = t.held
	t.held = 0
	return line, true
}

// flush lets the latest line that was held back pass after all.
func (t *throttle) flush() (audit.Line, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == 0 {
		return audit.Line{}, false
	}
	t.latest.Suppressed = t.held - 1
	t.held = 0
	return t.latest, true
}
