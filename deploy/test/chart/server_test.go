package chart_test

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

// accepted is files/accepted.yaml.
type accepted struct {
	Topics   []string
	Settings map[string]struct {
		Words       []string
		Least, Most int
	}
}

// A server is the path of the real binary.
type server string

// complaints returns what the server says against these settings. For want of a token it goes no further, and calls nobody.
func (s server) complaints(t *testing.T, settings map[string]string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), string(s), "check")
	for name, value := range settings {
		command.Env = append(command.Env, name+"="+value)
	}
	out, err := command.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "F5XC_API_TOKEN: ") {
		t.Fatalf("got %v and %s, want a token to be asked for", err, out)
	}
	return string(out)
}

func TestTheChartRefusesWhatTheServerDoesAndNoMore(t *testing.T) {
	binary := server(filepath.Join(t.TempDir(), "server"))
	harness.Run(t, "go", "-C", harness.Root, "build", "-o", string(binary), "./cmd/f5xc-waap-mcp")
	chart := harness.Decode[accepted](t, harness.Run(t, "cat", harness.Chart+"/files/accepted.yaml"))

	t.Run("names", func(t *testing.T) { compareNames(t, chart) })
	t.Run("settings", func(t *testing.T) { compareSettings(t, binary, chart) })
	t.Run("values", func(t *testing.T) { compareValues(t, binary) })
	t.Run("topics", func(t *testing.T) {
		said := binary.complaints(t, map[string]string{"F5XC_MCP_TOPICS": "none"})
		if want := "the topics are " + strings.Join(chart.Topics, " ") + ","; !strings.Contains(said, want) {
			t.Errorf("the server does not say %q:\n%s", want, said)
		}
	})
}

// Each of the server's settings is either made by the chart or open to the operator.
func compareNames(t *testing.T, chart accepted) {
	want := regexp.MustCompile(`F5XC_\w+`).FindAllString(harness.Run(t, "go", "-C", harness.Root, "doc", "./internal/config", "Settings"), -1)
	got := regexp.MustCompile(`(?m)^F5XC_\w+`).FindAllString(harness.Run(t, "cat", harness.Chart+"/templates/_server.tpl"), -1)
	got = append(slices.AppendSeq(got, maps.Keys(chart.Settings)), "F5XC_API_TOKEN", "F5XC_API_TOKEN_FILE")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the chart knows %v and the server %v", got, want)
	}
}

// Every setting is tried with every word, and on both sides of every limit.
func compareSettings(t *testing.T, binary server, chart accepted) {
	probes := []string{"", " Warn ", "warning", " 030 ", "+5", "1.5", "30s", "99999999999", "99999999999999999999"}
	for _, rule := range chart.Settings {
		probes = append(probes, rule.Words...)
		for _, n := range []int{rule.Least - 1, rule.Least, rule.Most, rule.Most + 1} {
			probes = append(probes, strconv.Itoa(n))
		}
	}
	slices.Sort(probes)
	for _, probe := range slices.Compact(probes) {
		settings := map[string]string{}
		for name := range chart.Settings {
			settings[name] = probe
		}
		text, err := json.Marshal(settings)
		harness.Check(t, err)
		byChart, byServer := refusal("--set-json", "settings="+string(text)), binary.complaints(t, settings)
		for name := range settings {
			if got, want := strings.Contains(byChart, "- settings."+name+" "), strings.Contains(byServer, name+": "); got != want {
				t.Errorf("%s=%q: the chart refuses: %t, the server: %t", name, probe, got, want)
			}
		}
	}
}

func compareValues(t *testing.T, binary server) {
	for _, c := range []struct {
		value, setting string
		probes         []string
	}{
		{"tenant", "F5XC_TENANT", []string{" ACME ", "https://acme.console.ves.volterra.io/web?to=https://a", "acme.example.com", "a b", " "}},
		{"allowedNamespaces[0]", "F5XC_ALLOWED_NAMESPACES", []string{" Prod, shared,", "*", "prod shared"}},
		{"topics[0]", "F5XC_MCP_TOPICS", []string{" WAF ,core", "All,- dns", "wfa", "-core", "-all"}},
		{"allowedOrigins[0]", "F5XC_MCP_ALLOWED_ORIGINS", []string{" HTTPS://App.example.com:8443/page", "http://[::1]", "app.example.com", "https://*.example.com", "https://u:p@app"}},
		{"apiURL", "F5XC_API_URL", []string{" HTTPS://Acme.staging.volterra.us/api ", "https://other.console.ves.volterra.io.:443/api", "http://xc.example.com", "https:///api"}},
		{"httpsProxy", "F5XC_MCP_HTTPS_PROXY", []string{" ", "http://proxy:3128/", "proxy:3128", "socks5://proxy", "http://proxy:port"}},
		{"otlp.endpoint", "F5XC_MCP_OTLP_ENDPOINT", []string{"http://[::1]:4318/a%20b@c", "grpc://otel", "http://otel/100%"}},
		{"valkey.url", "F5XC_MCP_VALKEY_URL", []string{" Rediss://user@valkey:6380/2?dial_timeout=1s ", "valkey:6379", "valkey://a:1,b:2:c"}},
	} {
		for _, probe := range c.probes {
			said := refusal("--set-json", c.value+"="+strconv.Quote(probe))
			want := strings.Contains(binary.complaints(t, map[string]string{"F5XC_TENANT": "acme", c.setting: probe}), c.setting+": ")
			if want && !strings.Contains(said, "- "+strings.TrimSuffix(c.value, "[0]")+" ") || !want && said != "" {
				t.Errorf("%s=%q: the server refuses: %t, and the chart says %q", c.value, probe, want, said)
			}
		}
	}
}
