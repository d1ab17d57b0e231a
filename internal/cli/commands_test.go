package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// output checks the exit status, and returns stdout and stderr apart.
func output(t *testing.T, cmd *exec.Cmd, status int) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d:\n%s", cmd.Args[1:], err, status, &errs)
	}
	return out.String(), errs.String()
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// sites has the load balancers prod/lb-0 and so on, without a WAF.
func sites(n int) *sim.Tenant {
	tenant := sim.New()
	for i := range n {
		tenant.Put(catalog.HTTPLoadBalancer, "prod", fmt.Sprint("lb-", i), fmt.Sprintf(`{"domains":["site-%d.example.com"],"http":{}}`, i))
	}
	return tenant
}

func TestRunGivesTheWholeResultAndIsAudited(t *testing.T) {
	t.Parallel()
	env := reach(t, sites(250))
	out, trail := output(t, command(t, env, "run", "Audit-Namespace-Security", "Namespace=prod"), 0)
	if got := gjson.Get(out, "[items.#,total,next_cursor]").Raw; got != "[250,250]" {
		t.Errorf("got %s", got)
	}
	if got := gjson.Get(trail, "[event,tool,email,status]").Raw; got != `["tool_call","audit_namespace_security","secops@example.com","ok"]` {
		t.Errorf("the audit line is %s", trail)
	}
	out, _ = output(t, command(t, env, "run", "trace_request", "url=site-7.example.com/?a=b", "headers=Accept: a, b", "headers=X-A: 1"), 0)
	if got := gjson.Get(out, "[load_balancer,verdict]").Raw; got != `["prod/lb-7","allowed"]` {
		t.Errorf("got %s", got)
	}
	run(t, command(t, env, "run", "audit_namespace_security", "namespace=staging"), 1, "namespace_forbidden")
	run(t, command(t, append(env, "F5XC_MCP_TOPICS=waf"), "run", "trace_request"), 2, "F5XC_MCP_TOPICS")
	run(t, command(t, nil, "run", "trace_request", "--help"), 0, "request_id")
	run(t, command(t, nil, "run", "--help"), 0, "trace_request", "Usage:")
	run(t, command(t, nil, "__complete", "run", "trace_request", "ur"), 0, "url=")
	for _, words := range [][]string{{"run"}, {"run", "private"}, {"run", "trace_request", "private"}, {"audit", "--format", "private"}} {
		if out := run(t, command(t, env, words...), 2); strings.Contains(out, "private") {
			t.Error(out)
		}
	}
}

//proves:run-reads-only confirmation: the command line calls no tool that plans or writes
func TestRunRefusesToPlanEvenInWriteMode(t *testing.T) {
	t.Parallel()
	env := append(reach(t, sites(1)), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "F5XC_MCP_STATE_DIR="+t.TempDir())
	run(t, command(t, env, "run", "plan_block_client", "load_balancer=lb-0", "client=192.0.2.1"), 2, "not a read tool")
	run(t, command(t, env, "run", "apply_plan", "plan_id=x"), 2, "not a read tool")
}

func TestRunFollowsALogsCursor(t *testing.T) {
	t.Parallel()
	tenant := sites(1)
	for i := range 25 {
		tenant.Send("prod", sim.Visit{Time: time.Now().Add(-time.Duration(i+1) * time.Minute), Domain: "site-0.example.com", Path: fmt.Sprint("/", i), ClientIP: "192.0.2.1"})
	}
	env := append(reach(t, tenant), "F5XC_MCP_MAX_EVENTS=10")
	search := func(args ...string) (paths []string, cursor string, calls int) {
		out, trail := output(t, command(t, env, append([]string{"run", "query_access_logs"}, args...)...), 0)
		for _, path := range gjson.Get(out, "items.#.path").Array() {
			paths = append(paths, path.Str)
		}
		if !gjson.Get(out, "window.start").Exists() || gjson.Get(out, "Rest").Exists() {
			t.Errorf("joining pages lost the other members: %.300s", out)
		}
		return paths, gjson.Get(out, "next_cursor").Str, strings.Count(trail, `"tool_call"`)
	}
	all, cursor, calls := search()
	if len(slices.Compact(slices.Clone(all))) != 25 || cursor != "" || calls != 3 {
		t.Fatalf("%d calls gave %q and the cursor %q", calls, all, cursor)
	}
	first, cursor, _ := search("limit=13")
	rest, _, _ := search("cursor=" + cursor)
	if len(first) != 13 || !slices.Equal(append(first, rest...), all) {
		t.Errorf("got %q, then %q", first, rest)
	}
	run(t, command(t, env, "run", "query_access_logs", "limit=10001"), 1, "from 1 to 10000")
}

