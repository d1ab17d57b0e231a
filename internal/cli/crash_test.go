//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestASignalAtEachStepOfAnApply(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	get, put := catalog.AppFirewall.Get(), catalog.AppFirewall.Replace()
	const approved = "plan_confirmation"
	for _, c := range []struct {
		name   string
		signal syscall.Signal
		at     sim.Fault
		// last is the audit trail's last word on the plan.
		last, revert string
		took         bool
	}{
		{"before asking", syscall.SIGKILL, sim.Fault{Op: get}, "plan_created", "rollback_unavailable", false},
		{"after the answer", syscall.SIGKILL, sim.Fault{Op: get, Skip: 1}, approved, "rollback_unavailable", false},
		{"as a request is lost", syscall.SIGKILL, sim.Fault{Op: put, Drop: true}, approved, "never seen to take", false},
		{"as a request takes", syscall.SIGKILL, sim.Fault{Op: put, Drop: true, Apply: true}, approved, "never read back", true},
		{"during the read-back", syscall.SIGKILL, sim.Fault{Op: get, Skip: 3}, approved, "never read back", true},
		{"asked to stop", syscall.SIGTERM, sim.Fault{Op: put, Delay: 300 * time.Millisecond}, "plan_applied", "only monitor", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tenant, dir := sim.New(), t.TempDir()
			tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring": {}}`)
			env := append(reach(t, tenant), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true",
				"F5XC_MCP_AUDIT_LOG="+filepath.Join(dir, "audit.log"), "F5XC_MCP_ROLLBACK_DIR="+filepath.Join(dir, "records"))
			blocking := func() bool {
				return object.At[any](tenant.Form(catalog.AppFirewall, "prod", "waf"), "spec", "blocking") != nil
			}

			cmd := command(t, env)
			session := connect(t, cmd)
			id := planID(call(t, session, "plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"}))
			c.at.Before = func() { _ = cmd.Process.Signal(c.signal) }
			mend := tenant.Inject(c.at)
			if result := call(t, session, "apply_plan", id); strings.Contains(result, `"applied"`) != (c.signal == syscall.SIGTERM) {
				t.Errorf("the client was told: %s", result)
			}
			_ = session.Close()
			mend()
			for deadline := time.Now().Add(5 * time.Second); blocking() != c.took; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("blocking is not %v", c.took)
				}
			}

			trail, _ := os.ReadFile(filepath.Join(dir, "audit.log"))
			lines := slices.DeleteFunc(gjson.GetBytes(trail, "..#.@this").Array(), func(l gjson.Result) bool {
				return slices.Contains([]string{"tool_call", "plan_state", "server_stopped"}, l.Get("event").Str)
			})
			last := lines[len(lines)-1]
			if last.Get("event").Str != c.last {
				t.Errorf("the trail ends with %s, want %s", last, c.last)
			}
			for _, w := range tenant.Writes() {
				if last.Get("body_sha256").Str != object.Digest(w.Body) || last.Get("path").Str != w.URL {
					t.Errorf("%s does not tell what was sent", last)
				}
			}

			session = connect(t, command(t, env))
			revert := call(t, session, "plan_revert", id)
			if !strings.Contains(revert, c.revert) {
				t.Fatalf("want %q in: %s", c.revert, revert)
			}
			if c.took {
				if result := call(t, session, "apply_plan", planID(revert)); blocking() {
					t.Errorf("the revert did not take: %s", result)
				}
			}
		})
	}
}
