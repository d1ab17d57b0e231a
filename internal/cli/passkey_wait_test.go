package cli_test

import (
	"bufio"
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/pagetest"
)

// startForLink starts a passkey command, and returns the link that it prints.
func startForLink(t *testing.T, cmd *exec.Cmd) (link string, stderr *bytes.Buffer) {
	t.Helper()
	stderr = new(bytes.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	link, _ = bufio.NewReader(out).ReadString('\n')
	return strings.TrimSpace(link), stderr
}

func TestAPasskeyCommandReportsOnlyItsOwnChange(t *testing.T) {
	t.Parallel()
	env := append(reach(t, sim.New()), "F5XC_MCP_STATE_DIR="+t.TempDir())
	add := command(t, env, "passkey", "add")
	link, _ := startForLink(t, add)
	person := pagetest.New(t, "", "")
	person.OK(person.Open(link))
	person.OK(person.Use("enrol", nil))
	last := person.Reload()
	if !strings.Contains(last, "close this tab") {
		t.Errorf("the page ends with %s", last)
	}
	if err := add.Wait(); err != nil {
		t.Fatal(err)
	}

	waiting := map[*exec.Cmd]*bytes.Buffer{}
	for _, verb := range []string{"remove", "add"} {
		cmd := command(t, env, "passkey", verb)
		_, waiting[cmd] = startForLink(t, cmd)
	}
	run(t, command(t, env, "passkey", "revoke", "secops@example.com"), 0, "Removed 1 passkey")
	for cmd, stderr := range waiting {
		if err := cmd.Wait(); err == nil || !strings.Contains(stderr.String(), "revoked") {
			t.Errorf("%v ended with %v: %s", cmd.Args[1:], err, stderr)
		}
	}
}
