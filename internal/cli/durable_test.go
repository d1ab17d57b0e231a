//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// writing returns no more settings than write mode needs, for a user with a new home.
func writing(t *testing.T, tenant *sim.Tenant) (env []string, home string) {
	t.Helper()
	home = t.TempDir()
	return append(reach(t, tenant), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "HOME="+home), home
}

// kept returns the content of the files below home whose names match.
func kept(t *testing.T, home, pattern string) (contents []string) {
	t.Helper()
	err := filepath.WalkDir(home, func(path string, _ os.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); matches && path != home {
			text, _ := os.ReadFile(path) //nolint:gosec // the test's own files; a folder has no text
			contents = append(contents, string(text))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

func TestWithNoSettingAWriteOutlivesItsServer(t *testing.T) {
	t.Parallel()
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring": {}}`)
	env, home := writing(t, tenant)
	first, other := command(t, env), command(t, env)
	session, _ := connect(t, first), connect(t, other) // as from two editors
	id := planID(call(t, session, "plan_set_waf_mode", servertest.Args{"name": "waf", "mode": "blocking"}))
	if result := call(t, session, "apply_plan", id); !strings.Contains(result, `"applied"`) {
		t.Fatal(result)
	}
	_ = first.Process.Kill()
	_ = session.Close()
	if trails := kept(t, home, "audit*.log"); len(trails) != 2 || !strings.Contains(strings.Join(trails, ""), "plan_applied") {
		t.Errorf("the audit files are %q", trails)
	}

	session = connect(t, command(t, env))
	result := call(t, session, "apply_plan", planID(call(t, session, "plan_revert", id)))
	if object.At[any](tenant.Form(catalog.AppFirewall, "prod", "waf"), "spec", "monitoring") == nil {
		t.Errorf("the revert did not take: %s", result)
	}
}

func TestWriteModeNeedsSomewhereToWrite(t *testing.T) {
	t.Parallel()
	env, _ := writing(t, sim.New())
	run(t, command(t, append(env, "HOME=")), 2, "F5XC_MCP_STATE_DIR")
	run(t, command(t, append(env, "HOME="+os.DevNull)), 2, "F5XC_MCP_STATE_DIR")
}

func TestTheDemoAndReadModeKeepNothing(t *testing.T) {
	t.Parallel()
	env, home := writing(t, sim.New())
	session := connect(t, command(t, append(env, "F5XC_MCP_STATE_DIR="+home), "demo", "--serve"))
	planned := call(t, session, "plan_add_waf_exclusion_rule", servertest.Args{"request_id": sim.FalsePositiveID})
	if result := call(t, session, "apply_plan", planID(planned)); !strings.Contains(result, `"applied"`) {
		t.Error(result)
	}
	call(t, connect(t, command(t, append(env, "F5XC_MCP_MODE=read"))), "list_supported_kinds", nil)
	if files := kept(t, home, "*"); len(files) > 0 {
		t.Errorf("kept %q", files)
	}
}

func TestAServerKilledAtAnyOfTenStepsLeavesWhatItTakesToRevert(t *testing.T) {
	slowtest.Skip(t)
	for step := range 10 {
		if (testing.Short() || !slowtest.Enabled()) && step%9 > 1 {
			continue
		}
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			t.Parallel()
			killAt(t, step, step%2 == 1)
		})
	}
}

// killAt kills the server as it sends a step, which XC takes or does not.
func killAt(t *testing.T, step int, takes bool) {
	const lb = catalog.HTTPLoadBalancer
	tenant := sim.New()
	env, home := writing(t, tenant)
	cmd := command(t, env)
	session, id := connect(t, cmd), servertest.Args{}
	for i := range 10 {
		tenant.Put(lb, "prod", fmt.Sprint("site-", i), fmt.Sprintf(`{"domains": ["s%d.example.com"]}`, i))
		id = planID(call(t, session, "plan_block_client", servertest.Args{"load_balancer": fmt.Sprint("site-", i), "client": "203.0.113.66", "ttl": "1h", "add_to": id["plan_id"]}))
	}
	blocks := func() (n int) {
		for i := range 10 {
			n += len(object.At[[]any](tenant.Form(lb, "prod", fmt.Sprint("site-", i)), "spec", "blocked_clients"))
		}
		return n
	}
	mend := tenant.Inject(sim.Fault{Op: lb.Replace(), Skip: step, Drop: true, Apply: takes, Before: func() { _ = cmd.Process.Signal(syscall.SIGKILL) }})
	call(t, session, "apply_plan", id)
	_ = session.Close()
	mend()

	trail := kept(t, home, "audit.log")[0]
	approved, over := gjson.Get(trail, `..#(outcome=="approved")#|#`).Int(), gjson.Get(trail, `..#(event=="plan_applied")#|#`).Int()
	session = connect(t, command(t, env))
	took := step
	if takes {
		took++
	}
	if approved != 10 || over != int64(step) || blocks() != took {
		t.Errorf("the trail has %d approvals and %d outcomes, and %d sites block", approved, over, blocks())
	}
	if again := call(t, session, "apply_plan", id); !strings.Contains(again, "partly applied") {
		t.Errorf("a client that tries again is told: %s", again)
	}
	revert := call(t, session, "plan_revert", id)
	if result := call(t, session, "apply_plan", planID(revert)); blocks() != 0 {
		t.Errorf("%d blocks are left after %s and %s", blocks(), revert, result)
	}
}
