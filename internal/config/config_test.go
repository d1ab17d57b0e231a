package config_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	minimal  = "F5XC_TENANT=acme|F5XC_ALLOWED_NAMESPACES=prod|F5XC_API_TOKEN=hunter2"
	overHTTP = "F5XC_API_TOKEN=|F5XC_MCP_TRANSPORT=streamable-http|"
	console  = "https://acme.console.ves.volterra.io"
)

// parse reads the minimal settings, overridden by "NAME=value|NAME=value".
func parse(t *testing.T, variables string) (config.Config, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "F5") || name == "MCPGODEBUG" {
			t.Setenv(name, "") // to be restored
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, name := range []string{"HOME", "XDG_STATE_HOME", "LOCALAPPDATA"} {
		t.Setenv(name, t.TempDir())
	}
	for entry := range strings.SplitSeq(minimal+"|"+variables, "|") {
		if name, value, ok := strings.Cut(entry, "="); ok {
			t.Setenv(name, value)
		}
	}
	return config.FromEnvironment().Parse()
}

func TestDefaultsAreSafeWhateverElseIsInTheEnvironment(t *testing.T) {
	c, err := parse(t, "MODE=write|ENABLE_WRITES=true|API_TOKEN=x|HTTPS_PROXY=http://127.0.0.1:1|OTEL_EXPORTER_OTLP_HEADERS=a=b|F5XC_P12_FILE=x|"+
		"F5XC_NAMESPACE=x|F5XC_API_KEY=x|F5XC_TOKEN=x|F5XC_URL=x|F5XC_TENANT_ID=x|F5XC_CA_BUNDLE=x|F5XC_LOG_LEVEL=x|F5XC_TIMEOUT=x|F5XC_API_TOKEN2=x|F5XC_PORT=1|"+
		"F5XC_MCP_PORT=tcp://127.0.0.1:443|F5XC_MCP_SERVICE_HOST=127.0.0.1|F5XC_MCP_PORT_443_TCP_PROTO=tcp|F5XC_MCP_TIMEOUT_S=")
	if err != nil {
		t.Fatal(err)
	}
	want := config.Config{
		BaseURL: c.BaseURL, Namespaces: []string{"prod"}, Token: c.Token, StateDir: c.StateDir, SparePasskeys: c.SparePasskeys, Topics: catalog.Topics(), BindAddress: "127.0.0.1:8765",
		Timeout: 20 * time.Second, MaxResponseBytes: 64 << 20, PlanTTL: 5 * time.Minute, AuditMaxSizeMB: 100, LogLevel: slog.LevelInfo, SecondApproval: "off",
		Limits:   config.Limits{MaxItems: 200, MaxEvents: 100, MaxWindow: 744 * time.Hour, MinIPv4PrefixLen: 16},
		Quota:    quota.Limits{PerUser: 60, Global: 300, Loop: 5},
		Identity: identity.Options{CacheTTL: 5 * time.Minute, RefusedPerMinute: 30},
	}
	if diff := cmp.Diff(fmt.Sprintf("%+v", want), fmt.Sprintf("%+v", c)); diff != "" {
		t.Error(diff)
	}
	if _, set := os.LookupEnv("OTEL_EXPORTER_OTLP_HEADERS"); set {
		t.Error("OpenTelemetry would still obey OTEL_*")
	}
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	type c = config.Config
	base := func(c c) any { return c.BaseURL }
	topics := func(c c) any { return c.Topics }
	writes := func(c c) any { return c.Writes() }
	for _, tt := range []struct {
		variables string
		get       func(c) any
		want      string
	}{
		{"F5XC_TENANT= Acme\n", base, console},
		{"F5XC_TENANT=acme.console.ves.volterra.io", base, console},
		{"F5XC_TENANT=" + console + "/api/", base, console},
		{"F5XC_TENANT=" + console + "?from=mail", base, console},
		{"F5XC_API_URL=" + console + "/web/home", base, console},
		{"F5XC_API_URL=HTTPS://XC.example.com:8443/gateway/api/", base, "https://xc.example.com:8443/gateway"},
		{"F5XC_API_TOKEN= hunter2=\n", func(c c) any { return c.Token.Reveal() }, "hunter2="},
		{"F5XC_ALLOWED_NAMESPACES= Prod, ,shared,prod,", func(c c) any { return c.Namespaces }, "[prod shared]"},
		{"F5XC_MCP_TOPICS=Posture, waf", topics, "[core waf posture]"},
		{"F5XC_MCP_TOPICS=-waf,waf,dns", topics, "[core dns]"},
		{"F5XC_MCP_TOPICS=all,-dns", func(c c) any { return len(catalog.Topics()) - len(c.Topics) }, "1"},
		{"F5XC_MCP_TOPICS=-dns", func(c c) any { return len(catalog.Topics()) - len(c.Topics) }, "1"},
		{"F5XC_MCP_MODE=WRITE |F5XC_MCP_ENABLE_WRITES=True", writes, "true"},
		{"F5XC_MCP_MODE=write", writes, "false"},
		{"F5XC_MCP_ENABLE_WRITES=true", writes, "false"},
		{"F5XC_API_TOKEN=|F5XC_MCP_TRANSPORT=HTTP", func(c c) any { return c.HTTP }, "true"},
		{"F5XC_MCP_SHOW_VALUES=Yes", func(c c) any { return c.ShowValues }, "true"},
		{"F5XC_MCP_TIMEOUT_S= 010", func(c c) any { return c.Timeout }, "10s"},
		{"F5XC_MCP_RATE_PER_MINUTE=1000000000|F5XC_MCP_LOOP_THRESHOLD=0", func(c c) any { return c.Quota }, "{1000000000 300 0}"},
		{"F5XC_MCP_AUDIT_LOG=Stderr", func(c c) any { return c.AuditLog }, ""},
		{"F5XC_MCP_OTLP_ENDPOINT=http://127.0.0.1:4318/", func(c c) any { return c.OTLPEndpoint }, "http://127.0.0.1:4318/v1/traces"},
		{"F5XC_MCP_OTLP_HEADERS=a=b, Authorization=Basic%20eA==,", func(c c) any { return c.OTLPHeaders["Authorization"].Reveal() }, "Basic eA=="},
		{overHTTP + "F5XC_MCP_BIND_HOST=[::1]", func(c c) any { return c.BindAddress }, "[::1]:8765"},
		{
			overHTTP + "F5XC_MCP_BIND_HOST=0.0.0.0|F5XC_MCP_ALLOW_NON_LOOPBACK_BIND=yes|F5XC_MCP_ALLOWED_HOSTS=https://MCP.example.com/mcp|F5XC_MCP_ALLOWED_ORIGINS=https://App.example.com/",
			func(c c) any { return slices.Concat(c.AllowedHosts, c.AllowedOrigins) }, "[mcp.example.com https://app.example.com]",
		},
	} {
		if c, err := parse(t, tt.variables); err != nil || fmt.Sprint(tt.get(c)) != tt.want {
			t.Errorf("%q gave %v, %v; want %s", tt.variables, tt.get(c), err, tt.want)
		}
	}
}

