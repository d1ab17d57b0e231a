package cli_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// withTwoApprovers adds what the chart sets for a second approval.
func withTwoApprovers(t *testing.T, env []string) []string {
	t.Helper()
	return inWriteMode(t, env, "F5XC_MCP_TRANSPORT=streamable-http", "F5XC_MCP_PUBLIC_URL=https://localhost", "F5XC_MCP_SECOND_APPROVAL=high",
		"F5XC_MCP_APPROVERS=lead@example.com,oncall@example.com", "F5XC_MCP_NOTIFY_URL=https://localhost/hook")
}

func TestCommandsTakeTheSettingsOfAServerWithApprovers(t *testing.T) {
	env := withTwoApprovers(t, reach(t, sim.Sample(time.Now())))
	says(t, env, 0, "check", "ok mode write")
	says(t, env, 0, "run list_namespaces", "prod")
}

// A pod has no token, and its image has no shell with which to set one.
func TestCheckTakesTheTokenFromStdin(t *testing.T) {
	env := withTwoApprovers(t, reach(t, sim.Sample(time.Now())))
	isToken := func(setting string) bool { return strings.HasPrefix(setting, "F5XC_API_TOKEN=") }
	token := strings.TrimPrefix(env[slices.IndexFunc(env, isToken)], "F5XC_API_TOKEN=")
	env = slices.DeleteFunc(env, isToken)

	for _, c := range []struct {
		name, stdin, setting string
		status               int
		want                 string
	}{
		{"a token", token + "\n", "", 0, "secops@example.com"},
		{"over the settings' token", token, "F5XC_API_TOKEN=another", 0, "secops@example.com"},
		{"over the settings' file", token, "F5XC_API_TOKEN_FILE=/missing", 0, "secops@example.com"},
		{"nothing", "\n", "F5XC_API_TOKEN=" + token, 2, "kubectl exec -i"},
		{"two lines", token + "\n" + token, "", 2, "the token alone"},
		{"too much", strings.Repeat(token, 1000), "", 2, "the token alone"},
	} {
		t.Run(c.name, func(t *testing.T) {
			check := command(t, slices.Concat(env, strings.Fields(c.setting)), "check", "--token-stdin")
			check.Stdin = strings.NewReader(c.stdin)
			if out := run(t, check, c.status); !strings.Contains(out, c.want) || strings.Contains(out, token) {
				t.Errorf("want %q, and no token, in: %s", c.want, out)
			}
		})
	}
}
