package telemetry

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
)

// flushTimeout is short because a collector that is down holds it to the end.
const flushTimeout = 3 * time.Second

// NewTracer returns the tracer of tool calls, and a function that flushes it.
// Without an endpoint it records nothing.
func NewTracer(ctx context.Context, c config.Config, version string, log *slog.Logger) (trace.Tracer, func() error, error) {
	if c.OTLPEndpoint == nil {
		return noop.Tracer{}, func() error { return nil }, nil
	}
	headers := map[string]string{}
	for name, value := range c.OTLPHeaders {
		headers[name] = value.Reveal()
	}
	exporter, err := otlptracehttp.New(ctx,
		otlptracehttp.WithEndpointURL(c.OTLPEndpoint.String()),
		otlptracehttp.WithHeaders(headers),
		// The default client would obey HTTPS_PROXY and follow redirects.
		otlptracehttp.WithHTTPClient(&http.Client{
			Timeout:       10 * time.Second,
			Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.Roots, MinVersion: tls.VersionTLS12}},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
	)
	if err != nil {
		return nil, nil, err
	}
	report := func(err error) { log.Warn("spans could not be exported", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter),
		sdktrace.WithSampler(sdktrace.AlwaysSample()), // a caller cannot switch off the trace of its own call
		sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.name", Service), attribute.String("service.version", version),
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
	return provider.Tracer(Service), flush, nil
}
