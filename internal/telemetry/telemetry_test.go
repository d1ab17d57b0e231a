package telemetry_test

import (
	"encoding/hex"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/telemetry"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tracing"
)

const callerTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

// export sends a call's span and a failed child, which links to it, to handle.
func export(t *testing.T, handle http.HandlerFunc) {
	t.Helper()
	server := httptest.NewServer(handle)
	defer server.Close()
	c := config.Config{
		OTLPEndpoint: &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: "/v1/traces"},
		OTLPHeaders:  map[string]secret.Token{"X-Key": secret.New("k")},
	}
	tracer, flush, err := telemetry.NewTracer(t.Context(), c, "test", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	const unsampled = "00-" + callerTrace + "-00f067aa0ba902b7-00"
	ctx, call := tracer.Start(tracing.Continue(t.Context(), unsampled), "call")
	_, child := tracing.Start(ctx, "apply", tracing.LinkTo(t.Context(), tracing.Traceparent(ctx)))
	tracing.End(child, fault.Invalid("hunter2 is not a name"))
	tracing.End(call, nil)
	if err := flush(); err != nil {
		t.Error(err)
	}
}

func TestSpansContinueTheCallersTraceAndCarryOnlyCodes(t *testing.T) {
	var got tracepb.TracesData
	export(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &got); err != nil || r.Header.Get("X-Key") != "k" || strings.Contains(string(body), "hunter2") {
			t.Errorf("got %q with %v: %v", body, r.Header, err)
		}
	})
	if len(got.GetResourceSpans()) == 0 {
		t.Fatal("nothing was exported")
	}
	spans := got.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()
	child, call := spans[0], spans[1]
	if hex.EncodeToString(child.GetTraceId()) != callerTrace || child.GetStatus().GetMessage() != "invalid_argument" ||
		string(child.GetParentSpanId()) != string(call.GetSpanId()) || string(child.GetLinks()[0].GetSpanId()) != string(call.GetSpanId()) {
		t.Errorf("got %v", spans)
	}
}

func TestTheCollectorCannotRedirectItsHeaders(t *testing.T) {
	var paths []string
	export(t, func(w http.ResponseWriter, r *http.Request) {
		paths = append(paths, r.URL.Path)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	if len(paths) != 1 {
		t.Errorf("it asked for %v", paths)
	}
}

func TestWithoutAnEndpointNothingIsRecorded(t *testing.T) {
	tracer, flush, err := telemetry.NewTracer(t.Context(), config.Config{}, "test", nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, span := tracer.Start(t.Context(), "call"); span.IsRecording() || flush() != nil {
		t.Error("a span is recorded")
	}
}

func TestMetricsCountByToolAndCode(t *testing.T) {
	m, w := telemetry.NewMetrics("test", "read", telemetry.Health{}), httptest.NewRecorder()
	m.Call("get_object", "", time.Second)
	m.Call("get_object", fault.NotFound, time.Second)
	m.Refusal(fault.Unauthenticated)
	m.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`f5xc_mcp_tool_calls_total{code="ok",tool="get_object"} 1`,
		`f5xc_mcp_tool_calls_total{code="not_found",tool="get_object"} 1`,
		`f5xc_mcp_tool_call_duration_seconds_sum{tool="get_object"} 2`,
		`f5xc_mcp_auth_refused_total{code="unauthenticated"} 1`,
	} {
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("there is no %s", want)
		}
	}
}
