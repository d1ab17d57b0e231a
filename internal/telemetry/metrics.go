package telemetry

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
)

const namespace = "f5xc_mcp"

// Health has the checks that run at each scrape. One that is nil has no metric.
type Health struct{ WritesDisabled, AuditUp, ValkeyUp func() bool }

// Metrics counts for Prometheus.
type Metrics struct {
	registry *prometheus.Registry

	calls, refusals              *prometheus.CounterVec
	plans, confirmations, writes *prometheus.CounterVec
	xcRequests, auditFailures    *prometheus.CounterVec
	callTimes, xcTimes           *prometheus.HistogramVec
}

// NewMetrics returns counters at zero, beside those of the Go runtime and the process.
func NewMetrics(version, mode string, health Health) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	m.calls = m.counter("tool_calls_total", "Tool calls, by tool and by error code or ok.", "tool", "code")
	m.callTimes = m.histogram("tool_call_duration_seconds", "How long tool calls took.", "tool")
	m.refusals = m.counter("auth_refused_total", "HTTP requests refused before any tool call, by error code.", "code")
	m.plans = m.counter("plans_total", "Plans made.", "risk")
	m.confirmations = m.counter("confirmations_total", "Confirmations, by how they ended.", "outcome")
	m.writes = m.counter("writes_total", "Approved writes, by what became of them.", "outcome", "risk")
	m.xcRequests = m.counter("xc_requests_total", "Requests to XC, by HTTP status, or none if there was no reply.", "api", "status")
	m.xcTimes = m.histogram("xc_request_duration_seconds", "How long XC took to begin its reply.", "api")
	m.auditFailures = m.counter("audit_failures_total", "Audit lines that could not be written.")

	m.gauge("build_info", "Always 1.", prometheus.Labels{"version": version, "mode": mode}, func() bool { return true })
	m.gauge("writes_disabled", "1 while the write kill switch is on.", nil, health.WritesDisabled)
	m.gauge("audit_up", "1 while the audit trail can be written.", nil, health.AuditUp)
	m.gauge("valkey_up", "1 while Valkey takes writes.", nil, health.ValkeyUp)

	// A series that begins at 1 shows no increase, and these must alert the first time.
	m.auditFailures.WithLabelValues()
	m.confirmations.WithLabelValues("approved")
	for _, risk := range []string{"standard", "high"} {
		m.plans.WithLabelValues(risk)
		for _, outcome := range []string{"applied", "not_sent", "rejected", "not_applied", "unknown"} {
			m.writes.WithLabelValues(outcome, risk)
		}
	}
	return m
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
	m.registry.MustRegister(counter)
	return counter
}

func (m *Metrics) histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	const (
		firstBucketSeconds = 0.025
		growth             = 3
		bucketCount        = 8
	)
	buckets := prometheus.ExponentialBuckets(firstBucketSeconds, growth, bucketCount)
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, labels)
	m.registry.MustRegister(histogram)
	return histogram
}

func (m *Metrics) gauge(name, help string, labels prometheus.Labels, holds func() bool) {
	if holds == nil {
		return
	}
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help, ConstLabels: labels}, func() float64 {
		if holds() {
			return 1
		}
		return 0
	}))
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Call counts one tool call; code is empty for a success.
func (m *Metrics) Call(tool string, code fault.Code, elapsed time.Duration) {
	m.calls.WithLabelValues(tool, cmp.Or(string(code), "ok")).Inc()
	m.callTimes.WithLabelValues(tool).Observe(elapsed.Seconds())
}

// Refusal counts one refused HTTP request.
func (m *Metrics) Refusal(code fault.Code) { m.refusals.WithLabelValues(string(code)).Inc() }

// Plan counts one plan.
func (m *Metrics) Plan(risk string) { m.plans.WithLabelValues(risk).Inc() }

// Confirmation counts one confirmation that has ended.
func (m *Metrics) Confirmation(outcome string) { m.confirmations.WithLabelValues(outcome).Inc() }

// Write counts one approved write.
func (m *Metrics) Write(outcome, risk string) { m.writes.WithLabelValues(outcome, risk).Inc() }

// AuditFailure counts one lost line.
func (m *Metrics) AuditFailure() { m.auditFailures.WithLabelValues().Inc() }

// A Transport counts and times the requests to XC.
type Transport struct {
	metrics *Metrics
	next    http.RoundTripper
}

// Measure returns next with its requests counted and timed.
func (m *Metrics) Measure(next http.RoundTripper) Transport { return Transport{metrics: m, next: next} }

// RoundTrip labels a request with the segment after /api/, such as config or data,
// which comes from the catalog and never from a caller.
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	_, rest, _ := strings.Cut(req.URL.Path, "/api/")
	api, _, _ := strings.Cut(rest, "/")
	started := time.Now()
	status := "none"
	resp, err := t.next.RoundTrip(req)
	if err == nil {
		status = strconv.Itoa(resp.StatusCode)
	}
	t.metrics.xcRequests.WithLabelValues(api, status).Inc()
	t.metrics.xcTimes.WithLabelValues(api).Observe(time.Since(started).Seconds())
	return resp, err
}

// CloseIdleConnections closes those of the transport beneath.
func (t Transport) CloseIdleConnections() { (&http.Client{Transport: t.next}).CloseIdleConnections() }
