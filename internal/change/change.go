// Package change takes a draft through its life: planned, asked about, confirmed,
// sent and read back. It knows nothing of MCP.
package change

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Engine is the only holder of the [xc.Writer].
type Engine struct {
	config config.Config
	store  plan.Store
	writer *xc.Writer
	audit  *audit.Log
}

// NewEngine returns an Engine that keeps its state in store.
func NewEngine(c config.Config, store plan.Store, writer *xc.Writer, log *audit.Log) *Engine {
	return &Engine{config: c, store: store, writer: writer, audit: log}
}

// A Caller is the user of one tool call.
type Caller struct {
	User identity.User
	XC   *xc.Reader
	// Line holds what all audit lines of the call share.
	Line audit.Line
}

func (c Caller) line(event audit.Event, p *plan.Plan) audit.Line {
	line := c.Line
	line.Event, line.PlanID, line.Ref = event, p.ID, p.Target
	line.Risk, line.RiskReasons, line.Reverts = p.Risk(), p.Reasons, p.Reverts
	return line
}

// A Proposal is what the model sees of a plan. It lacks the hash, so that the
// model cannot dictate the answer to a high-risk dialog.
type Proposal struct {
	PlanID string `json:"plan_id"`
	object.Ref
	Risk        string       `json:"risk"`
	RiskReasons []string     `json:"risk_reasons"`
	Warnings    []string     `json:"warnings"`
	Changes     []diff.View  `json:"changes"`
	Impact      *plan.Impact `json:"impact"`
	Reverts     string       `json:"reverts,omitempty"`
	Expires     time.Time    `json:"expires"`
	Next        string       `json:"next"`
}

var notMeasured = &plan.Impact{Status: "not_measured", Summary: "Recent traffic is not replayed for this kind of change."}

// Propose makes a plan of the draft that drafter returns.
func (e *Engine) Propose(ctx context.Context, c Caller, drafter func(context.Context) (plan.Draft, error)) (_ *Proposal, err error) {
	ctx, span := telemetry.Start(ctx, "plan")
	defer func() { telemetry.End(span, err) }()

	draft, err := drafter(ctx)
	if err != nil {
		return nil, err
	}
	p, err := plan.New(draft, c.User, e.config.PlanTTL)
	if err != nil {
		return nil, err
	}
	p.Reasons = slices.Concat(p.Reasons, risk.Assess(ctx, c.XC, draft.Base, draft.After, p.Changes))
	p.Traceparent = telemetry.Traceparent(ctx)
	span.SetAttributes(attributes(p)...)
	if err := e.store.Add(ctx, p); err != nil {
		return nil, err
	}
	line := c.line(audit.PlanCreated, p)
	line.Changes = diff.Views(p.Changes)
	if err := e.audit.Write(line); err != nil {
		return nil, err // and nobody learns the plan's id
	}
	next := "Nothing has changed yet. Tell the person the risk, warnings and impact, then call apply_plan, which asks them to confirm."
	if e.SwitchedOff() {
		next = "Nothing has changed, and apply_plan will be refused while the write kill switch is on."
	}
	return &Proposal{
		PlanID: p.ID, Ref: p.Target, Risk: p.Risk(), Changes: line.Changes, Impact: cmp.Or(p.Impact, notMeasured), Reverts: p.Reverts,
		RiskReasons: append([]string{}, p.Reasons...), Warnings: append([]string{}, p.Warnings...),
		//guard:hash-hidden Next: next => Next: next + p.BodySHA256
		Expires: p.Expires.UTC().Truncate(time.Second), Next: next,
	}, nil
}

func attributes(p *plan.Plan) []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("f5xc.plan.id", p.ID), attribute.String("f5xc.plan.risk", p.Risk())}
}

func startSpan(ctx context.Context, name string, p *plan.Plan) (context.Context, trace.Span) {
	return telemetry.Start(ctx, name, telemetry.LinkTo(ctx, p.Traceparent), trace.WithAttributes(attributes(p)...))
}

// Plan returns the caller's open plan with the given id.
func (e *Engine) Plan(ctx context.Context, c Caller, id string) (*plan.Plan, error) {
	return plan.Load(ctx, e.store, id, c.User)
}

// Dialog returns the question to put to the person, if the plan can still be
// applied. Asking does not spend the plan.
func (e *Engine) Dialog(ctx context.Context, c Caller, p *plan.Plan, clientCanAsk bool) (string, error) {
	if err := e.checkSwitch(); err != nil {
		return "", err
	}
	if !clientCanAsk {
		if err := e.recordOutcome(c, p, plan.UnsupportedClient); err != nil {
			return "", err
		}
		return "", plan.UnsupportedClient.Refusal()
	}
	if _, err := e.reread(ctx, c, p); err != nil {
		return "", err
	}
	return p.Dialog(e.config.BaseURL.Host), nil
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

// reread returns the plan's object, provided that neither it nor the risk has moved.
func (e *Engine) reread(ctx context.Context, c Caller, p *plan.Plan) (object.Form, error) {
	current, err := read(ctx, c, p)
	if fault.Is(err, fault.Conflict) {
		err = plan.Stale("%s is being changed by someone else", p.Target)
	}
	if err != nil {
		return current, err
	}
	after, _, err := p.Rebuild(current)
	if err != nil {
		return current, err
	}
	//guard:new-risk current, after, p.Changes => current, after, nil
	return current, p.Foresaw(risk.Assess(ctx, c.XC, current, after, p.Changes))
}

// read returns an empty form for an object that does not exist.
func read(ctx context.Context, c Caller, p *plan.Plan) (object.Form, error) {
	form, err := c.XC.Form(ctx, p.Target)
	if fault.Is(err, fault.NotFound) {
		return object.Form{Ref: p.Target}, nil
	}
	return form, err
}
