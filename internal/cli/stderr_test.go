//go:build unix

package cli_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
)

func TestAHostThatNeverReadsStderrLosesNoCallAndNoLine(t *testing.T) {
	t.Parallel()
	slowtest.Skip(t)
	const calls = 300 // their lines are more than a pipe holds
	state := t.TempDir()
	unread, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unread.Close() })
	cmd := command(t, append(reach(t, sim.New()), "F5XC_MCP_STATE_DIR="+state,
		"F5XC_MCP_RATE_PER_MINUTE=9999", "F5XC_MCP_GLOBAL_RATE_PER_MINUTE=9999", "F5XC_MCP_LOOP_THRESHOLD=0"))
	cmd.Stderr = stderr
	session := connect(t, cmd)
	_ = stderr.Close()
	for i := range calls {
		if text := call(t, session, "list_supported_kinds", nil); !gjson.Valid(text) {
			t.Fatalf("call %d: %s", i, text)
		}
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if _ = session.Wait(); session.Close() != nil || !cmd.ProcessState.Success() {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}

	piped, _ := io.ReadAll(unread)
	kept, _ := os.ReadFile(filepath.Join(state, "audit", "audit.log"))
	audited := map[int64]bool{}
	for line := range strings.Lines(string(piped) + string(kept)) {
		if gjson.Get(line, "event").Str == "tool_call" {
			audited[gjson.Get(line, "seq").Int()] = true
		}
	}
	if len(audited) != calls || !strings.Contains(string(kept), "server_stopped") {
		t.Errorf("%d calls are audited, in %d bytes on stderr and %d on disk", len(audited), len(piped), len(kept))
	}
}
