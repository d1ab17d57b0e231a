package mcpserver_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/valkeytest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestACallsLineSaysWhoCalledFromWhereAndHowLong(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		s := start(t, servertest.Over(pairing))
		s.OK("list_supported_kinds", nil)
		s.OK("list_supported_kinds", nil) // in less than a millisecond
		line := s.Audit("tool_call")[1]
		fromLoopback := line.Get("client_address").Str == "127.0.0.1"
		if line.Get("client").Str != "servertest test" || fromLoopback != pairing.HTTP || !line.Get("duration_ms").Exists() {
			t.Errorf("got %s", line)
		}
	})
}

func TestTheTrailHasEachTurnOfTheKillSwitch(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "stop")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, func(s *setup) { s.KillSwitch = path })
	eventually(t, "the switch to be seen", func() bool { return len(s.Audit("kill_switch")) > 0 })
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	s.Stop()
	wantAudit(t, s, "", "event", "server_started", "kill_switch", "kill_switch", "server_stopped")
	wantAudit(t, s, "kill_switch", "engaged", "true", "false")
}

type switchedDisk struct{ full atomic.Bool }

func (d *switchedDisk) Write(line []byte) (int, error) {
	if d.full.Load() {
		return 0, syscall.ENOSPC
	}
	return len(line), nil
}

func TestAServerThatCannotAuditIsNotReady(t *testing.T) {
	t.Parallel()
	var disk switchedDisk
	s := start(t, servertest.Over(servertest.HTTPModern), func(s *setup) { s.Stderr = &disk })
	disk.full.Store(true)
	s.Fail("get_object", getWAF, fault.AuditUnavailable)
	if got := do(t, http.MethodGet, s.URL+"/readyz", ""); got.status != http.StatusServiceUnavailable || !strings.Contains(got.body, "audit") {
		t.Errorf("with a full disk: %+v", got)
	}
	metrics := do(t, http.MethodGet, s.URL+"/metrics", "").body
	if wantIn(t, metrics, "f5xc_mcp_audit_up 0", "f5xc_mcp_audit_failures_total "); strings.Contains(metrics, "f5xc_mcp_audit_failures_total 0") {
		t.Error("no failure was counted")
	}

	disk.full.Store(false) // and no call comes, since it is not ready
	if got := do(t, http.MethodGet, s.URL+"/readyz", ""); got.status != http.StatusOK || len(s.Audit("audit_resumed")) != 1 {
		t.Errorf("with room again: %+v", got)
	}
}

func TestMetricsCoverWritesAndXC(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Over(servertest.HTTPModern))
	s.Change("plan_set_waf_mode", toMonitoring)
	s.Tenant.Inject(sim.Fault{Op: catalog.AppFirewall.Get(), Status: http.StatusInternalServerError})
	s.Fail("get_object", getWAF, fault.UpstreamError)
	wantIn(t, do(t, http.MethodGet, s.URL+"/metrics", "").body,
		`f5xc_mcp_build_info{mode="write",version="test"} 1`, `f5xc_mcp_audit_up 1`, `f5xc_mcp_audit_failures_total 0`,
		`f5xc_mcp_plans_total{risk="high"} 1`, `f5xc_mcp_confirmations_total{outcome="approved"} 1`,
		`f5xc_mcp_writes_total{outcome="applied",risk="high"} 1`, `f5xc_mcp_writes_total{outcome="unknown",risk="standard"} 0`,
		`f5xc_mcp_xc_requests_total{api="config",status="500"} 1`, `f5xc_mcp_xc_request_duration_seconds_count{api="web"} `,
	)
}

func TestAValkeyThatIsDownShowsAndTakesNoPodOut(t *testing.T) {
	t.Parallel()
	valkey := valkeytest.Start(t)
	s := start(t, servertest.Over(servertest.HTTPModern), func(s *setup) { s.ValkeyURL = valkey.URL })
	wantIn(t, do(t, http.MethodGet, s.URL+"/metrics", "").body, "f5xc_mcp_valkey_up 1")
	valkey.Stop()
	wantIn(t, do(t, http.MethodGet, s.URL+"/metrics", "").body, "f5xc_mcp_valkey_up 0")
	wantIn(t, do(t, http.MethodGet, s.URL+"/readyz", "").body, "ok")
}

func TestAClientThatAsksIsToldOfProgress(t *testing.T) {
	t.Parallel()
	servertest.EachPairing(t, func(t *testing.T, pairing servertest.Pairing) {
		heard := make(chan *mcp.ProgressNotificationParams, 8)
		var told []*mcp.ProgressNotificationParams
		done := make(chan struct{})
		slow := func(ctx context.Context, _ *tool.Call, _ struct{}) (struct{}, error) {
			defer close(done)
			for _, stage := range []string{"listing", "reading"} {
				progress.Start(ctx, stage, 2)
				select {
				case note := <-heard:
					told = append(told, note)
				case <-ctx.Done():
				}
			}
			return struct{}{}, nil
		}
		s := start(t, servertest.Over(pairing), func(s *setup) { s.Extra = append(s.Extra, tool.Read("slow", "", "", slow)) })
		c := s.Connect(sim.Token, func(o *mcp.ClientOptions) {
			o.ProgressNotificationHandler = func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { heard <- req.Params }
		})
		if _, err := c.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "slow", Meta: mcp.Meta{"progressToken": "p"}}); err != nil {
			t.Fatal(err)
		}
		<-done
		if len(told) != 2 || told[0].ProgressToken != "p" || told[1].Message != "reading: 0 of 2" || told[1].Progress <= told[0].Progress {
			t.Errorf("told %+v", told)
		}
	})
}