//proves:near-miss confirmation: A misspelt kill switch stops start-up
func TestABadSettingIsNamedAndNotEchoed(t *testing.T) {
	// The last variable of each case is the one that must be named.
	for variables, says := range map[string]string{
		"F5XC_TENANT=":                      "required",
		"F5XC_TENANT=example.com/hunter2":   "short name",
		"F5XC_ALLOWED_NAMESPACES= ,":        "required",
		"F5XC_ALLOWED_NAMESPACES=prod,*":    "item 2",
		"F5XC_API_TOKEN=":                   "required over stdio",
		"F5XC_API_TOKEN=${F5XC_API_TOKEN}":  "unexpanded",
		"F5XC_API_URL=http://example.com":   "https://",
		"F5XC_MCP_TOPICS=waf,wfa":           `"wfa" is not a topic; the topics are core load_balancing`,
		"F5XC_MCP_TOPICS=-core":             "always on",
		"F5XC_MCP_MAX_EVENTS=501":           "from 1 to 500",
		"F5XC_MCP_WRITE_KILL_SWITCH=~/stop": "full path",
		"F5XC_MCP_CA_BUNDLE=config.go":      "no PEM",
		"F5XC_MCP_CA_BUNDLE=absent":         "readable",
		"F5XC_MCP_ALLOWED_HOSTS=*":          "no wildcards",
		"F5XC_MCP_ALLOWED_ORIGINS=*":        "no wildcards",
		"MCPGODEBUG=x=1":                    "unset it",

		"F5XC_API_URL=https://other.console.ves.volterra.io.": "another tenant",
		"F5XC_API_URL=https://other.staging.volterra.us/api":  "another tenant",
		"F5XC_MCP_HTTPS_PROXY=ann:hunter2@example.com":        "http://",
		"F5XC_API_URL=https://ann:hunter2@example.com":        "credentials",
		"F5XC_MCP_VALKEY_URL=redis://:hunter2/x@example.com":  "redis://",
		"F5XC_MCP_OTLP_HEADERS=Authorization: Bearer hunter2": "name=value",

		overHTTP + "F5XC_API_TOKEN=hunter2":                                                              "must not be set",
		overHTTP + "F5XC_MCP_BIND_HOST=127.0.0.1:9000":                                                   "F5XC_MCP_BIND_PORT",
		overHTTP + "F5XC_MCP_ALLOWED_HOSTS=example.com|F5XC_MCP_BIND_HOST=0.0.0.0":                       "not loopback",
		overHTTP + "F5XC_MCP_BIND_HOST=::|F5XC_MCP_ALLOW_NON_LOOPBACK_BIND=true|F5XC_MCP_ALLOWED_HOSTS=": "required",

		"F5XC_MCP_ENABLE_WRITE=true": "did you mean F5XC_MCP_ENABLE_WRITES?",
		"F5XC_MCP_PORT=9000":         "did you mean F5XC_MCP_BIND_PORT?",
		"F5XC_MCP_KILL_SWITCH=/stop": "did you mean F5XC_MCP_WRITE_KILL_SWITCH?",
		"F5XC_MCP_TOKEN=hunter2":     "did you mean F5XC_API_TOKEN?",

		"F5XC_WRITE_KILL_SWITCH=/stop":    "did you mean F5XC_MCP_WRITE_KILL_SWITCH?",
		"F5XC_KILLSWITCH=/stop":           "did you mean F5XC_MCP_WRITE_KILL_SWITCH?",
		"F5XC_MPC_WRITE_KILL_SWICH=/stop": "did you mean F5XC_MCP_WRITE_KILL_SWITCH?",
		"F5XC_AUDIT_LOG=/audit.log":       "did you mean F5XC_MCP_AUDIT_LOG?",
		"F5_XC_MCP_AUDITLOG=/audit.log":   "did you mean F5XC_MCP_AUDIT_LOG?",
		"F5XC_TOPICS=waf":                 "did you mean F5XC_MCP_TOPICS?",

		"F5XC_MCP_STATE_DIR=state":                      "full path",
		"F5XC_API_TOKEN_FILE=/token":                    "only one",
		"F5XC_API_TOKEN=|F5XC_API_TOKEN_FILE=hunter2":   "readable",
		"F5XC_API_TOKEN=|F5XC_API_TOKEN_FILE=config.go": "token alone",
		"F5XC_API_TOKEN=|F5XC_API_TOKEN_FILE=~/token":   "full path",
		overHTTP + "F5XC_API_TOKEN_FILE=/token":         "must not be set",
	} {
		name, _, _ := strings.Cut(variables[strings.LastIndex(variables, "|")+1:], "=")
		_, err := parse(t, variables)
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, name+": ") || !strings.Contains(got, says) || strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("%q gave: %s", variables, got)
		}
	}
}

