// Package telemetry sends the server's spans to a collector, and keeps its metrics for Prometheus.
// Both carry names and codes, never arguments, bodies, tokens or users.
package telemetry

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

// flushTimeout is short because the server waits for all of it when the collector is down.
const flushTimeout = 3 * time.Second

// NewTracer returns the tracer of tool calls, and a function that flushes it.
// Without an endpoint it records nothing.
func NewTracer(ctx context.Context, c config.Config, version string, log *slog.Logger) (trace.Tracer, func() error, error) {
	if c.OTLPEndpoint == nil {
		return noop.Tracer{}, func() error { return nil }, nil
	}
	exporter, err := otlptrace.New(ctx, newCollector(c))
	if err != nil {
		return nil, nil, err
	}
	report := func(err error) { log.Warn("spans could not be exported", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter),
		sdktrace.WithSampler(sdktrace.AlwaysSample()), // a caller cannot switch off the trace of its own call
		sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.name", tracing.Service), attribute.String("service.version", version),
		)),
	)
	flush := func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			report(err) // lost spans are no reason to exit with a failure
		}
		return nil
	}
	return provider.Tracer(tracing.Service), flush, nil
}
