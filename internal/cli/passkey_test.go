package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/pagetest"
)

func TestPasskeysAreAddedListedAndRevokedWithAnAuditTrail(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env := append(reach(t, sim.New()), "F5XC_MCP_STATE_DIR="+dir) // in read mode
	run(t, command(t, env, "passkey", "list"), 0, "secops@example.com has no passkey")
	run(t, command(t, env, "passkey", "remove"), 1, "nothing to remove")
	run(t, command(t, env, "passkey", "add", "--server", "http://waap.example.com"), 2, "must start with https://")

	add := command(t, env, "passkey", "add")
	link, _ := startForLink(t, add)
	pagetest.New(t, "", "").Enrol(link)
	if err := add.Wait(); err != nil {
		t.Fatal(err)
	}

	run(t, command(t, env, "passkey", "list"), 0, "Laptop")
	run(t, command(t, env, "passkey", "remove", "phone"), 1, "give its id")
	run(t, command(t, env, "passkey", "restore", "--empty"), 1, "nothing needs restoring")
	run(t, command(t, env, "passkey", "revoke", "secops@example.com"), 0, "Removed 1 passkey")
	trail, err := os.ReadFile(filepath.Join(dir, "audit", "audit.log"))
	for _, event := range []string{"passkey_link", "passkey_added", "passkey_removed"} {
		if !strings.Contains(string(trail), event) {
			t.Errorf("the trail lacks %s (%v): %s", event, err, trail)
		}
	}
}
