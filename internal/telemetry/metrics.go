package telemetry

import (
	"cmp"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const namespace = "f5xc_mcp"

// Metrics counts calls and refusals for Prometheus.
type Metrics struct {
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
	refusals  *prometheus.CounterVec
}

// NewMetrics returns counters at zero.
func NewMetrics() *Metrics {
	return &Metrics{
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "tool_calls_total", Help: "Tool calls, by tool and by error code or ok.",
		}, []string{"tool", "code"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "tool_call_duration_seconds", Help: "How long tool calls took.",
			Buckets: prometheus.ExponentialBuckets(0.025, 3, 8),
		}, []string{"tool"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "auth_refused_total", Help: "HTTP requests refused before any tool call, by error code.",
		}, []string{"code"}),
	}
}

// Call counts one tool call; code is empty for a success.
func (m *Metrics) Call(tool string, code fault.Code, took time.Duration) {
	m.calls.WithLabelValues(tool, cmp.Or(string(code), "ok")).Inc()
	m.durations.WithLabelValues(tool).Observe(took.Seconds())
}

// Refusal counts one refused HTTP request.
func (m *Metrics) Refusal(code fault.Code) { m.refusals.WithLabelValues(string(code)).Inc() }

// Handler serves the metrics, with those of the Go runtime and the process.
// switchedOff says whether the write kill switch is on.
func (m *Metrics) Handler(switchedOff func() bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Namespace: namespace, Name: "writes_disabled", Help: "1 while the write kill switch is on.",
	}, func() float64 {
		if switchedOff() {
			return 1
		}
		return 0
	}))
	registry.MustRegister(m.calls, m.durations, m.refusals,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
