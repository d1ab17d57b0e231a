package mcpserver_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

// A receiver is an OTLP/HTTP collector.
type receiver struct {
	mu    sync.Mutex
	raw   []byte
	spans map[string]*tracepb.Span
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	var export tracepb.TracesData
	if req.URL.Path != "/v1/traces" || req.Header.Get("X-Team") != "waap" || proto.Unmarshal(body, &export) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raw = append(r.raw, body...)
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				r.spans[span.GetName()] = span
			}
		}
	}
}

func TestSpansTellTheStoryAndNoSecrets(t *testing.T) {
	t.Parallel()
	r := &receiver{spans: map[string]*tracepb.Span{}}
	endpoint := httptest.NewServer(r)
	defer endpoint.Close()
	s := start(t, func(s *setup) { s.OTLPEndpoint, s.OTLPHeaders = endpoint.URL, "X-Team=waap" })
	s.Tenant.Put("app_firewall", "prod", "private-name", `{"monitoring": {}}`)

	const traceID, callerSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	id := servertest.PlanID(s.OK("plan_set_waf_mode", args{"name": "private-name", "mode": "blocking"}))
	// The flag 00 asks for no sampling, which is not the caller's to decide.
	meta := mcp.Meta{"traceparent": "00-" + traceID + "-" + callerSpan + "-00"}
	if _, err := s.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "apply_plan", Arguments: id, Meta: meta}); err != nil {
		t.Fatal(err)
	}
	s.Call("get_object", args{"kind": "private-kind", "name": "x"})
	s.Stop()

	const put = "PUT /api/config/namespaces/{namespace}/app_firewalls/{name}"
	for child, parent := range map[string]string{
		"plan": "tools/call plan_set_waf_mode", "confirm": "tools/call apply_plan", "apply": "tools/call apply_plan", put: "apply",
	} {
		if r.spans[child] == nil || !bytes.Equal(r.spans[child].GetParentSpanId(), r.spans[parent].GetSpanId()) {
			t.Fatalf("no span %q under %q", child, parent)
		}
	}
	if call := r.spans["tools/call apply_plan"]; hex.EncodeToString(call.GetTraceId()) != traceID || hex.EncodeToString(call.GetParentSpanId()) != callerSpan {
		t.Error("the caller's trace was not continued")
	}
	if links := r.spans["apply"].GetLinks(); len(links) != 1 || !bytes.Equal(links[0].GetSpanId(), r.spans["plan"].GetSpanId()) {
		t.Error("apply does not link to its plan")
	}
	wantAudit(t, s, "plan_applied", "trace_id", traceID)
	for _, private := range []string{sim.Token, "secops", "private-name", "private-kind"} {
		if bytes.Contains(r.raw, []byte(private)) {
			t.Errorf("a span carries %q", private)
		}
	}
}
