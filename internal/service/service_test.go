package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const getWAF = `{"kind": "app_firewall", "namespace": "prod", "name": "waf"}`

func start(t *testing.T, options ...servertest.Option) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring": {}}`)
	return servertest.New(t, tenant, append(options, servertest.Namespaces("prod"))...)
}

func request(s *servertest.Server, name, arguments string) service.Request {
	return service.Request{Caller: s.Service.Local(), Tool: name, Arguments: json.RawMessage(arguments)}
}

// expect makes a call that must end with the code want, or succeed if that is empty,
// and checks that the audit trail says the same.
func expect(ctx context.Context, t *testing.T, s *servertest.Server, req service.Request, want fault.Code) service.Result {
	t.Helper()
	result, err := s.Service.Call(ctx, req)
	if failed := err != nil; failed != (want != "") || (failed && !fault.Is(err, want)) {
		t.Fatalf("%s gave %v, want %q", req.Tool, err, want)
	}
	lines := s.Audit("tool_call")
	if last := lines[len(lines)-1]; last.Get("tool").Str != req.Tool || last.Get("error_code").Str != string(want) {
		t.Errorf("the trail has %s", last)
	}
	return result
}

func TestAWholeResultIsNotPagedAndStillSanitised(t *testing.T) {
	s := start(t)
	for i := range 600 {
		s.Tenant.Put(catalog.AppFirewall, "prod", fmt.Sprintf("a-firewall-with-a-long-name-%d", i), `{}`)
	}
	s.Tenant.Edit(catalog.AppFirewall, "prod", "waf", func(form sim.Doc) { form["metadata"].(sim.Doc)["description"] = "a\u202eb" })
	req := request(s, "list_objects", `{"kind": "app_firewall"}`)
	req.Whole = true
	text := expect(t.Context(), t, s, req, "").JSON
	var page tool.Page[struct{ Name string }]
	if err := json.Unmarshal(text, &page); err != nil || len(page.Items) != 601 || page.NextCursor != "" {
		t.Errorf("got %d items, cursor %q: %v", len(page.Items), page.NextCursor, err)
	}
	if !strings.Contains(string(text), "a<U+202E>b") {
		t.Errorf("not sanitised: %s", text[len(text)-400:])
	}
}

func TestADoorCannotNameItsOwnUser(t *testing.T) {
	s := start(t)
	req := request(s, "get_object", getWAF)
	req.Caller = service.Caller{}
	expect(t.Context(), t, s, req, fault.Unauthenticated)
	// XC knows this one, and the service does not admit it.
	req.Caller, _ = s.Service.Identify(t.Context(), service.Remote(secret.New(sim.ServiceToken), netip.MustParseAddr("192.0.2.1")))
	expect(t.Context(), t, s, req, fault.Unauthenticated)
}

func TestAnyDoorConfirmsInTheSameWay(t *testing.T) {
	s := start(t)
	planned := expect(t.Context(), t, s, request(s, "plan_set_waf_mode", `{"name": "waf", "mode": "blocking"}`), "")
	apply := request(s, "apply_plan", fmt.Sprintf(`{"plan_id": %s}`, gjson.GetBytes(planned.JSON, "plan_id").Raw))
	expect(t.Context(), t, s, apply, fault.ConfirmationRequired)
	apply.Confirmation.CanAsk = true
	q := expect(t.Context(), t, s, apply, "").Question
	s.NoWrites()
	apply.Confirmation.Answer = &plan.Answer{Nonce: q.Challenge, Action: "accept", ObjectName: q.ObjectName, HashPrefix: servertest.Hash(q.Dialog)[:plan.HashPrefixLength]}
	if expect(t.Context(), t, s, apply, ""); len(s.Tenant.Writes()) != 1 {
		t.Errorf("%d writes", len(s.Tenant.Writes()))
	}
}

func TestRetryingAfterXCsErrorsIsNoLoop(t *testing.T) {
	s := start(t, func(s *servertest.Setup) { s.LoopThreshold = "5" })
	req := request(s, "get_object", getWAF)
	mend := s.Tenant.Inject(sim.Fault{Op: catalog.AppFirewall.Get(), Status: http.StatusInternalServerError})
	for range 7 {
		expect(t.Context(), t, s, req, fault.UpstreamError)
	}
	mend()
	for range 5 {
		expect(t.Context(), t, s, req, "")
	}
	expect(t.Context(), t, s, req, fault.LoopDetected)
}

func TestAnInterruptedCallDoesNotBlameXC(t *testing.T) {
	s := start(t)
	req := request(s, "get_object", getWAF)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	mend := s.Tenant.Inject(sim.Fault{Op: catalog.AppFirewall.Get(), Delay: time.Minute, Before: cancel})
	expect(ctx, t, s, req, fault.Cancelled)
	mend()
	s.Tenant.Inject(sim.Fault{Op: catalog.AppFirewall.Get(), Delay: time.Minute, Before: func() { go s.Service.Stop(0) }})
	expect(t.Context(), t, s, req, fault.ServerStopped)
	expect(t.Context(), t, s, request(s, "list_supported_kinds", ""), fault.ServerStopped)
	if s.Service.Ready() == nil {
		t.Error("it is ready after a stop")
	}
}

func TestAReadFinishesWithinAStopsGrace(t *testing.T) {
	s := start(t)
	s.Tenant.Inject(sim.Fault{Op: catalog.AppFirewall.Get(), Delay: 50 * time.Millisecond, Before: func() { go s.Service.Stop(time.Minute) }})
	expect(t.Context(), t, s, request(s, "get_object", getWAF), "")
}

func TestAClientsNameCannotCarryItsTokenOrFloodTheTrail(t *testing.T) {
	s := start(t)
	req := request(s, "list_supported_kinds", "")
	for _, req.Client = range []string{"client " + sim.Token, strings.Repeat("a client ", 1000)} {
		expect(t.Context(), t, s, req, "")
	}
	if trail := s.Stderr(); strings.Contains(trail, sim.Token) || len(trail) > 2000 {
		t.Errorf("got %s", trail)
	}
}
