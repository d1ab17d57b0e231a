package cli_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/testmain"
)

// program is the real binary, installed away from the checkout.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "f5xc-waap-mcp")
	if err != nil {
		panic(err)
	}
	install := exec.Command("go", "install", "../../cmd/f5xc-waap-mcp")
	install.Env = append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0")
	if out, err := install.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	program = filepath.Join(dir, "f5xc-waap-mcp")
	testmain.Run(m)
	_ = os.RemoveAll(dir)
}

// command has no environment but env, and the switch with which guardcheck takes a guard out.
func command(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "GUARDCHECK_") })
	cmd.Env, cmd.Dir = append(cmd.Env, env...), t.TempDir()
	return cmd
}

// run checks the exit status, and that the output holds every part.
func run(t *testing.T, cmd *exec.Cmd, status int, parts ...string) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Errorf("%v exited with %d, want %d:\n%s", cmd.Args[1:], got, status, out)
	}
	for _, part := range parts {
		if !bytes.Contains(out, []byte(part)) {
			t.Errorf("%v did not print %q:\n%s", cmd.Args[1:], part, out)
		}
	}
	return string(out)
}

// reach serves tenant over TLS, and returns the settings of a server for it.
func reach(t *testing.T, tenant *sim.Tenant) []string {
	t.Helper()
	front := httptest.NewTLSServer(tenant)
	t.Cleanup(front.Close)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{
		"F5XC_TENANT=acme-corp", "F5XC_API_URL=" + front.URL + "/api/", "F5XC_MCP_CA_BUNDLE=" + bundle,
		"F5XC_API_TOKEN=" + sim.Token + "\n", "F5XC_ALLOWED_NAMESPACES=prod",
	}
}

// connect starts the program and speaks MCP to it, approving every dialog.
func connect(t *testing.T, cmd *exec.Cmd) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler: func(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return servertest.Approve(ctx, req.Params), nil
		},
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// call returns the result's text, or else the error's.
func call(t *testing.T, session *mcp.ClientSession, tool string, args servertest.Args) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return err.Error()
	}
	return servertest.Text(result)
}

func planID(planned string) servertest.Args { return servertest.PlanID(gjson.Parse(planned)) }

func TestUsage(t *testing.T) {
	t.Parallel()
	run(t, command(t, nil, "version"), 0, "f5xc-waap-mcp ")
	run(t, command(t, nil, "--help"), 0, "demo --serve", "F5XC_TENANT")
	if out := run(t, command(t, nil, "--token", "private"), 2, "--help"); strings.Contains(out, "private") {
		t.Error(out)
	}
}

func TestBadSettingsAreAllReportedAtOnce(t *testing.T) {
	t.Parallel()
	env := []string{"F5XC_MCP_MODE=private", "F5XC_MCP_ENABLE_WRITE=true", "F5XC_MCP_VALKEY_URL=http://user:private@127.0.0.1", "API_TOKEN=ignored"}
	out := run(t, command(t, env), 2,
		"F5XC_TENANT: ", "F5XC_ALLOWED_NAMESPACES: ", "F5XC_API_TOKEN: ", "F5XC_MCP_MODE: ", "F5XC_MCP_VALKEY_URL: ", "did you mean F5XC_MCP_ENABLE_WRITES?")
	if strings.Contains(out, "private") {
		t.Errorf("a value was echoed:\n%s", out)
	}
	shared := t.TempDir()
	if err := os.Chmod(shared, os.ModeSticky|0o777); err != nil {
		t.Fatal(err)
	}
	env = append(reach(t, sim.New()), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "F5XC_MCP_STATE_DIR="+t.TempDir())
	for _, bad := range []string{
		"F5XC_MCP_AUDIT_LOG=" + shared, "F5XC_MCP_ROLLBACK_DIR=" + shared,
		"F5XC_MCP_WRITE_KILL_SWITCH=stop", "F5XC_MCP_WRITE_KILL_SWITCH=/home/$USER/stop", `F5XC_MCP_WRITE_KILL_SWITCH="/run/stop"`,
	} {
		name, _, _ := strings.Cut(bad, "=")
		run(t, command(t, append(env, bad)), 2, name)
	}
}

func TestStdioEndsWithItsInput(t *testing.T) {
	t.Parallel()
	env := reach(t, sim.New())
	cmd := command(t, env)
	if out, err := cmd.Output(); err != nil || len(out) > 0 {
		t.Errorf("with no input: %v, and on stdout %q", err, out)
	}

	// A version that initialize cannot agree on, and a call that takes a while.
	cmd = command(t, env)
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2027-01-01","capabilities":{},"clientInfo":{"name":"pipe"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_namespaces"}}
`)
	if out := run(t, cmd, 0, `"protocolVersion":"2025-11-25"`, `"id":2`, "not_found"); strings.Contains(out, "resultType") {
		t.Errorf("an older session got a modern result:\n%s", out)
	}

	cmd = command(t, env)
	cmd.Stdin = strings.NewReader("not JSON\n")
	run(t, cmd, 0, `"code":-32700`)
}

func TestTheDemoTellsTheWholeStory(t *testing.T) {
	t.Parallel()
	run(t, command(t, []string{"F5XC_MCP_MODE=nonsense"}, "demo"), 0,
		"> audit_namespace_security", "prod/legacy", "> explain_request", "41", "SHA-256: ", "the tour typed that itself",
		"> plan_revert", "1. REMOVE spec.waf_exclusion", "> plan_tune_firewall", "It excludes 1 likely false positive",
		"> plan_block_client", "Effect: Blocks 203.0.113.66 on 4 load balancers", `"event":"plan_applied"`, " applying\n")
}

func TestTheDemoServerReachesNothingElse(t *testing.T) {
	t.Parallel()
	actual := sim.Sample(time.Now())
	env := reach(t, actual)
	audit := filepath.Join(t.TempDir(), "audit.log")
	env = append(env, "F5XC_MCP_AUDIT_LOG="+audit, "F5XC_MCP_OTLP_ENDPOINT="+strings.TrimPrefix(env[1], "F5XC_API_URL="))
	session := connect(t, command(t, env, "demo", "--serve"))
	planned := call(t, session, "plan_set_waf_mode", servertest.Args{"name": "api-waf", "mode": "blocking"})
	for _, text := range []string{planned, call(t, session, "apply_plan", planID(planned)), call(t, session, "get_object", nil)} {
		if !strings.Contains(text, `"simulated":true`) && !strings.HasSuffix(text, "(simulated tenant)") {
			t.Errorf("it does not say that it is simulated: %s", text)
		}
	}
	_ = session.Close()
	if _, err := os.Stat(audit); err == nil || len(actual.Requests()) > 0 {
		t.Error("the demo used the real settings")
	}
}
