// Package tracing starts, ends and links the server's spans. They carry names and
// codes, never arguments, bodies, tokens or users. Package telemetry exports them.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

// Service is the server's name in spans and in MCP.
const Service = "f5xc-waap-mcp"

// Start starts a child of the span in ctx. Without one, it records nothing.
func Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	return trace.SpanFromContext(ctx).TracerProvider().Tracer(Service).Start(ctx, name, options...) //nolint:spancheck // the caller ends it
}

// End ends span. Of err it records only the code, since the text could quote an argument.
func End(span trace.Span, err error) {
	if err != nil {
		code := string(fault.From(err).Code)
		span.SetAttributes(attribute.String("error.type", code))
		span.SetStatus(codes.Error, code)
	}
	span.End()
}

// Traceparent returns the span in ctx in W3C form.
func Traceparent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// Continue returns ctx with the remote span that traceparent names, if it is valid.
func Continue(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

// LinkTo links a new span to the one that traceparent names.
func LinkTo(ctx context.Context, traceparent string) trace.SpanStartOption {
	return trace.WithLinks(trace.LinkFromContext(Continue(ctx, traceparent)))
}
