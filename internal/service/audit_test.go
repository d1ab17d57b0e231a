package service_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAFailingCheckIsAuditedAsFailed(t *testing.T) {
	s := servertest.New(t, sim.Sample(time.Now()), servertest.InProcess)
	check := func() {
		if _, err := s.Service.Check(t.Context(), s.Service.Local()); err != nil {
			t.Fatal(err)
		}
	}
	check()
	s.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.List(), Status: http.StatusForbidden})
	check()
	wantAudited(t, s, "tool_call", "status", "ok", "error")
	wantAudited(t, s, "tool_call", "error_code", "", "check_failed")
}

func TestAGuaranteeThatDoesNotHoldIsAuditedAsFailed(t *testing.T) {
	s := servertest.New(t, sim.Sample(time.Now()), servertest.InProcess)
	for _, expected := range []string{"allowed", "blocked"} {
		path := filepath.Join(t.TempDir(), "guarantees.yaml")
		text := "guarantees:\n  - {name: home, request: {url: 'https://shop.example.com/', ip: 192.0.2.10, country: NL}, expect: " + expected + "}\n"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		all, err := guarantee.File(path).Load()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.Service.Verify(t.Context(), s.Service.Local(), all); err != nil {
			t.Fatal(err)
		}
	}
	wantAudited(t, s, "tool_call", "error_code", "", "check_failed")
}

func TestAClientThatLoopsOverItsQuotaAddsOneAuditLineAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, servertest.InProcess, func(s *servertest.Setup) { s.LoopThreshold = "1" })
		const calls = 1500
		for range calls {
			_, _ = s.Service.Call(t.Context(), request(s, "list_supported_kinds", ""))
			time.Sleep(100 * time.Millisecond)
		}
		s.Stop()

		// Each of the three minutes has one call that passes. The first refusal has a line of its own.
		lines := s.Audit("tool_call")
		counted := len(lines)
		for _, line := range lines {
			counted += int(line.Get("suppressed").Int())
		}
		if len(lines) > 7 || counted != calls {
			t.Errorf("%d lines account for %d calls", len(lines), counted)
		}
	})
}
