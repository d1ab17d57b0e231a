// Package change takes a plan through its life: proposed, checked, confirmed, sent and
// read back. It knows nothing of MCP, and package plan defines its terms.
//
// To check a plan is to make sure that none of its objects has changed and that no risk
// has appeared. That is done before the person is asked, and again under the objects'
// locks. To read back is to read an object after its request, since only the object
// can show that the change took effect.
package change

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/audit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

// An Engine is the only holder of the [xc.Writer].
type Engine struct {
	config    config.Config
	store     plan.Store
	approvals plan.Approvals
	writer    *xc.Writer
	audit     *audit.Log
	// stopping ends when stop is called.
	stopping context.Context
	stop     context.CancelFunc
}

// NewEngine returns an Engine that keeps its plans in the store of approvals.
func NewEngine(c config.Config, approvals plan.Approvals, writer *xc.Writer, log *audit.Log) *Engine {
	stopping, stop := context.WithCancel(context.Background())
	return &Engine{config: c, store: approvals.Store, approvals: approvals, writer: writer, audit: log, stopping: stopping, stop: stop}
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
	return tracing.Start(ctx, name, tracing.LinkTo(ctx, p.Traceparent), trace.WithAttributes(attributes(p)...))
}

// Plan returns the caller's open plan with the given id.
func (e *Engine) Plan(ctx context.Context, c Caller, id string) (*plan.Plan, error) {
	return plan.Load(ctx, e.approvals.Reader(), id, c.User)
}

// Review returns what to show the person, if the plan can still be applied. Asking
// does not spend the plan, but one that is stale ends here.
func (e *Engine) Review(ctx context.Context, c Caller, p *plan.Plan, clientCanAsk bool) (plan.Review, error) {
	if err := e.CheckKillSwitch(); err != nil {
		return plan.Review{}, withNothingWritten(err)
	}
	if !clientCanAsk {
		if err := e.auditOutcome(c, p, plan.UnsupportedClient); err != nil {
			return plan.Review{}, err
		}
		return plan.Review{}, plan.UnsupportedClient.Refusal()
	}
	if _, err := e.check(ctx, c, p); err != nil {
		// The objects may have changed because another call has just applied this very plan.
		if _, notOpen := e.Plan(context.WithoutCancel(ctx), c, p.ID); notOpen != nil {
			return plan.Review{}, notOpen
		}
		e.approvals.EndStale(ctx, p, err)
		return plan.Review{}, err
	}
	return p.Review(e.config.BaseURL.Host), nil
}
