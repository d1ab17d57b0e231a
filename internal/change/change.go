// Package change takes a draft through its life: planned, asked about, confirmed,
// sent and read back. It knows nothing of MCP.
package change

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Engine is the only holder of the [xc.Writer].
type Engine struct {
	config    config.Config
	store     plan.Store
	approvals plan.Approvals
	writer    *xc.Writer
	audit     *audit.Log
	// lastStart is set by Stop: no step of a plan starts after it.
	lastStart atomic.Pointer[time.Time]
}

// NewEngine returns an Engine that keeps its state at approvals.
func NewEngine(c config.Config, approvals plan.Approvals, writer *xc.Writer, log *audit.Log) *Engine {
	return &Engine{config: c, store: approvals.Store, approvals: approvals, writer: writer, audit: log}
}

// A Caller is the user of one tool call.
type Caller struct {
	User identity.User
	XC   *xc.Reader
	// Line holds what all audit lines of the call share.
	Line audit.Line
}

func attributes(p *plan.Plan) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("f5xc.plan.id", p.ID), attribute.String("f5xc.plan.risk", p.Risk())}
}

func startSpan(ctx context.Context, name string, p *plan.Plan) (context.Context, trace.Span) {
	return telemetry.Start(ctx, name, telemetry.LinkTo(ctx, p.Traceparent), trace.WithAttributes(attributes(p)...))
}

// Plan returns the caller's open plan with the given id.
func (e *Engine) Plan(ctx context.Context, c Caller, id string) (*plan.Plan, error) {
	return e.approvals.Load(ctx, id, c.User)
}

// Review returns what to show the person, if the plan can still be applied. Asking
// does not spend the plan.
func (e *Engine) Review(ctx context.Context, c Caller, p *plan.Plan, clientCanAsk bool) (plan.Review, error) {
	if err := e.checkSwitch(); err != nil {
		return plan.Review{}, err
	}
	if !clientCanAsk {
		if err := e.recordOutcome(c, p, plan.UnsupportedClient); err != nil {
			return plan.Review{}, err
		}
		return plan.Review{}, plan.UnsupportedClient.Refusal()
	}
	if _, err := e.reread(ctx, c, p); err != nil {
		return plan.Review{}, err
	}
	return p.Review(e.config.BaseURL.Host), nil
}

// SwitchedOff reports whether the kill switch is on.
func (e *Engine) SwitchedOff() bool { return e.checkSwitch() != nil }

// checkSwitch fails closed: a switch that cannot be checked is on.
func (e *Engine) checkSwitch() error {
	if e.config.KillSwitch == "" {
		return nil
	}
	_, err := os.Lstat(e.config.KillSwitch)
	//guard:kill-switch-doubt errors.Is(err, fs.ErrNotExist) => errors.Is(err, fs.ErrNotExist) || err != nil
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fault.New(fault.WritesDisabled, "the write kill switch is on, or cannot be checked").
		Then("nothing was written; ask the server's operator").Because(err)
}

// reread returns the plan's objects, provided that none has moved, nor has the risk.
func (e *Engine) reread(ctx context.Context, c Caller, p *plan.Plan) ([]plan.Draft, error) {
	if err := e.CheckGuarantees(); err != nil {
		return nil, err
	}
	drafts, err := p.Reopen(func(ref object.Ref) (object.Form, error) { return c.XC.Form(ctx, ref) })
	if err != nil {
		return nil, err
	}
	view := &tenant.View{XC: c.XC, Now: time.Now().UTC(), Limits: e.config.Limits}
	//guard:new-risk view, drafts) => view, nil)
	if err := p.CheckNoNewRisks(e.recheck(ctx, c, view, drafts)); err != nil {
		return nil, err
	}
	return drafts, p.CheckFresh()
}