func TestRunSaysWhatItLeftOut(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	servertest.Bulky(t)
	tenant, now := sites(1), time.Now()
	tenant.AddCopies(sim.AccessLogs, "prod", sim.Visit{}.AccessLog(), 10_001, func(i int) sim.Copy {
		return sim.Copy{Time: now.Add(-time.Minute - time.Duration(i)*100*time.Millisecond)}
	})
	env := append(reach(t, tenant), "F5XC_MCP_MAX_EVENTS=500", "F5XC_MCP_MAX_ITEMS=500")
	out, stderr := output(t, command(t, env, "run", "query_access_logs"), 0)
	if n := gjson.Get(out, "items.#").Int(); n != 10_000 || !strings.Contains(gjson.Get(out, "incomplete").Raw, "first 10000") || !strings.Contains(stderr, "Left out") {
		t.Errorf("got %d records, and incomplete %s", n, gjson.Get(out, "incomplete"))
	}
	if out, _ = output(t, command(t, env, "run", "query_access_logs", "cursor="+gjson.Get(out, "next_cursor").Str), 0); gjson.Get(out, "items.#").Int() != 1 {
		t.Errorf("the cursor gave %.300s", out)
	}
}

func TestVerify(t *testing.T) {
	t.Parallel()
	env := reach(t, sites(1))
	const holds = "guarantees:\n- {name: open, expect: allowed, request: {url: site-0.example.com}}\n"
	file := save(t, holds)
	run(t, command(t, env, "verify", file), 0, "holds", "prod/lb-0", `"tool":"verify"`)
	env = append(env, "F5XC_MCP_GUARANTEES="+file)
	run(t, command(t, env, "verify"), 0, "holds")
	run(t, command(t, env, "verify", save(t, holds+"- {name: b, expect: inspected, request: {url: site-0.example.com}}")), 1, "line 3: ", "1 broken and 0 unknown")
	run(t, command(t, env, "verify", save(t, holds+"- {name: b, expect: allowed, request: {url: typo.example.com}}")), 1, "0 broken and 1 unknown")
	run(t, command(t, env, "verify", save(t, holds+"- {name: b}")), 2, "line 3: ")
	run(t, command(t, append(env, "F5XC_MCP_GUARANTEES="), "verify"), 2, "F5XC_MCP_GUARANTEES")
}

func TestAuditGatesOnWhatIsNewOrUnreadable(t *testing.T) {
	t.Parallel()
	tenant := sites(2)
	tenant.Edit(catalog.HTTPLoadBalancer, "prod", "lb-1", func(form sim.Doc) { form["metadata"].(sim.Doc)["labels"] = sim.Doc{"owner": "web"} })
	env := reach(t, tenant)
	earlier, trail := output(t, command(t, env, "audit", "--format", "JSON", "--team-label", "owner"), 0)
	if got := gjson.Get(earlier, `[complete,summary.waf.none,findings.#(team=="web").load_balancer]`).Raw; got != `[true,2,"lb-1"]` || !strings.Contains(trail, `"tool":"audit"`) {
		t.Errorf("got %s, and the trail %s", got, trail)
	}
	selected, _ := output(t, command(t, env, "audit", "--format", "json", "--select", "owner=web"), 0)
	if got := gjson.Get(selected, `[selector,summary.waf.none,findings.#(load_balancer=="lb-0").id]`).Raw; got != `["owner=web",1]` {
		t.Errorf("the selection gave %s", got)
	}
	run(t, command(t, env, "audit", "--select", "owner=nobody"), 1, "selects no load balancer")
	gate := []string{"audit", "--fail-on", "critical", "--baseline", save(t, earlier)}
	run(t, command(t, env, gate[:3]...), 1, "waf-none", "2 findings at or above critical")
	run(t, command(t, env, gate...), 0, "2 critical (0 new)")
	run(t, command(t, append(env, "F5XC_ALLOWED_NAMESPACES=prod,typo"), gate...), 1, "incomplete", "typo")
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "new", `{"domains":["new.example.com"],"http":{}}`)
	run(t, command(t, env, gate...), 1, "1 new finding at or above critical")
	run(t, command(t, env, "audit", "--baseline", "missing.json"), 2, "the baseline cannot be used")
	run(t, command(t, env, "audit", "--fail-on", "high", "--baseline", ""), 1)
}

//proves:mask-fleet secrets: the audit command's findings are masked like any result
func TestAuditShowsNoHiddenCharacter(t *testing.T) {
	t.Parallel()
	tenant := sites(1)
	tenant.Edit(catalog.HTTPLoadBalancer, "prod", "lb-0", func(form sim.Doc) { form["metadata"].(sim.Doc)["labels"] = sim.Doc{"team": "a\x1b[2J"} })
	run(t, command(t, reach(t, tenant), "audit", "--format", "csv"), 0, "a<U+001B>[2J")
}
