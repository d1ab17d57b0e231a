// Package monitoring_test checks the alert rules, the dashboard and the Collector's configuration
// against the real programs. It needs helm, promtool and valkey-server, and no cluster.
package monitoring_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

const alertsFile = harness.Chart + "/files/alerts.yaml"

type rule struct {
	Alert string `json:"alert"`
	Expr  string `json:"expr"`
}

type group struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type ruleFile struct {
	Groups []group `json:"groups"`
}

func (f ruleFile) rules() (all []rule) {
	for _, g := range f.Groups {
		all = append(all, g.Rules...)
	}
	return all
}

func alerts(t *testing.T) []rule {
	t.Helper()
	return harness.Decode[ruleFile](t, harness.Run(t, "cat", alertsFile)).rules()
}

// panels returns the dashboard's queries, with Grafana's intervals filled in.
func panels(t *testing.T) (all []rule) {
	t.Helper()
	text := regexp.MustCompile(`\$__\w+`).ReplaceAllString(harness.Run(t, "cat", harness.Chart+"/files/dashboard.json"), "5m")
	type panel struct{ Targets []rule }
	for _, p := range harness.Decode[struct{ Panels []panel }](t, text).Panels {
		for _, target := range p.Targets {
			all = append(all, rule{fmt.Sprint("Panel", len(all)), target.Expr})
		}
	}
	return all
}

func TestEveryAlertFiresWhenItShould(t *testing.T) {
	harness.Run(t, "promtool", "test", "rules", "alerts.test.yaml")
	cases := harness.Run(t, "cat", "alerts.test.yaml")
	for _, r := range alerts(t) {
		if !strings.Contains(cases, `"`+r.Alert+`"`) {
			t.Errorf("no case makes %s fire", r.Alert)
		}
	}
}

func TestTheChartsRulesWatchOnlyTheirRelease(t *testing.T) {
	manifest := harness.Render(t, "--values", harness.Example("monitoring"), "--namespace=mcp", "--set=fullnameOverride=waf")
	file := harness.Decode[struct{ Spec ruleFile }](t, manifest["PrometheusRule"]).Spec
	wantValid(t, file)
	if got, want := len(file.rules()), len(alerts(t)); got != want {
		t.Errorf("the chart has %d rules, want %d", got, want)
	}
	for _, r := range file.rules() {
		if strings.Count(r.Expr, `{job="waf-pods",namespace="mcp"`) != len(metricsIn(r.Expr)) {
			t.Errorf("%s reads other releases: %s", r.Alert, r.Expr)
		}
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	wantValid(t, ruleFile{[]group{{"dashboard", panels(t)}}})
}

func wantValid(t *testing.T, file ruleFile) {
	t.Helper()
	text, err := json.Marshal(file)
	harness.Check(t, err)
	harness.Run(t, "promtool", "check", "rules", filepath.Join(harness.Folder(t, map[string]string{"rules": string(text)}), "rules"))
}

func TestEveryQueryNamesWhatTheServerExports(t *testing.T) {
	t.Setenv("TEST_HOST_ADDRESS", "127.0.0.1")
	dir, tenant := t.TempDir(), harness.StartTenant(t)
	valkey, address := harness.FreeAddress(t), harness.FreeAddress(t)
	program := filepath.Join(dir, "server")
	harness.Start(t, "valkey-server", "--bind", "127.0.0.1", "--port", port(t, valkey), "--save", "")
	harness.Run(t, "go", "-C", harness.Root, "build", "-ldflags=-s -w", "-o", program, "./cmd/f5xc-waap-mcp")
	harness.Start(t, "env", "-i", "F5XC_TENANT=acme", "F5XC_ALLOWED_NAMESPACES=prod,shared", "F5XC_API_URL="+tenant.URL, "F5XC_MCP_CA_BUNDLE="+tenant.CAFile,
		"F5XC_MCP_TRANSPORT=http", "F5XC_MCP_BIND_PORT="+port(t, address), "F5XC_MCP_ALLOWED_HOSTS=127.0.0.1,"+harness.Host,
		"F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "F5XC_MCP_STATE_DIR="+dir, "F5XC_MCP_WRITE_KILL_SWITCH="+filepath.Join(dir, "stop"),
		"F5XC_MCP_VALKEY_URL=valkey://"+valkey, program)

	// Connecting is first refused for want of a token, so this moves every kind of counter.
	client := harness.Plain(address).Connect(t, harness.Modern)
	harness.Check(t, client.Apply(t, client.PlanBlocking(t)))
	exported, err := scrape(t, address)
	harness.Check(t, err)
	wantExported(t, exported, func(metric string) bool { return metric != "up" && !ofTheCollector(metric) })
}

func ofTheCollector(metric string) bool { return strings.HasPrefix(metric, "otelcol_") }

// wantExported checks the chosen metrics of every query, and the labels that it selects or groups them by.
func wantExported(t *testing.T, exported string, chosen func(metric string) bool) {
	t.Helper()
	fromPrometheus := []string{"job", "instance", "pod"}
	for _, query := range slices.Concat(alerts(t), panels(t)) {
		metrics := metricsIn(query.Expr)
		if len(metrics) == 0 {
			t.Errorf("found no metric in %s", query.Expr)
		}
		for _, metric := range metrics {
			if !chosen(metric) {
				continue
			}
			sample := regexp.MustCompile(`(?m)^` + metric + `[{ ].*`).FindString(exported)
			if sample == "" {
				t.Errorf("%s is not exported: %s", metric, query.Expr)
			}
			for _, label := range labelsIn(query.Expr) {
				if !slices.Contains(fromPrometheus, label) && !regexp.MustCompile(`[{,]`+label+`=`).MatchString(sample) {
					t.Errorf("%s has no label %s: %s", metric, label, query.Expr)
				}
			}
		}
	}
}

var (
	name      = regexp.MustCompile(`\b[a-zA-Z_]\w*`)
	quoted    = regexp.MustCompile(`"[^"]*"`)
	labelList = regexp.MustCompile(`\{([^}]*)\}|\b(?:by|on) \(([^)]*)\)`)
	syntax    = regexp.MustCompile(`\w+\s*\(|\b(and|or|unless|offset)\b`)
)

// metricsIn returns every name in a query that is not a label, a function or an operator.
func metricsIn(query string) []string {
	return name.FindAllString(syntax.ReplaceAllString(labelList.ReplaceAllString(query, ""), " "), -1)
}

func labelsIn(query string) (labels []string) {
	for _, list := range labelList.FindAllStringSubmatch(quoted.ReplaceAllString(query, ""), -1) {
		labels = append(labels, name.FindAllString(list[1]+list[2], -1)...)
	}
	return labels
}

func scrape(t *testing.T, address string) (string, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	harness.Check(t, err)
	response, err := http.DefaultClient.Do(request) //nolint:forbidigo // loopback, which no proxy gets
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func port(t *testing.T, address string) string {
	t.Helper()
	_, port, err := net.SplitHostPort(address)
	harness.Check(t, err)
	return port
}
