package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func firewallPlan(t *testing.T, namespace, mode string) []byte {
	t.Helper()
	firewall := func(mode string) string {
		return "resource \"volterra_app_firewall\" \"waf\" {\nname = \"waf\"\nnamespace = \"" + namespace + "\"\n" + mode + " = true\n}"
	}
	return tftest.File(tftest.Update(t, firewall("blocking"), firewall(mode)))
}

func TestReviewGatesAPipelineAndOnlyReads(t *testing.T) {
	t.Parallel()
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"app_firewall":{"name":"waf"}}`)
	auditFile := filepath.Join(t.TempDir(), "audit.log")
	env := append(reach(t, tenant), "F5XC_MCP_AUDIT_LOG="+auditFile, "F5XC_MCP_STATE_DIR="+t.TempDir(), "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true")
	review := func(file []byte, status int, want string, flags ...string) string {
		t.Helper()
		cmd := command(t, env, append([]string{"review", "-"}, flags...)...)
		cmd.Stdin = bytes.NewReader(file)
		return run(t, cmd, status, want)
	}

	weakens := firewallPlan(t, "prod", "monitoring")
	review(weakens, 0, "HIGH RISK")
	review(weakens, 1, "## WAF review: high risk", "--format", "Markdown", "--fail-on", "high")
	review(firewallPlan(t, "prod", "blocking"), 0, "NO CHANGE TO PROTECTION", "--fail-on", "high")
	review(firewallPlan(t, "staging", "blocking"), 1, "not in F5XC_ALLOWED_NAMESPACES", "--fail-on", "high")
	if codes := gjson.Get(review(weakens, 0, `"format_version": 1`, "--format", "json"), "risk_codes").Raw; !strings.Contains(codes, "only_monitors") {
		t.Errorf("the risk codes are %s", codes)
	}

	trail, err := os.ReadFile(auditFile)
	if n := bytes.Count(trail, []byte(`"tool":"review"`)); err != nil || n != 5 {
		t.Errorf("%d reviews were audited, want 5: %v", n, err)
	}
	if writes := tenant.Writes(); len(writes) > 0 {
		t.Errorf("it wrote: %v", writes)
	}
}

func TestReviewRefusesAWrongFileBeforeItNeedsSettings(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	binary := filepath.Join(dir, "plan.bin")
	huge := filepath.Join(dir, "huge.json")
	for _, path := range []string{binary, huge} {
		if err := os.WriteFile(path, []byte("PK\x03\x04"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Truncate(huge, terraform.MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	run(t, command(t, nil, "review", binary), 2, "a binary plan", "terraform show -json")
	run(t, command(t, nil, "review", huge), 2, "larger than 256 MiB")
	run(t, command(t, nil, "review", dir), 2, "cannot be read")
	if out := run(t, command(t, nil, "review", "typed-token"), 2, "cannot be read"); strings.Contains(out, "typed-token") {
		t.Errorf("it quotes its argument: %s", out)
	}
}