func TestAllBadSettingsAreReportedAtOnce(t *testing.T) {
	freeText := []string{"F5XC_API_TOKEN", "F5XC_MCP_VALKEY_PASSWORD", "F5XC_MCP_BIND_HOST"}
	_, err := parse(t, strings.Join(config.Names(), "=~hunter2|")+"=~hunter2")
	got := "\n" + fmt.Sprint(err)
	for _, name := range config.Names() {
		if !strings.Contains(got, "\n"+name+": ") && !slices.Contains(freeText, name) {
			t.Errorf("%s is not reported", name)
		}
	}
	if strings.Contains(got, "hunter2") {
		t.Errorf("a value is echoed:%s", got)
	}
}

func TestAConfigPrintsNoSecret(t *testing.T) {
	c, err := parse(t, "F5XC_MCP_VALKEY_URL=rediss://:hunter2@example.com|F5XC_MCP_VALKEY_PASSWORD=hunter2|F5XC_MCP_OTLP_HEADERS=a=hunter2")
	if got := fmt.Sprintf("%+v %#v", c, c); err != nil || strings.Contains(got, "hunter2") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTheCABundleIsTrusted(t *testing.T) {
	source := httptest.NewTLSServer(nil) // for its certificate
	source.Close()
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := parse(t, "F5XC_MCP_CA_BUNDLE="+path)
	if err == nil {
		_, err = source.Certificate().Verify(x509.VerifyOptions{Roots: c.Roots})
	}
	if err != nil {
		t.Error(err)
	}
}

func TestATokenFileAsPeopleSaveIt(t *testing.T) {
	for name, content := range map[string]string{
		"by echo":       "a+b=\n",
		"by Notepad":    "\xef\xbb\xbfa+b= \r\n\r\n",
		"by PowerShell": "\xff\xfea\x00+\x00b\x00=\x00\r\x00\n\x00",
	} {
		path := filepath.Join(t.TempDir(), "my token.txt")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := parse(t, "F5XC_API_TOKEN=|F5XC_API_TOKEN_FILE="+path); err != nil || c.Token.Reveal() != "a+b=" {
			t.Errorf("saved %s: got %q, %v", name, c.Token.Reveal(), err)
		}
	}
}

//proves:records-on-disk trail: Write mode keeps its audit file and revert records on disk, with no setting
//proves:nowhere-durable trail: With nowhere to keep them, it does not start
func TestWriteModeAlwaysHasAnAuditFileAndRecordsOnDisk(t *testing.T) {
	const writes = "F5XC_MCP_MODE=write|F5XC_MCP_ENABLE_WRITES=true|"
	for _, variables := range []string{writes, writes + "F5XC_MCP_AUDIT_LOG=stderr", writes + "F5XC_MCP_VALKEY_URL=valkey://127.0.0.1:1"} {
		c, err := parse(t, variables)
		if err != nil || c.AuditLog != filepath.Join(c.StateDir, "audit", "audit.log") || !c.AuditEcho || c.RollbackDir != filepath.Join(c.StateDir, "rollback") {
			t.Errorf("%q gave %+v, %v", variables, c, err)
		}
	}
	const homeless = writes + "HOME=|XDG_STATE_HOME=|LOCALAPPDATA=|"
	if _, err := parse(t, homeless); !strings.HasPrefix(fmt.Sprint(err), "F5XC_MCP_STATE_DIR: required") {
		t.Errorf("with nowhere to write: %v", err)
	}
	if c, err := parse(t, homeless+"F5XC_MCP_AUDIT_LOG=a.log|F5XC_MCP_ROLLBACK_DIR=r"); err != nil || c.AuditLog != "a.log" || c.AuditEcho || c.RollbackDir != "r" {
		t.Errorf("with places of their own: %+v, %v", c, err)
	}
}
