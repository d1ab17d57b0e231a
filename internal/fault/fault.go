// Package fault is the error that a caller sees: a stable code, what happened
// and what to do about it.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// A Code names a kind of failure. Codes are public: clients and Splunk
// searches match on them.
type Code string

// The codes, in the order in which a call can meet them.
const (
	Unauthenticated      Code = "unauthenticated"
	AuthRateLimited      Code = "auth_rate_limited"
	IdentityUnavailable  Code = "identity_unavailable"
	RateLimited          Code = "rate_limited"
	LoopDetected         Code = "loop_detected"
	InvalidArgument      Code = "invalid_argument"
	NamespaceForbidden   Code = "namespace_forbidden"
	NamespaceProtected   Code = "namespace_protected"
	TopicDisabled        Code = "topic_disabled"
	SensitiveKind        Code = "sensitive_kind"
	KindNotWritable      Code = "kind_not_writable"
	NotFound             Code = "not_found"
	Conflict             Code = "conflict"
	UpstreamForbidden    Code = "upstream_forbidden"
	UpstreamRateLimited  Code = "upstream_rate_limited"
	UpstreamQuotaFull    Code = "upstream_quota_full"
	UpstreamTimeout      Code = "upstream_timeout"
	UpstreamUnreachable  Code = "upstream_unreachable"
	UpstreamError        Code = "upstream_error"
	ResponseTooLarge     Code = "response_too_large"
	ResponseInvalid      Code = "response_invalid"
	NoChange             Code = "no_change"
	DiffTooLarge         Code = "diff_too_large"
	SecretFieldRefused   Code = "secret_field_refused"
	PlanUnknownOrExpired Code = "plan_unknown_or_expired"
	PlanUserMismatch     Code = "plan_user_mismatch"
	PlanStale            Code = "plan_stale"
	ConfirmationRequired Code = "confirmation_required"
	ApprovalPending      Code = "approval_pending"
	ApprovalRefused      Code = "approval_refused"
	WritesDisabled       Code = "writes_disabled"
	NotApplied           Code = "not_applied"
	OutcomeUnknown       Code = "outcome_unknown"
	PartlyApplied        Code = "partly_applied"
	RollbackUnavailable  Code = "rollback_unavailable"
	RevertConflict       Code = "revert_conflict"
	AuditUnavailable     Code = "audit_unavailable"
	StateUnavailable     Code = "state_unavailable"
	StillWorking         Code = "still_working"
	Cancelled            Code = "cancelled"
	ServerStopped        Code = "server_stopped"
	Internal             Code = "internal_error"

	GuaranteesUnavailable Code = "guarantees_unavailable"
	// CheckFailed is only in the audit trail and the metrics: the command itself prints what failed.
	CheckFailed Code = "check_failed"
)

// An Error reads "code: what happened; what to do".
type Error struct {
	Code Code
	// What says what happened, and Next what to do about it.
	What string
	Next string
	// Cause is for the operator's log. It is never shown to the caller.
	Cause error
}

// New says what happened. Follow it with [Error.Then].
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, What: fmt.Sprintf(format, args...)}
}

// Invalid is New with [InvalidArgument].
func Invalid(format string, args ...any) *Error {
	return New(InvalidArgument, format, args...)
}

// Then returns a copy of e that says what to do.
func (e Error) Then(format string, args ...any) *Error {
	e.Next = fmt.Sprintf(format, args...)
	return &e
}

// Because returns a copy of e that keeps cause for the log.
func (e Error) Because(cause error) *Error {
	e.Cause = cause
	return &e
}

func (e *Error) Error() string {
	if e.Next == "" {
		return e.Brief()
	}
	return e.Brief() + "; " + e.Next
}

// Brief is the error without its advice, for use inside another sentence.
func (e *Error) Brief() string { return string(e.Code) + ": " + e.What }

func (e *Error) Unwrap() error { return e.Cause }

// From returns the Error in err's chain. Any other error is a bug, and its
// text, which nobody has vetted, stays in Cause.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return New(Cancelled, "the call was cancelled").Then("call again if the answer is still wanted").Because(err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return New(UpstreamTimeout, "the call ran out of time").Then("try again, or ask for less").Because(err)
	}
	return New(Internal, "the server failed while handling this call").Then("its log has the cause; please report it").Because(err)
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
